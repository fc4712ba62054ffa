import os
import subprocess
from itertools import count
from pathlib import Path

import pytest

from policy.queue.landing import Obstacle, conflict_advice
from tests.support.landings import BRANCH, Killer, Project, run
from tests.support.repos import commit, git, repository, write
from watcher.errors import BadInput, PanewatchError, Refused
from watcher.git import branches, landing
from watcher.git.objects import require_git_to_land, user_identity
from watcher.git.worktrees import VERSIONS_FOLDER

FILES = {"a.txt": "a\n", "pkg/웹 앱/b.txt": "b\n", ".gitignore": ".env\n*.log\n", ".worktreeinclude": ".env\n"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def test_two_tasks_land_as_two_commits_and_all_that_is_the_users_stays(project):
    write(project.top, {"a.txt": "stashed\n"})
    git(project.top, "stash")
    write(project.top, {"a.txt": "mine\n", "new/notes": "", ".env": "KEY=1\n"})
    git(project.top, "config", "commit.gpgSign", "true")
    project.add_failing_hooks()
    before = project.users_own()
    assert branches.uncommitted_files(project.git) == ["a.txt", "new/"]
    assert "--gpg-sign" in branches.signing_notice(project.git, BRANCH, project.start)

    one = project.task("1", {"pkg/웹 앱/c.txt": "c\n", "left.xml": "", "pkg/.mam/work/x/report": "", ".gitignore": ""})
    two = project.task("2", {"a.txt": "two\n", "-rf\n": "odd\n"})
    assert (one.path / ".env").read_text() == "KEY=1\n" and (one.path / "a.txt").read_text() == "a\n"
    (two.path / "pkg/웹 앱/b.txt").unlink()
    project.land(one, {"left.xml"})
    project.land(two)

    assert project.files() == ['"-rf\\n"', ".gitignore", ".worktreeinclude", "a.txt", "pkg/웹 앱/c.txt"]
    assert git(project.top, "log", "--format=%an %G?", f"main..{BRANCH}") == "Test User N\nTest User N"
    assert project.users_own() == before and not Path(os.environ["HOME"], "hook-ran").exists()
    assert not list(one.path.parent.iterdir())


def test_what_the_agent_did_with_git_undoes_no_other_task_and_lands_no_included_file(project):
    write(project.top, {".env": "KEY=1\n"})
    project.land(project.task("1", {"first": "1\n"}))
    task = project.task("2")
    git(task.path, "switch", "-c", "agents", "main")
    write(task.path, {"wanted.log": "x\n"})
    git(task.path, "add", "-f", ".env", "wanted.log")
    commit(task.path, {"a.txt": "committed\n"})
    write(task.path, {"later": "2\n"})
    project.land(task)
    assert set(project.files()) == {*FILES, "first", "later", "wanted.log"}
    assert git(project.top, "rev-list", "--count", f"main..{BRANCH}") == "2"


def test_a_commit_taken_off_the_branch_stays_off_and_no_change_is_no_commit(project):
    project.land(project.task("1", {"bad": "1\n"}))
    task, idle = project.task("2", {"good": "2\n"}), project.task("3")
    git(project.top, "branch", "-f", BRANCH, "main")
    project.land(task)
    tip = project.tip
    project.land(idle)
    assert set(project.files()) == {*FILES, "good"} and project.tip == tip


def test_a_branch_that_moved_or_is_checked_out_is_not_moved_and_nothing_lands_twice(project, tmp_path):
    task = project.task("1", {"one": "1\n"})
    stale, ours = project.prepare(task), project.landing(task)
    project.land(project.task("2", {"two": "2\n"}))
    assert landing.land(task, ours, stale) == "tip_moved" and not task.remove()

    candidate, other = project.prepare(task), tmp_path / "other"
    git(project.top, "worktree", "add", other, BRANCH)
    assert landing.land(task, ours, candidate) == "checked_out"
    assert subprocess.run(["git", "-C", other, "rebase", "--exec", "false", "main"], capture_output=True).returncode
    assert git(other, "branch", "--show-current") == ""
    with pytest.raises(Refused, match=f"checked out in {other}"):
        branches.starting_tip(project.git, BRANCH)
    git(other, "rebase", "--abort")
    git(other, "switch", "--detach")

    assert landing.landed_commit(project.git, ours, task.base) is None
    assert landing.land(task, ours, candidate) == "moved"
    git(other, "switch", BRANCH)
    git(other, "commit", "--amend", "--no-edit", "--date=2001-01-01T00:00")
    assert landing.landed_commit(project.git, ours, task.base) == (tip := project.tip) != candidate.commit
    assert landing.land(task, ours, candidate) == "moved" and project.tip == tip and task.remove()


def test_a_conflict_comes_back_with_markers_which_never_land(tmp_path):
    project = Project(tmp_path, FILES | {"doc": "<<<<<<< as in the manual\n", ".gitattributes": "a.txt merge=own\n"})
    git(project.top, "config", "merge.own.driver", f"touch {tmp_path}/ran")
    task = project.task("2", {"a.txt": "two\n", "title.rst": "Heading\n=======\n"})
    (task.path / "doc").rename(task.path / "moved")
    project.land(project.task("1", {"a.txt": "one\n", "first": "1\n"}))
    assert project.prepare(task) == Obstacle("conflict", ("a.txt",)) and not (tmp_path / "ran").exists()

    assert [(one.path, one.kind) for one in task.catch_up(project.tip)] == [("a.txt", "marked")]
    marked = "<<<<<<< refs/worktree/the-branch\none\n=======\ntwo\n>>>>>>> refs/worktree/your-work\n"
    assert (task.path / "a.txt").read_text() == marked and (task.path / "first").exists()
    assert git(task.path, "rev-parse", "HEAD") == project.tip and not git(task.path, "ls-files", "--unmerged")
    assert project.prepare(task) == Obstacle("marker", ("a.txt",))
    write(task.path, {"a.txt": "one\n=======\ntwo\n"})
    assert project.prepare(task) == Obstacle("marker", ("a.txt",))
    write(task.path, {"a.txt": "one\ntwo\n"})
    assert task.catch_up(project.tip) == ()
    project.land(task)
    assert project.blob("a.txt") == b"one\ntwo\n"


def use_filters(top):
    run(top, "git-crypt", "init")
    run(top, "git", "lfs", "install", "--local", "--skip-repo")


FILTERED = {
    ".gitattributes": "*.key filter=git-crypt\n*.big filter=lfs merge=lfs -text\n",
    "a.key": "k\n",
    "a.big": "b",
}


def test_conflicts_with_no_markers_show_both_versions_and_must_be_touched(tmp_path):
    project = Project(tmp_path, FILTERED | {"image": "\0", "gone": "1\n", "edited": "1\n"}, use_filters)
    before = project.users_own()
    one = project.task("1", {"a.key": "one\n", "a.big": "one\n", "image": "\0one", "edited": "one\n"})
    two = project.task("2", {"a.key": "two\n", "a.big": "two\n", "image": "\0two", "gone": "two\n"})
    (one.path / "gone").unlink()
    (two.path / "edited").unlink()
    project.land(one)
    conflicts = two.catch_up(project.tip)
    kinds = {"a.big": "filtered", "a.key": "filtered", "edited": "deleted", "gone": "deleted", "image": "binary"}
    assert {one.path: one.kind for one in conflicts} == kinds
    for conflict in conflicts[:2]:
        theirs, ours = (f"{VERSIONS_FOLDER}/{side}/{conflict.path}" for side in ("branch", "task"))
        assert [(two.path / name).read_text() for name in (theirs, ours, conflict.path)] == ["one\n", "two\n", "two\n"]
        assert theirs in conflict_advice(conflict, VERSIONS_FOLDER)

    write(two.path, {"a.key": "both\n", "a.big": "two\n", "gone": "two\n"})
    (two.path / "edited").unlink()
    assert project.prepare(two) == Obstacle("untouched", ("image",))
    kept = project.keep(two)
    assert two.remove()
    two.make(project.tip, kept)
    assert project.prepare(two) == Obstacle("untouched", ("image",))
    (two.path / "image").touch()
    project.land(two)
    assert project.blob("a.key").startswith(b"\0GITCRYPT") and project.blob("a.big").startswith(b"version https://")
    assert project.users_own() == before
    git(project.top, "merge", BRANCH)
    assert [(project.top / name).read_text() for name in ("a.key", "a.big", "image")] == ["both\n", "two\n", "\0two"]


def test_nothing_lands_as_plain_text_that_a_filter_should_have_had(tmp_path):
    project = Project(tmp_path, FILTERED, use_filters)
    late = project.task("1", {"new.pem": "secret\n", "b.key": "secret\n"})
    git(late.path, "-c", "filter.git-crypt.clean=cat", "add", "b.key")
    git(late.path, "-c", "filter.git-crypt.clean=cat", "commit", "-m", "plain")
    project.land(project.task("2", {".gitattributes": FILTERED[".gitattributes"] + "*.pem filter=git-crypt\n"}))
    assert project.prepare(late) == Obstacle("new_filter", ("new.pem",))
    assert late.catch_up(project.tip) == ()
    project.land(late)
    assert all(project.blob(name).startswith(b"\0GITCRYPT") for name in ("new.pem", "b.key"))

    bare = project.task("3", {".gitattributes": "", "a.key": "changed\n"})
    assert all(
        held.kind == "unfiltered" and "a.key" in held.paths for held in (project.prepare(bare), project.keep(bare))
    )
    assert not bare.remove()
    run(project.top, "git-crypt", "lock")
    assert project.prepare(project.task("4", {"c.key": "secret\n"})) == Obstacle("unfiltered", ("c.key",))


@pytest.fixture
def with_submodule(tmp_path):
    inner, library = repository(tmp_path / "inner", {"deep": "1\n"}), repository(tmp_path / "library")
    git(library, "submodule", "add", inner, "inner")
    commit(library, {"v": "1\n"})

    def add(top):
        git(top, "submodule", "add", library, "the lib")
        git(top, "submodule", "update", "--init", "--recursive")

    return Project(tmp_path, FILES, add), library


def bump(task, to):
    git(task.path / "the lib", "fetch")
    git(task.path / "the lib", "checkout", to)


def test_another_tasks_bump_is_never_undone_and_needs_no_network(with_submodule, tmp_path):
    project, library = with_submodule
    before, old, new = project.users_own(), git(library, "rev-parse", "HEAD"), commit(library, {"v": "2\n"})
    git(library, "switch", "-c", "fork", old)
    fork = commit(library, {"v": "fork\n"})
    bumping, plain, forking = project.task("1"), project.task("2", {"a.txt": "2\n"}), project.task("3")
    bump(bumping, new)
    bump(forking, fork)
    git(plain.path, "submodule", "update", "--recursive")
    library.rename(tmp_path / "unreachable")
    project.land(bumping)
    project.land(plain)
    assert git(project.top, "rev-parse", f"{BRANCH}:the lib") == new

    assert [one.kind for one in forking.catch_up(project.tip)] == ["submodule"]
    assert (forking.path / "the lib/v").read_text() == "2\n"
    assert project.prepare(forking) == Obstacle("untouched", ("the lib",))
    git(forking.path / "the lib", "checkout", fork)
    assert project.prepare(forking) == Obstacle("undone_bump", ("the lib",))
    assert project.keep(forking) and forking.remove()

    later = project.task("4")
    assert [(later.path / "the lib" / name).read_text() for name in ("v", "inner/deep")] == ["2\n", "1\n"]
    assert later.remove() and project.users_own() == before


def test_a_submodule_that_the_user_lacks_is_fetched_and_their_config_stays(with_submodule):
    project, _ = with_submodule
    git(project.top, "submodule", "deinit", "--all", "-f")
    before, task = project.users_own(), project.task("1", {"a.txt": "1\n"})
    assert (task.path / "the lib/inner/deep").exists()
    project.land(task)
    assert project.users_own() == before


def test_work_inside_another_repository_keeps_the_tree(with_submodule):
    project, _ = with_submodule
    task = project.task("1", {"the lib/v": "edit\n"})
    assert project.prepare(task) == Obstacle("inner_work", ("the lib",))
    commit(task.path / "the lib")
    repository(task.path / "nested", {"x": ""})
    held = Obstacle("inner_work", ("nested", "the lib"))
    assert project.prepare(task) == project.keep(task) == task.catch_up(project.tip) == held and not task.remove()


def test_kept_work_is_safe_before_its_tree_goes_and_comes_back_on_the_tip(project):
    write(project.top, {".env": "KEY=1\n"})
    task = project.task("1", {"a.txt": "half\n", "new": "n\n"})
    assert not task.remove()
    kept = project.keep(task)
    assert project.keep(task) == kept and set(project.files(kept.branch)) == {*FILES, "new"}
    write(task.path, {"more": "m\n"})
    assert not task.remove()
    newer = project.keep(task)
    assert newer.branch != kept.branch and task.remove() and task.remove()

    project.land(project.task("2", {"a.txt": "other\n"}))
    assert [one.path for one in task.make(project.tip, newer)] == ["a.txt"]
    assert (task.path / "more").exists() and (task.path / ".env").exists()
    assert not branches.delete_branch(project.git, kept.branch, newer.commit)
    assert branches.delete_branch(project.git, kept.branch, kept.commit) and not branches.tip_of(
        project.git, kept.branch
    )


def test_a_folder_that_we_did_not_make_is_neither_used_nor_removed(project):
    task = project.tree("1")
    write(task.path, {"theirs": ""})
    with pytest.raises(Refused, match="did not make it"):
        task.make(project.tip)
    assert not task.remove() and (task.path / "theirs").exists()


def test_the_tree_stays_whole_while_git_cannot_store_the_work(project, tmp_path):
    task = project.task("1", {"big": os.urandom(200_000).hex()})
    real = subprocess.check_output(["sh", "-c", "command -v git"], text=True).strip()
    write(tmp_path, {"bin/git": f'#!/bin/sh\ntrap "" XFSZ\nulimit -f 64\nexec {real} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    project.user.environ["PATH"] = f"{tmp_path}/bin"
    for step in (lambda: project.keep(task), task.remove, lambda: project.prepare(task)):
        with pytest.raises(PanewatchError, match="update-index"):
            step()
    project.user.environ["PATH"] = os.environ["PATH"]
    project.land(task)
    assert len(project.blob("big")) == 400_000


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_after_any_write_loses_nothing_and_lands_nothing_twice(tmp_path):
    project = Project(tmp_path, {"a": "a\n", "file": "f\n", "old": "o\n"})
    killer, first, task = Killer(tmp_path, project), project.task("1", {"a": "one\n"}), project.tree("2")
    (first.path / "file").unlink()
    write(first.path, {"file/now-a-folder": "x\n"})
    project.land(first)

    def finish():
        if not landing.landed_commit(project.git, project.landing(task), project.start):
            project.land(task)

    def kills(step):
        return next(call for call in count(1) if not killer.kill_at(call, step)) - 1

    assert kills(lambda: task.make(project.start)) >= 4
    write(task.path, {"a": "two\n", "mine": "m\n"})
    (task.path / "old").unlink()
    # A try that finds an update half done has fewer calls, so each starts from a copy.
    for folder, name in ((project.top, "top"), (task.path.parent, "trees")):
        run(tmp_path, "cp", "-a", folder, name)
    for call in count(1):
        for folder, name in ((project.top, "top"), (task.path.parent, "trees")):
            run(tmp_path, "rm", "-rf", folder)
            run(tmp_path, "cp", "-a", name, folder)
        was_killed = killer.kill_at(call, lambda: task.catch_up(project.tip))
        assert [one.path for one in task.catch_up(project.tip)] == ["a"]
        assert git(task.path, "status", "--porcelain") == "M  a\nA  mine\nD  old"
        assert (task.path / "a").read_text().split("\n")[1:4] == ["one", "=======", "two"]
        if not was_killed:
            break
    write(task.path, {"a": "both\n"})
    assert call > 8 and kills(finish) >= 3 and task.remove()
    assert git(project.top, "rev-list", "--count", f"main..{BRANCH}") == "2" and project.blob("a") == b"both\n"
    assert not list((project.top / ".git/worktrees").iterdir())


def test_what_cannot_work_is_refused_before_anything_starts(project, tmp_path):
    for name in ("-f", "a..b", "@{-1}", "HEAD", "a b", "", "x\n", "x" * 300):
        with pytest.raises(BadInput, match="cannot name a branch"):
            branches.starting_tip(project.git, name)
    git(project.top, "symbolic-ref", "refs/heads/alias", "refs/heads/main")
    for name in ("main", "MAIN", "main/x", "panewatch", "alias"):
        with pytest.raises(Refused):
            branches.starting_tip(project.git, name)
    assert (
        branches.open_branch(project.git, "$(x);'y'", branches.starting_tip(project.git, "$(x);'y'")) == project.start
    )

    Path(os.environ["HOME"], ".gitconfig").unlink()
    with pytest.raises(Refused, match=r"git config --global user\.name"):
        user_identity(project.git, {})
    require_git_to_land(os.environ)
    write(tmp_path, {"old/git": "#!/bin/sh\necho git version 2.34.1\n"})
    (tmp_path / "old/git").chmod(0o755)
    with pytest.raises(Refused, match=r"need git 2\.39 or later, and this is 2\.34\.1"):
        require_git_to_land({"PATH": f"{tmp_path}/old"})


@pytest.mark.parametrize("was_made", [True, False])
def test_a_record_that_a_killed_watcher_half_wrote_goes_with_its_tree(project, was_made):
    task, other = project.task("1") if was_made else project.tree("1"), project.tree("10")
    task.path.parent.mkdir(parents=True, exist_ok=True)
    parts = [tree.path.with_name(f".{tree.path.name}.json.c0b37eda.part") for tree in (task, other)]
    for part in parts:
        part.write_text("{")
    assert task.remove()
    assert list(task.path.parent.iterdir()) == parts[1:]
