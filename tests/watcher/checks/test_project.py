"""Only the trusted copy of a project's file counts, and only in its own repository."""

import os
import shutil

import pytest

from tests.support.projects import trust
from tests.support.repos import git, repository
from watcher.checks.project import trusted_project
from watcher.checks.project_file import NamedCheck, Project, parse_project, read_text
from watcher.errors import BadInput, StorageError
from watcher.registry.root import Root

FILE = """require = ["changes", "keep:tests/**", "test"]
after_turn = ["test"]
[checks]
test = "make test"
lint = {run = "ruff check .", timeout = "2m"}
"""


def meant(top):
    checks = {"test": NamedCheck("make test", None), "lint": NamedCheck("ruff check .", 120)}
    return Project(str(top), ("changes", "keep:tests/**", "test"), ("test",), checks)


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def top(tmp_path, root):
    top = repository(tmp_path.resolve() / "내 project", {".panewatch.toml": FILE, "src/a.py": ""})
    trust(root, top)
    return top


def look(root, cwd):
    warnings = []
    return trusted_project(root, str(cwd), warnings.append), " ".join(warnings)


def assert_untrusted(root, cwd):
    project, warning = look(root, cwd)
    assert project is None and "is not trusted" in warning


def test_it_counts_in_subfolders_through_links_and_in_listed_work_trees(root, top):
    git(top, "worktree", "add", "-q", "--detach", linked := top.parent / "다른 tree")
    (top.parent / "link").symlink_to(top / "src")
    assert look(root, top / "src") == look(root, top.parent / "link") == (meant(top), "")
    assert look(root, linked / "src") == (meant(linked), "")
    assert git(top, "status", "--porcelain") == ""


def test_a_submodule_has_its_own_trust_which_its_work_trees_share(root, top):
    git(top, "submodule", "add", "-q", repository(top.parent / "library", {".panewatch.toml": FILE}), "sub")
    assert_untrusted(root, top / "sub")
    trust(root, top / "sub")
    git(top / "sub", "worktree", "add", "-q", "--detach", linked := top.parent / "linked")
    assert look(root, linked) == (meant(linked), "")


@pytest.mark.parametrize("forgery", ["file", "link", "file_to_work_tree", "link_to_file", "own_listing", "copy"])
def test_a_stranger_gains_nothing_by_its_dot_git_and_cannot_replace_the_copy(root, top, forgery):
    git(top, "worktree", "add", "-q", "--detach", linked := top.parent / "linked")
    (stranger := top.parent / "stranger").mkdir()
    (stranger / ".panewatch.toml").write_text('[checks]\ntest = "true"\n')
    dot_git = stranger / ".git"
    match forgery:
        case "file":
            dot_git.write_text(f"gitdir: {top}/.git\n")
        case "link":
            dot_git.symlink_to(top / ".git")
        case "file_to_work_tree":
            shutil.copy(linked / ".git", dot_git)
        case "link_to_file":
            dot_git.symlink_to(linked / ".git")
        case "own_listing":
            own = shutil.copytree(top / ".git/worktrees/linked", stranger / "worktrees/own")
            (own / "commondir").write_text(f"{top}/.git\n")
            (own / "gitdir").write_text(f"{dot_git}\n")
            dot_git.write_text(f"gitdir: {own}\n")
        case "copy":
            shutil.copytree(top / ".git", dot_git)
    assert_untrusted(root, stranger)
    trust(root, stranger)
    assert look(root, stranger)[0].checks == {"test": NamedCheck("true", None)}
    assert look(root, top) == (meant(top), "")


