"""The queue, on real tmux and git, with puppets for agents."""

import shlex
import sys

import pytest

from tests.support.bed import PUPPET, Puppet, until
from tests.support.repos import git, repository, write
from tests.support.tasks import add, await_state, give_up, job_of, task
from watcher.registry.tasks import TaskStore


@pytest.fixture
def alerts(bed):
    alerts = bed.log_alerts(alert_settings="message = false")
    return lambda: [alert["title"] for alert in alerts()]


def test_tasks_run_in_order_one_to_a_tree_and_then_runs_on_what_was_verified(bed, alerts):
    repo = repository(bed.workspace, {"app.py": ""})
    bed.watch()
    first, second = bed.puppet(), bed.puppet()
    flags = "--on", first.pane, "--on", second.pane, "--require", "changes", "--before", "echo x >> app.py"
    then = "--then", "git -c user.name=t -c user.email=t@example.invalid commit -qam $MARK"
    added = bed.json("queue", "add", "Do a.", "--name", "a", "--unattended", *flags, *then, env={"MARK": "mine"})
    assert added.keys() >= {"task_id", "name", "state", "after", "job_id", "pane", "reason"}
    add(bed, "b", "--on", second.pane)
    add(bed, "c", "--on", second.pane, "--after", "a", "--after", "b")
    job = job_of(bed, "a")
    assert "work tree of job" in task(bed, "b")["reason"] and task(bed, "c")["reason"] == "waits for a, b"
    first.finish(job)
    # What --before did is not the agent's work.
    until(lambda: len(first.prompts) == 2 and first.state == "working")
    assert "changes" in first.prompts[1]
    write(repo, {"app.py": "done"})
    first.finish(job)
    for name in "bc":
        second.finish(job_of(bed, name))
    assert [one["state"] for one in bed.json("queue", "wait")] == ["done"] * 3
    assert (git(repo, "log", "-1", "--format=%s"), git(repo, "status", "--short")) == ("mine", "")
    until(lambda: alerts() == ["the queue has finished: 3 done"], alerts)
    until(lambda: not list(bed.root.environments.iterdir()))


def test_a_failed_task_skips_its_dependants_and_its_changes_keep_the_next_one_out(bed, alerts):
    repo = repository(bed.workspace, {"app.py": ""})
    bed.watch()
    agent = bed.puppet()
    for name, flags in (("a", ()), ("b", ("--after", "a")), ("c", ())):
        add(bed, name, "--on", agent.pane, *flags)
    job = job_of(bed, "a")
    write(repo, {"app.py": "half done"})
    give_up(agent, job)
    listed = bed.json("queue", "wait", code=4)
    assert [one["state"] for one in listed] == ["failed", "skipped", "waiting"]
    assert "too hard" in listed[0]["reason"] and listed[2]["needs_person"]["cause"] == "tree_soiled"
    until(lambda: len(alerts()) == 2, alerts)
    git(repo, "stash")
    agent.finish(job_of(bed, "c"))
    bed.run("queue", "wait", code=1)
    bed.run("queue", "retry", "a")
    assert job_of(bed, "a") != job
    for name in "ab":
        agent.finish(job_of(bed, name))
    bed.run("queue", "wait")


def test_then_is_not_run_on_a_tree_that_changed_and_one_cut_short_fails_its_task(bed):
    repo, ran, go = repository(bed.workspace, {"app.py": ""}), bed.folder / "ran", bed.folder / "go"
    git(repo, "worktree", "add", bed.folder / "other")
    watcher, slow, edited = bed.watch(), bed.puppet(), bed.puppet(cwd=bed.folder / "other")
    add(bed, "slow", "--on", slow.pane, "--then", f"echo slow >> {ran}; until test -e {go}; do sleep 0.05; done")
    add(bed, "edited", "--on", edited.pane, "--then", f"echo edited >> {ran}")
    slow.finish(job_of(bed, "slow"))
    until(ran.exists)
    edited.finish(job := job_of(bed, "edited"))
    bed.await_status(job, "completed")
    write(bed.folder / "other", {"app.py": "unverified"})
    bed.kill(watcher.pid)
    bed.watch()
    assert "cut short" in await_state(bed, "slow", "failed")["reason"]
    assert "has changed" in await_state(bed, "edited", "failed")["reason"] and ran.read_text() == "slow\n"


