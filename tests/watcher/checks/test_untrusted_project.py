"""No work is added under a project's file that nobody has trusted."""

import pytest

from policy.jobs.options import JobOptions, required
from tests.support.projects import trust
from tests.support.repos import commit, git, repository, write
from watcher.checks.project import drop_copy, refuse_lost_trust, refuse_untrusted, trusted_project
from watcher.errors import Refused
from watcher.git.repository import find_work_tree
from watcher.registry.root import Root

NAME = ".panewatch.toml"
FILE = 'require = ["test"]\n[checks]\ntest = "make test"\n'


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def top(tmp_path):
    top = repository(tmp_path.resolve() / "project", {"src/a.py": ""})
    commit(top, {NAME: FILE})
    return top


def refusal(root, cwd):
    try:
        return refuse_untrusted(root, str(cwd))
    except Refused as error:
        assert "panewatch trust" in str(error)
        return str(error)


def linked(top, name, revision):
    git(top, "worktree", "add", "-q", "--detach", top.parent / name, revision)
    return top.parent / name


def test_each_version_needs_trust_once_and_the_newest_applies_everywhere(root, top):
    old, bare = linked(top, "old", "HEAD"), linked(top, "bare", "HEAD^")
    assert all("is not trusted" in refusal(root, cwd) for cwd in (top, top / "src", old, bare))
    trust(root, top)
    write(top, {NAME: FILE.replace("make", "just")})
    assert "has changed" in refusal(root, top)
    trust(root, top)
    (old / NAME).write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    for cwd in (top, old, bare):
        assert refusal(root, cwd) is None
        assert trusted_project(root, str(cwd), lambda _: None).checks["test"].run == "just test"


@pytest.mark.parametrize(("data", "said"), [(b"requires = []", "no such key"), (FILE.encode("utf-16"), "not UTF-8")])
def test_a_faulty_file_is_refused_with_its_cause(root, top, data, said):
    trust(root, top)
    (top / NAME).write_bytes(data)
    assert said in refusal(root, top)


def test_a_renamed_repository_is_refused_in_all_of_its_work_trees_until_it_is_trusted_again(root, top):
    other = linked(top, "other", "HEAD")
    trust(root, top)
    write(top, {NAME: FILE + "# newer\n"})
    trust(root, top)
    moved = top.rename(top.parent / "moved")
    assert "renamed" in refusal(root, moved) and "git worktree repair" in refusal(root, other / "src")
    git(moved, "worktree", "repair")
    assert "renamed" in refusal(root, other)
    trust(root, moved)
    assert refusal(root, moved) is refusal(root, other) is None


def test_a_renamed_repository_with_no_file_is_refused_until_its_copy_is_dropped(root, top):
    trust(root, top)
    git(top, "checkout", "-q", "HEAD^")
    moved = top.rename(top.parent / "moved")
    assert "renamed" in refusal(root, moved)
    drop_copy(root, find_work_tree(str(moved)))
    assert refusal(root, moved) is None


def test_a_file_that_trust_would_not_find_is_refused(root, tmp_path):
    write(top := repository(tmp_path / "project"), {f"package/{NAME}": FILE})
    write(tmp_path, {f"plain/{NAME}": FILE})
    assert refusal(root, top) is None and "only at the top" in refusal(root, top / "package")
    assert "git init" in refusal(root, tmp_path / "plain")


def test_a_waiting_task_does_not_start_unchecked_once_the_mark_is_removed(root, top):
    trust(root, top)
    refuse_lost_trust(root, str(top))
    (top / ".git/panewatch-id").unlink()
    with pytest.raises(Refused, match="panewatch trust"):
        refuse_lost_trust(root, str(top))


@pytest.mark.parametrize(
    ("job_options", "expected"),
    [
        (JobOptions(require=("commit", "changes")), ("changes", "test", "commit")),
        (JobOptions(without=("changes",), unattended=True), ("test", "report")),
        (JobOptions(require=("test",), without=("all",)), ("test",)),
    ],
)
def test_require_adds_to_the_projects_list_and_without_takes_from_it(job_options, expected):
    assert required(job_options, ("changes", "test"), is_task=False) == expected
