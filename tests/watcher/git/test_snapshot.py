"""The start point, the kinds that read the tree, and the receipt, on real git."""

import os

import pytest

from tests.support.repos import commit, git, repository, write
from tests.support.workspaces import begin, why_not
from watcher.errors import BadInput
from watcher.git import snapshot as trees
from watcher.git.command import TreeUnreadable

FILES = {"app.py": "one\n", "tests/test 한글.py": "assert real\n", ".gitignore": "ignored\n"}


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "저장소 a:b", FILES)


def test_the_tree_is_its_content_whatever_is_staged_committed_or_amended(repo):
    write(repo, {"app.py": "dirty at the start\n", "notes": "mine\n"})
    workspace = begin(repo)
    write(repo, {"ignored": "x", ".mam/work/1/1/report": "x"})
    assert "no file" in why_not(workspace, "changes")
    git(repo, "add", "app.py", "notes")
    assert "no file" in why_not(workspace, "changes")
    git(repo, "commit", "--amend", "-m", "again")
    assert "no file" in why_not(workspace, "changes")
    write(repo, {"app.py": "two\n"})
    edited = workspace.look()
    git(repo, "commit", "-am", "two")
    assert (workspace.look(), list(workspace.changes)) == (edited, ["app.py"])
    assert b"-dirty at the start\n+two\n" in workspace.receipt()[1]


@pytest.mark.parametrize(
    "change",
    [
        lambda repo: (repo / "app.py").unlink(),
        lambda repo: (repo / "app.py").chmod(0o755),
        lambda repo: (repo / "link").symlink_to("nowhere"),
        lambda repo: (repo / "new\nline").touch(),
        lambda repo: (repo / os.fsdecode(b"caf\xe9")).touch(),
        lambda repo: ((repo / "app.py").unlink(), write(repo, {"app.py/inner": "x"})),
        lambda repo: git(repo, "mv", "app.py", "main.py"),
    ],
)
def test_every_sort_of_change_counts_and_can_be_a_start_point(repo, change):
    workspace = begin(repo)
    change(repo)
    assert why_not(workspace, "changes") is None and workspace.receipt()[0].work.files >= 1
    assert why_not(begin(repo), "changes")


def test_commit_wants_other_content_in_head_and_nothing_new_left_over(repo):
    write(repo, {"notes": "mine\n"})
    workspace = begin(repo)
    git(repo, "commit", "--allow-empty", "-m", "nothing")
    assert "same content" in why_not(workspace, "commit")
    write(repo, {"app.py": "two\n", "left.py": ""})
    git(repo, "commit", "-m", "some", "app.py")
    assert "left.py" in why_not(workspace, "commit")
    (repo / "left.py").unlink()
    assert why_not(workspace, "commit") is None
    write(repo, {"notes": "edited\n"})
    assert "notes" in why_not(workspace, "commit")


def test_keep_sees_what_git_was_told_to_overlook_and_what_only_head_holds(repo):
    workspace, test = begin(repo, "tests/**"), "tests/test 한글.py"
    commit(repo, {"tests/test_new.py": "new\n"})
    assert why_not(workspace, "keep:tests/**") is None
    commit(repo, {test: ""})
    write(repo, FILES)
    assert "a commit changed" in why_not(workspace, "keep:tests/**")
    commit(repo)
    git(repo, "update-index", "--assume-unchanged", test)
    write(repo, {test: "pass\n"})
    assert test in why_not(workspace, "keep:tests/**")


def test_a_glob_counts_from_the_agents_folder_too_and_must_match(repo):
    assert list(begin(repo, "*.py", repo / "tests").start.kept["*.py"]) == ["app.py", "tests/test 한글.py"]
    with pytest.raises(BadInput, match="matches no files"):
        begin(repo, "spec/**")


def test_no_commit_yet_a_detached_head_and_a_linked_work_tree(tmp_path, repo):
    empty = repository(tmp_path / "empty")
    git(repo, "worktree", "add", "--detach", tmp_path / "linked")
    for top in (empty, tmp_path / "linked"):
        workspace = begin(top)
        assert why_not(workspace, "changes") and why_not(workspace, "commit")
        head = commit(top, {"new.py": "a\nb\n"})
        assert (why_not(workspace, "changes"), why_not(workspace, "commit")) == (None, None)
        work = workspace.receipt()[0].work
        assert (work.head, work.commits, work.files, work.insertions, work.deletions) == (head, 1, 1, 2, 0)