def test_a_watcher_killed_in_mid_delivery_never_delivers_twice(bed):
    watcher, agent = bed.watch(), bed.puppet()
    agent.order(kill_on_paste=watcher.pid)
    add(bed, "a", "--on", agent.pane)
    watcher.wait()
    bed.watch()
    assert bed.json("queue", "wait", code=4)[0]["needs_person"]["cause"] == "unconfirmed_dispatch"
    assert agent.received.count("Do a.") == 1 and len(bed.json("jobs")) == 1


def test_a_spawned_agent_has_the_tasks_name_and_its_window_is_closed_when_done(bed):
    bed.watch()
    control = bed.folder / "spawned"
    add(bed, "한글 name", "--spawn", shlex.join([sys.executable, "-IS", PUPPET, str(control)]), "--cwd", bed.workspace)
    job = job_of(bed, "한글 name")
    agent = Puppet(bed, task(bed, "한글 name")["pane"], control)
    assert bed.tmux("display", "-p", "-t", agent.pane, "#{window_name}") == "한글 name"
    agent.finish(job)
    bed.run("queue", "wait")
    until(lambda: agent.pane not in bed.tmux("list-panes", "-a", "-F", "#{pane_id}").split())


def test_after_a_restart_a_pane_with_the_same_id_gets_nothing_until_it_is_given(bed, alerts):
    old = bed.puppet()
    assert "shadow mode" in bed.run("queue", "add", "Do a.", "--name", "a", "--on", old.pane).stderr
    bed.stop_tmux()
    bed.start_tmux()
    new = bed.puppet()
    bed.watch("--commit")
    assert "queue resume --on" in bed.run("queue", "wait", code=4).stdout and (new.pane, new.received) == (old.pane, "")
    until(lambda: alerts() == [f"task a cannot start: {old.pane} is gone"], alerts)
    bed.run("queue", "pause")
    bed.run("queue", "resume", "--on", new.pane)
    new.finish(job_of(bed, "a"))
    bed.run("queue", "wait")


def test_after_a_restart_no_task_is_given_the_pane_of_another_tasks_repository(bed):
    folders = {name: repository(bed.folder / name, {"app.py": ""}) for name in "ab"}
    git(folders["a"], "worktree", "add", bed.folder / "a2")
    for name, folder in folders.items():
        add(bed, name, "--on", bed.shell(folder))
    bed.stop_tmux()
    bed.start_tmux()
    a2, b = bed.shell(bed.folder / "a2"), bed.shell(folders["b"])

    def trees():
        return [[place.top for place in one.places] for one in TaskStore(bed.root).read().tasks]

    assert "still have no pane (1)" in bed.run("queue", "resume", "--on", a2).stderr
    assert trees() == [[str(bed.folder / "a2")], [str(folders["b"])]]
    assert bed.json("queue", "resume", "--on", a2, "--on", b)["moved"] == [task(bed, "b")["task_id"]]
    assert trees() == [[str(bed.folder / "a2")], [str(folders["b"])]]


def test_a_backlog_is_added_whole_and_once_or_not_at_all(bed):
    pane, file = bed.puppet().pane, bed.folder / "backlog.toml"
    top = f'on = "{pane}"\ntimeout = "2h"\n'
    good = '[[task]]\nname = "a"\nprompt = "x"\nafter = "b"\n[[task]]\nname = "b"\nprompt = "y"\n'
    for more, cause in {
        'after = ["a"]': "cycle",
        'after = ["z"]': "task 'b': --after 'z' names no task",
        'on = "%99"': "task 'b': tmux has no pane",
        "requires = []": "task 'b': Object contains unknown field `requires`",
        'require = ["changes"]': "needs a git work tree",
        "mend = -1": "mend",
        '[[task]]\nname = "a"\nprompt = "z"': "called 'a' already",
        "oops": "line 10",
    }.items():
        file.write_text(top + good + more + "\n")
        error = bed.run("queue", "load", file, code=2).stderr
        assert cause in error and str(file) in error and error.count("\n") == 1
    assert bed.json("queue", "list") == [] and not list(bed.root.environments.glob("*"))
    file.write_bytes(("\ufeff" + top + good).replace("\n", "\r\n").encode())
    first, second = bed.json("queue", "load", file)
    assert first["after"] == [second["task_id"]]
    bed.run("queue", "remove", "a")
    file.write_text(top + good + '[[task]]\nname = "c"\nprompt = "z"\nafter = "b"')
    assert [one["name"] for one in bed.json("queue", "load", file)] == ["c"]
    assert [one["name"] for one in bed.json("queue", "list")] == ["b", "c"]
