"""From a task to one commit on its branch, on real tmux and git, with puppets for agents."""

import sys

import psutil

from tests.support.bed import until
from tests.support.branch_tasks import BRANCH, Project, Worker
from tests.support.checked_jobs import project_text
from tests.support.repos import commit, git, repository, write
from tests.support.tasks import await_state, give_up, task

SETTINGS = 'require = ["changes", "test"]\nsetup = "{setup}"\n[checks]\ntest = "sh test.sh"\n'
# It fails if `one` and `two` are both there, and if a file is missing that `needs` names.
FILES = {
    "test.sh": "test ! -e one -o ! -e two && ls . $(cat needs) >/dev/null && sh app.sh\n",
    "app.sh": "true\n",
    "needs": "",
    "notes": "start\n",
    ".gitignore": "*.local\n",
}


def project_in(bed, setup="true", files={}):  # noqa: B006 - it is only read
    return Project(bed, FILES | files, SETTINGS.format(setup=setup))


def test_a_conflict_a_joint_failure_and_an_ignored_file_go_back_to_their_own_agents(bed):
    project, alerts = project_in(bed), bed.log_alerts()
    write(project.top, {"notes": "the user's own edit\n"})
    bed.watch()
    for name in ("first", "conflict", "together", "ignored"):
        project.add(name, parallel=3)
    first, conflict, together = map(project.worker, ("first", "conflict", "together"))
    # The fourth has its tree, and waits for a place.
    until(lambda: project.stored("ignored").step == "ready")
    assert (task(bed, "ignored")["state"], task(bed, "ignored")["reason"]) == (
        "waiting",
        "waits for another task to finish (--parallel 3)",
    )
    stray = first.puppet.order(spawn=["sleep", "600"])["pid"]
    bed.end_later(stray)
    git(first.cwd, "switch", "-q", BRANCH)
    first.finish({"notes": "first\n", "one": ""})
    assert await_state(bed, "first", "done")["commit"] == git(project.top, "rev-parse", BRANCH)
    conflict.finish({"notes": "second\n"})
    together.finish({"two": ""})
    project.worker("ignored").finish({"needs": "data.local", "data.local": ""})

    again = project.worker("conflict", jobs=2)
    assert again.puppet.pane == conflict.puppet.pane and "'notes' has conflict markers" in again.prompt
    assert "<<<<<<<" in (again.cwd / "notes").read_text() and "Do conflict." in again.prompt
    again.finish()
    again = project.worker("conflict", jobs=3)
    assert "markers are left in: 'notes'" in again.prompt
    again.finish({"notes": "first\nsecond\n"})
    again = project.worker("together", jobs=2)
    assert (
        again.puppet.pane == together.puppet.pane and "a check fails" in again.prompt and (again.cwd / "one").exists()
    )
    (again.cwd / "two").rename(again.cwd / "three")
    again.finish()
    again = project.worker("ignored", jobs=2)
    assert "data.local" in again.prompt
    again.finish({"needs": "data", "data": ""})

    assert [one["branch"] for one in bed.json("queue", "wait")] == [BRANCH] * 4
    assert sorted(project.subjects()) == ["Do conflict.", "Do first.", "Do ignored.", "Do together."]
    assert project.show("notes") == "first\nsecond" and not project.leftovers()
    assert not psutil.pid_exists(stray) or psutil.Process(stray).status() == "zombie"
    git(bed.folder, "clone", "-q", project.top, clone := bed.folder / "clone")
    for landed in git(project.top, "rev-list", f"main..{BRANCH}").split():
        git(clone, "checkout", "-q", landed)
        bed.sh(f"cd {clone} && sh test.sh")
    assert git(project.top, "status", "--short") == "M notes" and git(project.top, "stash", "list") == ""
    until(lambda: [one["title"] for one in alerts()] == [f"the queue has finished: 4 done, on {BRANCH}"], alerts)