def test_a_rebase_and_a_conflict(repo):
    git(repo, "branch", "side")
    commit(repo, {"app.py": "main\n"})
    git(repo, "switch", "side")
    commit(repo, {"side.py": "side\n"})
    workspace = begin(repo)
    git(repo, "rebase", "main")
    assert (why_not(workspace, "commit"), list(workspace.changes)) == (None, ["app.py"])
    git(repo, "switch", "-c", "other", "main~1")
    commit(repo, {"app.py": "other\n"})
    with pytest.raises(AssertionError):
        git(repo, "merge", "main")
    assert "app.py" in why_not(workspace, "commit") and b"+<<<<<<<" in workspace.receipt()[1]


def test_each_edit_in_a_submodule_changes_the_fingerprint(tmp_path, repo):
    git(repo, "submodule", "add", repository(tmp_path / "lib", {"lib.py": "1\n"}), "lib")
    commit(repo)
    workspace, seen = begin(repo), set()
    for text in ("1\n", "2\n", "3\n"):
        write(repo, {"lib/lib.py": text})
        seen.add(workspace.look())
    assert len(seen) == 3 and b"-1\n+3\n" in workspace.receipt()[1]
    commit(repo / "lib")
    assert why_not(workspace, "changes") is None and "lib" in workspace.changes


def test_looking_changes_nothing_and_runs_only_the_users_own_filters(tmp_path, repo):
    ran = tmp_path / "ran"
    git(
        repo, "submodule", "add", repository(tmp_path / "lib", {"a.py": "1\n", ".gitattributes": "* filter=sub"}), "lib"
    )
    commit(repo, {".gitattributes": "*.py filter=theirs diff=theirs\n*.big filter=users\n"})
    git(repo, "config", "--global", "filter.users.clean", "tr a-z A-Z")
    for key in ("filter.theirs.clean", "filter.users.clean", "diff.theirs.textconv", "diff.external", "core.fsmonitor"):
        git(repo, "config", key, f"touch {ran}; cat")
    git(repo / "lib", "config", "filter.sub.clean", f"touch {ran}; cat")
    write(repo, {".git/hooks/post-index-change": f"#!/bin/sh\ntouch {ran}"})
    (repo / ".git/hooks/post-index-change").chmod(0o755)

    def git_files():
        return {
            path: (path.stat().st_mtime_ns, path.read_bytes()) for path in (repo / ".git").rglob("*") if path.is_file()
        }

    before, workspace = git_files(), begin(repo, "*.py")
    write(repo, {"app.py": "two\n", "copy.py": "one\n", "a.big": "quiet\n", "lib/a.py": "2\n"})
    assert why_not(workspace, "keep:*.py") and b"+QUIET" in workspace.receipt()[1]
    assert git_files() == before and not ran.exists()


def test_artifacts_is_no_change_until_it_is_added_and_the_next_job_knows_it(repo):
    workspace = begin(repo)
    workspace.look()
    workspace.run("date +%N > .coverage")
    assert "no file" in why_not(workspace, "changes") and workspace.artifacts == {".coverage"}
    other = begin(repo)
    assert other.look() and other.artifacts == {".coverage"}
    commit(repo)
    assert why_not(workspace, "changes") is None


def test_past_the_limit_the_tree_cannot_be_told(repo):
    workspace = begin(repo)
    with (repo / "huge").open("wb") as file:
        file.truncate(trees.MAX_UNCOMMITTED_BYTES + 1)
    with pytest.raises(TreeUnreadable, match="gitignore"):
        workspace.look()


def test_a_long_diff_is_cut_and_its_counts_are_whole(repo):
    workspace = begin(repo)
    write(repo, {f"data{number}": f"{number} {'x' * 97}\n" * 30_000 for number in range(3)})
    receipt, diff = workspace.receipt()
    assert (receipt.work.cut, receipt.work.insertions) == (True, 90_000) and len(diff) <= 8 << 20