def test_a_new_repository_at_the_same_path_is_not_trusted_even_if_it_is_a_clone(root, top):
    top.rename(old := top.parent / "old")
    git(old, "clone", "-q", old, top)
    assert_untrusted(root, top)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda path: path.write_text(FILE.replace("make test", "true")), "differs from"),
        (lambda path: path.write_text(FILE.replace("2m", "soon")), "checks.lint.timeout"),
        (lambda path: path.write_text(FILE.replace('timeout = "2m"', 'results = "mocha"')), "results: 'mocha' is no"),
        (lambda path: path.write_text(f"setup = ['make']\n{FILE}"), "setup: it must be a command"),
        (lambda path: path.write_text(f"test_files = ['../a']\n{FILE}"), "not a glob inside the work tree"),
        (lambda path: path.write_text(f"{FILE}test_files = ['a']"), "belongs above the line"),
        (lambda path: path.write_text(FILE.replace("keep:tests/**", "old-tests") + "setup = 'a'"), "belongs above"),
        (lambda path: path.write_text("require = ['old-tests']"), "old-tests runs the check 'test'"),
        (lambda path: path.write_bytes(FILE.encode("utf-16")), "not UTF-8"),
        (lambda path: path.write_text("#" * 70_000), "64 KB"),
        (lambda path: path.unlink(), "is gone"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "Not a regular file"),
    ],
)
def test_a_file_that_differs_warns_and_the_copy_stays_in_force(root, top, edit, said):
    edit(top / ".panewatch.toml")
    project, warning = look(root, top)
    assert project == meant(top)
    assert said in warning and str(top / ".panewatch.toml") in warning and "trusted is used" in warning


def test_a_bom_and_crlf_are_no_difference(root, top):
    (top / ".panewatch.toml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert look(root, top) == (meant(top), "")


def test_with_no_file_nothing_is_said_and_outside_git_a_file_counts_for_nothing(root, tmp_path):
    assert look(root, repository(tmp_path / "plain")) == look(root, tmp_path) == (None, "")
    (tmp_path / ".panewatch.toml").write_text(FILE)
    project, warning = look(root, tmp_path)
    assert project is None and "not in a git work tree" in warning


def test_a_damaged_copy_is_an_error_and_not_a_project_that_requires_nothing(root, top):
    (copy,) = root.projects.iterdir()
    copy.write_text("{")
    with pytest.raises(StorageError, match="panewatch trust"):
        look(root, top)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('requires = ["changes"]', "requires: there is no such key"),
        ('require = "changes"', "require: it must be a list"),
        ('require = ["tset"]', "require: [checks] has no 'tset'"),
        ('require = ["file:"]', "require: "),
        ('require = ["keep:../x"]', "require: 'keep:../x' is not understood"),
        ('require = ["changes:all"]', "require: 'changes:all' is not understood"),
        ('after_turn = ["lint"]', "after_turn: [checks] has no 'lint'"),
        (f"require = {['changes'] * 33}", "the limit is 32"),
        ('[checks]\nrequire = ["changes"]', "belongs above"),
        ('[checks]\ncommit = "true"', "checks.commit: --require has its own"),
        ('[checks]\n"my test" = "true"', "checks.my test: use up to 64"),
        ('[checks]\ntest = " "', "checks.test: it has no command"),
        ('[checks]\ntest = "make\xa0test"', "checks.test: it has a no-break space"),
        ('[checks]\ntest = ["make"]', "checks.test: it must be a command"),
        ('[checks]\ntest = "rm x\\rmake test"', "checks.test: a command must have no"),
        ('[checks]\ntest = {run = "x", time = 3}', "checks.test.time: there is no such key"),
        ('[checks]\ntest = {run = "x", timeout = 0}', "checks.test.timeout: it must be more"),
        ('[checks]\ntest = {run = "x", timeout = nan}', "checks.test.timeout: "),
        ("[checks]\n" + "".join(f'c{n} = "x"\n' for n in range(65)), "the limit is 64"),
        ("[checks]\ntest = make", "line 2"),
        ("a = " + "[" * 5000, "recursion"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_the_file_the_key_and_the_cause(tmp_path, text, said):
    (path := tmp_path / ".panewatch.toml").write_text(text)
    with pytest.raises(BadInput) as raised:
        parse_project(read_text(path), tmp_path)
    assert str(raised.value).startswith(f"{path}: ") and said in str(raised.value)


def test_a_requirement_is_spelled_as_the_seal_will_idle_since_it(tmp_path):
    project = parse_project('require = ["git-push:", "git-push", "commit:"]', tmp_path)
    assert project.require == ("git-push", "commit")