def test_failed_work_is_kept_tried_by_the_next_agent_retried_with_a_note_and_pruned_once_done(bed):
    project = project_in(bed)
    bed.watch()
    project.add("hard", then=f"echo >> {bed.folder}/ran; test -e {bed.folder}/go", agents=("one", "two"))
    first = project.worker("hard")
    write(first.cwd, {"half": "1"})
    give_up(first.puppet, first.job_id)
    second = project.worker("hard", jobs=2)
    assert psutil.Process(second.puppet.pid).cmdline()[-1] == "two" and "too hard" in second.prompt
    write(second.cwd, {"more": (second.cwd / "half").read_text()})
    # An agent that goes on working is ended all the same.
    second.puppet.panewatch("event", "error", second.puppet.work_dir(second.job_id), "--detail", "no idea")
    failed = await_state(bed, "hard", "failed")
    assert (
        project.show("more", failed["kept"]) == "1" and failed["kept"] in failed["reason"] and not project.leftovers()
    )

    git(project.top, "branch", "-f", BRANCH, commit(project.top, {"later": ""}))
    bed.run("queue", "retry", "hard", "Use the other way.")
    third = project.worker("hard", jobs=3)
    assert all(text in third.prompt for text in ("Do hard.", "no idea", "Use the other way."))
    assert (third.cwd / "later").exists() and (third.cwd / "more").exists()
    third.finish()
    assert "--then failed" in await_state(bed, "hard", "failed")["reason"]
    (bed.folder / "go").touch()
    bed.run("queue", "retry", "hard")
    assert len(await_state(bed, "hard", "done")["jobs"]) == 3 and (bed.folder / "ran").read_text() == "\n\n"

    assert "NOTE" in bed.run("queue", "retry", "hard", code=3).stderr
    bed.run("queue", "retry", "hard", "Add a third.")
    project.worker("hard", jobs=4).finish({"third": ""})
    bed.run("queue", "wait")
    assert project.subjects() == ["Do hard."] * 2 and project.show("more") == "1"
    assert len(bed.json("prune", "--older-than", "0", "--yes")["branches"]) == 3
    assert git(project.top, "branch", "--format=%(refname:short)").split() == ["main", BRANCH]


def test_a_checked_out_branch_and_a_killed_watcher_cost_nothing(bed):
    gate = bed.folder / "gate"
    # Each of these hangs once: the first time that it runs in a task's tree, or in the clean tree.
    hang = "mkdir {0}-{1} 2>/dev/null && sleep 600; true".format
    in_clean_tree = f'case "$PWD" in */clean/*) test -e new && {hang(gate, "landing")};; esac\n'
    project = project_in(
        bed, setup=f"case $PWD in */trees/*) {hang(gate, 'setup')};; esac", files={"app.sh": in_clean_tree}
    )
    watcher = bed.watch()

    def kill_at(what):
        until(gate.with_name(f"gate-{what}").exists, bed.watcher_log.read_text)
        bed.kill(watcher.pid)
        return bed.watch()

    bed.run("queue", "pause")
    project.add("a", before=f"echo before >> notes; {hang(gate, 'before')}")
    project.add("b")
    bed.run("queue", "resume")
    watcher = kill_at("setup")
    watcher = kill_at("before")
    project.worker("a").finish({"new": ""})
    until(gate.with_name("gate-landing").exists)
    git(project.top, "switch", "-q", BRANCH)
    watcher = kill_at("landing")
    need = until(lambda: task(bed, "a")["needs_person"])
    assert f"checked out in {project.top}" in need["sentence"] and project.subjects() == []

    # It has given up its place. A removed task's work is kept.
    second = project.worker("b")
    second.finish({"unwanted": "b"})
    bed.run("queue", "wait", code=4)
    kept = bed.run("queue", "remove", "b").stderr.split("its work is kept on ")[1].split()[0].rstrip(".")
    assert project.show("unwanted", kept) == "b"
    git(project.top, "switch", "-q", "main")
    await_state(bed, "a", "done")
    bed.run("queue", "wait")
    assert (project.subjects(), project.show("notes"), project.leftovers()) == (["Do a."], "start\nbefore", [])


def test_a_package_of_a_monorepo_with_a_submodule_and_a_new_dependency(bed):
    files = {"pkg/app": "", "requirements.txt": "old\n", "app.sh": "cmp requirements.txt installed.local\n"}
    project = project_in(bed, setup="cp requirements.txt installed.local", files=files)
    git(project.top, "submodule", "add", repository(bed.folder / "library", {"lib": "1"}), "library")
    commit(project.top)
    bed.watch()
    project.add("a", require=("check:test -s app",), folder="pkg")
    project.add("b", after=("a",))
    worker = project.worker("a")
    tree = worker.cwd.parent
    assert worker.cwd.name == "pkg" and tree.parent == project.trees and (tree / "library/lib").read_text() == "1"
    worker.finish({"app": "new", "../requirements.txt": "new\n", "../library/lib": "edited"})
    assert "'library" in until(lambda: task(bed, "a")["needs_person"])["sentence"] and project.subjects() == []
    git(tree / "library", "checkout", "lib")

    # Its tree was made ahead, at the old tip. No follow-up helps, so in the end it fails.
    worker = project.worker("b")
    assert (worker.cwd / "installed.local").read_text() == "new\n" and project.show("pkg/app") == "new"
    worker.finish({"needs": "data.local", "data.local": ""})
    for jobs in (2, 3):
        project.worker("b", jobs).finish()
    failed = await_state(bed, "b", "failed")
    assert "after 2 follow-ups" in failed["reason"] and project.show("needs", failed["kept"]) == "data.local"
    assert project.subjects() == ["Do a."] and not project.leftovers()


