"""What is the agent's own work, and what it has left half done, on real git."""

import json
import os
import shutil

import pytest

from tests.support.repos import commit, git, repository, write
from tests.support.workspaces import begin, why_not
from watcher.git import start_point as starts
from watcher.git.command import Git, TreeUnreadable


@pytest.fixture
def repo(tmp_path):
    """On `main`, which conflicts with `side`. Both come from `old`."""
    top = repository(tmp_path / "repo", {"app.py": "old\n", "lib.py": "old\n"})
    git(top, "branch", "old")
    git(top, "switch", "-c", "side")
    commit(top, {"app.py": "side\n"})
    git(top, "switch", "main")
    commit(top, {"app.py": "main\n", ".gitignore": "built\n"})
    return top


def conflict(repo, *args):
    with pytest.raises(AssertionError):
        git(repo, *args)


def unfinished(workspace):
    workspace.look()
    return workspace.unfinished()


def counts(workspace):
    work = workspace.receipt()[0].work
    return work.commits, work.files, work.insertions, work.deletions


@pytest.mark.parametrize("move", [("switch", "old"), ("reset", "--hard", "side"), ("switch", "--detach", "HEAD@{2}")])
def test_a_move_to_a_commit_that_existed_is_no_work_until_some_follows(repo, move):
    write(repo, {"built": "ignored on main alone\n"})
    workspace = begin(repo)
    git(repo, *move)
    git(repo, "commit", "--allow-empty", "-m", "nothing")
    assert "existed before" in why_not(workspace, "changes") and "no commit" in why_not(workspace, "commit")
    write(repo, {"lib.py": "new\n"})
    assert why_not(workspace, "changes") is None
    commit(repo)
    assert (why_not(workspace, "changes"), why_not(workspace, "commit")) == (None, None)


def test_a_pull_is_no_work_but_a_revert_is(tmp_path, repo, monkeypatch):
    git(tmp_path, "clone", repo, "clone")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        commit(repo, {"lib.py": "upstream\n"})
    workspace = begin(clone := tmp_path / "clone")
    git(clone, "pull")
    assert why_not(workspace, "changes") and why_not(workspace, "commit")
    git(clone, "revert", "--no-edit", "HEAD~1")
    git(clone, "push", "origin", "HEAD:refs/heads/reverted")
    assert (why_not(workspace, "changes"), why_not(workspace, "commit")) == (None, None)


def test_git_push_does_not_pass_on_the_old_commit_while_the_work_is_uncommitted(tmp_path, repo):
    git(tmp_path, "clone", repo, "clone")
    workspace, head = begin(clone := tmp_path / "clone"), git(repo, "rev-parse", "HEAD")
    workspace.look()
    assert workspace.verify("git-push", head).passed
    write(clone, {"app.py": "new\n"})
    workspace.look()
    assert "app.py" in workspace.verify("git-push", head).output


def test_a_stash_holds_until_it_is_popped_and_stashing_the_users_edit_is_no_change(repo):
    write(repo, {"lib.py": "the user's\n"})
    workspace = begin(repo)
    git(repo, "stash")
    assert "stash" in why_not(workspace, "changes")
    write(repo, {"new.py": ""})
    assert "git stash pop stash@{0}" in unfinished(workspace) and "drop" not in unfinished(workspace)
    assert unfinished(begin(repo)) is None
    git(repo, "stash", "pop")
    assert unfinished(workspace) is None


def test_the_users_edit_may_be_mended_by_hand_but_not_stashed_and_dropped(repo):
    write(repo, {"lib.py": "the user's\n"})
    workspace = begin(repo)
    write(repo, {"lib.py": "old\n"})
    assert why_not(workspace, "changes") is None
    write(repo, {"lib.py": "the user's\n"})
    git(repo, "stash")
    git(repo, "stash", "drop")
    assert "stash" in why_not(workspace, "changes")


def test_a_broken_ref_and_a_file_named_head_are_no_obstacle(tmp_path, repo):
    git(repo, "worktree", "add", tmp_path / "other")
    commit(repo, {"HEAD": ""})
    write(repo, {".git/refs/remotes/origin/gone": "1" * 40, ".git/refs/heads/main 2": "2" * 40})
    workspace = begin(repo)
    commit(repo, {"app.py": "new\n"})
    assert why_not(workspace, "commit") is None
    write(repo, {"HEAD": "edited\n"})
    git(repo, "stash")
    assert "stash" in unfinished(workspace)