def test_an_excused_old_test_stays_excused_in_a_follow_up_and_broken_starts_pause_the_queue(bed):
    def expecting(value):
        test = f"import unittest, app\nclass T(unittest.TestCase):\n  def test(self): assert app.value == {value}\n"
        return {"app.py": f"value = {value}\n", "test_app.py": test}

    project = Project(
        bed, expecting(1) | {"notes": "start\n"}, project_text(f"{sys.executable} -B -m unittest", "unittest")
    )
    bed.watch()
    project.add("a")
    worker = project.worker("a")
    git(project.top, "branch", "-f", BRANCH, commit(project.top, {"notes": "moved\n"}))
    worker.finish(expecting(2) | {"notes": "mine\n"})
    until(lambda: len(worker.puppet.prompts) == 2 and worker.puppet.state == "working")
    worker.puppet.finish(worker.job_id, "The task asks for 2.\n")
    bed.await_need(worker.job_id, "tests_changed")
    bed.run("accept", worker.job_id, "--without", "old-tests")
    project.worker("a", jobs=2).finish({"notes": "moved\nmine\n"})
    await_state(bed, "a", "done")
    assert project.show("app.py") == "value = 2" and "old-tests" not in git(project.top, "log", "-1", BRANCH)

    bed.run("queue", "pause")
    for name in "bcde":
        project.add(name, before="false")
    bed.run("queue", "resume")
    assert [one["state"] for one in bed.json("queue", "wait", code=4)][-4:] == ["failed"] * 3 + ["waiting"]


def test_an_agent_that_commits_on_the_branch_and_keeps_hold_of_it_is_reported(bed):
    project = project_in(bed, setup="touch ready.local", files={"needs": "ready.local"})
    bed.watch()
    # `test` passes only after `setup`.
    project.add("a", without=("all",), require=("test",))
    worker = project.worker("a")
    git(worker.cwd, "switch", "-q", BRANCH)
    write(worker.cwd, {"direct": ""})
    git(worker.cwd, "add", "direct")
    git(worker.cwd, "commit", "-qm", "Direct")
    direct = git(worker.cwd, "rev-parse", "HEAD")
    git(worker.cwd, "bisect", "start")
    worker.finish({"new": ""})
    assert "bisection" in until(lambda: task(bed, "a")["needs_person"])["sentence"]
    # `git bisect reset` could meet the watcher's own lock on HEAD.
    (worker.cwd / git(worker.cwd, "rev-parse", "--git-path", "BISECT_START")).unlink()
    await_state(bed, "a", "done")
    assert f"may be unchecked: {direct[:12]}" in bed.run("queue", "wait").stdout
    assert bed.run("queue", "report").stdout.startswith("## Review with care\n\n- The branch has 1 commit from")
    assert f"git revert {git(project.top, 'rev-parse', BRANCH)[:12]}" in bed.run("queue", "remove", "a").stderr
    assert project.subjects() == ["Direct", "Do a."]


def test_an_agent_whose_pane_changes_before_the_enter_is_replaced_once(bed):
    project = project_in(bed)
    bed.watch()
    project.add("one", agents=("asks",))
    first, second = until(lambda: len(jobs := task(bed, "one")["jobs"]) == 2 and jobs)
    until(lambda: project.stored("one").step == "job", lambda: project.stored("one"))
    assert (bed.job(first).status, bed.job(second).status) == ("cancelled", "pending")
    agent = Worker(bed, second).puppet
    assert agent.pane != bed.job(first).binding.pane and (agent.prompts, agent.answers) == ([], [])
    assert until(lambda: task(bed, "one")["needs_person"]) and task(bed, "one")["jobs"] == [first, second]