@pytest.mark.parametrize("place", [("-b", "other"), ("--detach",)])
@pytest.mark.parametrize("paths", [(), ("--", "lib.py")])
def test_a_stash_counts_only_in_the_work_tree_that_made_it(tmp_path, repo, place, paths):
    git(repo, "worktree", "add", *place, other := tmp_path / "other")
    git(repo, "worktree", "add", "--detach", third := tmp_path / "third")
    workspaces = [begin(top) for top in (repo, other, third)]
    write(other, {"lib.py": "edited\n"})
    git(other, "stash", "push", *paths)
    assert [bool(unfinished(workspace)) for workspace in workspaces] == [False, True, False]


def test_a_work_tree_that_was_made_just_before_the_job_is_not_blamed_for_its_stash(tmp_path, repo, monkeypatch):
    for name in ("ours", "other"):
        git(repo, "worktree", "add", "--detach", tmp_path / name)
    second = int((repo / ".git/worktrees/other/ORIG_HEAD").stat().st_mtime)
    os.utime(repo / ".git/worktrees/ours/ORIG_HEAD", (second - 1, second - 1))
    workspace = begin(tmp_path / "ours")
    write(tmp_path / "ours", {"lib.py": "edited\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{second} +0000")
    git(tmp_path / "ours", "stash", "push", "--", "lib.py")
    assert "stash" in unfinished(workspace)


def test_an_old_stash_that_conflicts_holds_until_it_is_resolved(repo):
    write(repo, {"app.py": "stashed\n"})
    git(repo, "stash")
    commit(repo, {"app.py": "later\n"})
    workspace = begin(repo)
    conflict(repo, "stash", "pop")
    assert "conflicts: app.py" in unfinished(workspace)
    write(repo, {"app.py": "both\n"})
    git(repo, "add", "app.py")
    assert unfinished(workspace) is None


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick", "revert", "am"])
def test_a_half_done_command_holds_unless_it_was_so_at_the_start(tmp_path, repo, command):
    target = git(repo, "format-patch", "-1", "side", "-o", tmp_path) if command == "am" else "side"
    workspace = begin(repo)
    conflict(repo, command, target)
    later = begin(repo)
    assert unfinished(later) is None
    git(repo, "add", "-A")
    assert f"`git {command} --continue`" in unfinished(workspace) and unfinished(later) is None
    git(repo, command, "--abort")
    assert unfinished(workspace) is None


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_overlooks_is_seen(repo, flag):
    git(repo, "update-index", flag, "app.py", "lib.py")
    write(repo, {"lib.py": "the user's own\n"})
    workspace = begin(repo)
    commit(repo, {"new.py": ""})
    assert why_not(workspace, "commit") is None
    write(repo, {"app.py": "mend\n"})
    assert why_not(workspace, "commit") == "this is not committed: app.py"


def test_what_a_sparse_checkout_leaves_out_is_no_change(repo):
    commit(repo, {"a/a.py": "", "b/b.py": ""})
    workspace = begin(repo)
    git(repo, "sparse-checkout", "set", "--cone", "a")
    assert not (repo / "b").exists() and "no file" in why_not(workspace, "changes")


def test_keep_reaches_into_a_submodule(tmp_path, repo):
    git(repo, "submodule", "add", repository(tmp_path / "suite", {"test_a.py": "assert a\n"}), "tests/suite")
    commit(repo)
    workspace = begin(repo, "tests/**")
    assert why_not(workspace, "keep:tests/**") is None
    write(repo, {"tests/suite/test_a.py": ""})
    assert "tests/suite/test_a.py" in why_not(workspace, "keep:tests/**")
    git(repo / "tests/suite", "stash")
    assert "tests/suite" in unfinished(workspace)


def test_an_earlier_edit_in_a_submodule_that_is_merely_committed_is_no_change(tmp_path, repo):
    git(repo, "submodule", "add", repository(tmp_path / "lib", {"a.py": "1\n"}), "lib")
    commit(repo, {"lib/a.py": "2\n"})
    workspace = begin(repo)
    commit(repo / "lib")
    commit(repo)
    assert "no file" in why_not(workspace, "changes") and why_not(workspace, "commit") is None


@pytest.mark.parametrize("added", [False, True])
def test_work_in_a_nested_repository_counts(repo, added):
    nested = repository(repo / "nested", {"a.py": "1\n"})
    write(nested, {"a.py": "2\n"})
    if added:
        commit(repo)
    workspace = begin(repo)
    assert why_not(workspace, "changes")
    write(nested, {"a.py": "3\n"})
    assert why_not(workspace, "changes") is None and why_not(workspace, "commit")
    commit(nested)
    if added:
        commit(repo)
    assert (why_not(workspace, "changes"), why_not(workspace, "commit")) == (None, None)
    assert (
        counts(workspace) == (1 + added, 1, 1, 1)
        and b"+++ b/nested/a.py\n@@ -1 +1 @@\n-2\n+3\n" in workspace.receipt()[1]
    )


def test_another_work_tree_inside_this_one_is_not_this_jobs(repo):
    workspace = begin(repo)
    git(repo, "worktree", "add", "trees/other", "side")
    write(repo, {"trees/other/app.py": "another agent's\n"})
    assert "no file" in why_not(workspace, "changes")


def test_a_crlf_file_from_before_text_auto_keeps_its_line_ends(repo):
    text = b"".join(b"line %d\r\n" % number for number in range(100))
    (repo / "dos.txt").write_bytes(text)
    commit(repo)
    commit(repo, {".gitattributes": "* text=auto\n"})
    workspace = begin(repo)
    (repo / "dos.txt").write_bytes(text.replace(b"line 50", b"fifty"))
    assert counts(workspace) == (0, 1, 1, 1)
    workspace = begin(repo)
    commit(repo)
    assert "no file" in why_not(workspace, "changes")
    (repo / "dos.txt").write_bytes(text)
    assert counts(workspace) == (1, 1, 1, 1)


@pytest.mark.parametrize("saved_bytes", [10, 9 << 20])
def test_the_start_commit_may_be_amended_away_and_pruned(repo, saved_bytes):
    first = commit(repo, {"app.py": "first\n", "data": "x" * saved_bytes})
    workspace = begin(repo, "lib.py")
    commit(repo, {"app.py": "second\n", "data": "y"}, "--amend")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--prune=now")
    conflict(repo, "cat-file", "-e", first)
    assert [why_not(workspace, require) for require in ("changes", "commit", "keep:lib.py")] == [None] * 3
    assert counts(workspace)[:2] == (1, 2) and b"-first\n+second\n" in workspace.receipt()[1]


def test_a_start_point_of_release_0_2_is_compared_as_it_was_then(tmp_path, repo):
    write(repository(repo / "nested", {"a.py": "1\n"}), {"a.py": "2\n"})
    workspace = begin(repo)
    dirty = {"nested/": [None, "040000 nested"]}
    snapshot = {"head": git(repo, "rev-parse", "HEAD"), "dirty": dirty, "untracked": ["nested/"]}
    stored = {"top": str(repo), "environ": workspace.start.environ, "snapshot": snapshot, "kept": {}, "format": 1}
    (tmp_path / "start").write_text(json.dumps(stored))
    workspace.start = starts.load_start(tmp_path / "start")
    assert "no file" in why_not(workspace, "changes")
    write(repo, {"app.py": "new\n"})
    git(repo, "commit", "-am", "work")
    assert (why_not(workspace, "commit"), unfinished(workspace), counts(workspace)) == (None, None, (1, 1, 1, 1))


@pytest.mark.parametrize("version", ["2.30.2", "2.25.1", "1.8.3.1"])
def test_an_old_git_is_refused_before_it_reads_the_repository(tmp_path, repo, version):
    script = f'#!/bin/sh\n[ "$1" = version ] && exec echo git version {version}\nexec {shutil.which("git")} "$@"\n'
    write(tmp_path, {"bin/git": script})
    (tmp_path / "bin/git").chmod(0o755)
    with pytest.raises(TreeUnreadable, match=f"needs git 2.31 or later, and this is git version {version}"):
        Git(str(repo), {"PATH": f"{tmp_path}/bin:{os.defpath}"})
