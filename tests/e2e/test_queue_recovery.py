"""The queue after a task has failed, hung or been stopped. Real tmux and git, with puppets for agents."""

import shlex
import sys

from tests.support.bed import PUPPET, Puppet, until
from tests.support.repos import git, repository, write
from tests.support.tasks import add, await_state, give_up, job_of, task

COMMIT = "git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm work"


def waits_for(path):
    return f"until test -e {path}; do sleep 0.05; done"


def await_reason(bed, name, words):
    until(lambda: words in (task(bed, name)["reason"] or ""), lambda: f"{words}: {task(bed, name)}")


def test_a_file_written_after_giving_up_holds_the_tree_though_a_formatter_touches_it(bed):
    repo = repository(bed.workspace, {"app.py": ""})
    bed.watch()
    first, second = bed.puppet(), bed.puppet()
    add(bed, "a", "--on", first.pane)
    add(bed, "b", "--on", second.pane, "--before", "echo formatted >> late.py; echo formatted >> app.py")
    first.panewatch("event", "error", first.work_dir(job_of(bed, "a")))
    await_state(bed, "a", "failed")
    await_reason(bed, "b", "may still be running: the agent's state is working")
    write(repo, {"late.py": "half done\n"})
    first.show("idle")
    assert bed.json("queue", "wait", code=4)[1]["needs_person"]["cause"] == "tree_soiled"
    assert (repo / "late.py").read_text() == "half done\nformatted\n" and second.received == ""
    (repo / "late.py").unlink()
    job_of(bed, "b")


def test_no_task_starts_in_the_tree_of_a_cancelled_job_that_has_not_stopped(bed):
    bed.watch()
    stubborn, other = bed.puppet("stubborn"), bed.puppet()
    job = stubborn.dispatch()
    cancel = bed.start("cancel", job)
    bed.await_status(job, "cancelled")
    add(bed, "a", "--on", other.pane)
    await_reason(bed, "a", f"job {job}, which may still be running")
    cancel.kill()
    stubborn.show("idle")
    job_of(bed, "a")


def test_a_retry_repeats_only_then_and_checks_a_changed_tree_first(bed):
    repo, ran = repository(bed.workspace, {"app.py": ""}), bed.folder / "ran"
    hook = f"echo then >> {ran}; grep -q tidy app.py || {{ echo bad >> app.py; exit 1; }}; {COMMIT}"
    bed.watch()
    agent = bed.puppet()
    require = "--require", "changes", "--require", f"check:echo check >> {ran}; ! grep bad app.py"
    add(bed, "a", "--on", agent.pane, "--before", f"echo before >> {ran}", "--then", hook, *require)
    job = job_of(bed, "a")
    write(repo, {"app.py": "work\n"})
    agent.finish(job)
    await_state(bed, "a", "failed")
    bed.run("queue", "retry", "a")
    assert "fails on the tree as it is now" in bed.json("queue", "wait", code=1)[0]["reason"]
    write(repo, {"app.py": "tidy work\n"})
    agent.kill()
    bed.run("queue", "retry", "a")
    assert bed.json("queue", "wait")[0]["job_id"] == job and git(repo, "show", "HEAD:app.py") == "tidy work"
    assert ran.read_text().split() == ["before", "check", "then", "check", "check", "then"]


def test_a_retry_goes_back_to_the_agent_if_the_verified_work_is_gone(bed):
    repo = repository(bed.workspace, {"app.py": ""})
    bed.watch()
    agent = bed.puppet()
    add(bed, "a", "--on", agent.pane, "--then", "git diff --quiet")
    job = job_of(bed, "a")
    write(repo, {"app.py": "work\n"})
    agent.finish(job)
    await_state(bed, "a", "failed")
    git(repo, "checkout", "app.py")
    bed.run("queue", "retry", "a")
    assert job_of(bed, "a") != job


def test_a_retry_keeps_the_first_start_point_while_the_failed_trys_files_are_there(bed):
    repo = repository(bed.workspace, {"app.py": ""})
    write(repo, {"app.py": "the user's own\n"})
    bed.watch()
    agent = bed.puppet()
    add(bed, "a", "--on", agent.pane, "--require", "changes")
    for files in ({"app.py": "first try\n"}, {"new.py": "second try\n"}):
        job = job_of(bed, "a")
        write(repo, files)
        give_up(agent, job)
        await_state(bed, "a", "failed")
        bed.run("queue", "retry", "a")
    agent.finish(job := job_of(bed, "a"))
    bed.run("queue", "wait")
    assert {"-the user's own", "+first try", "+second try"} <= set(bed.json("diff", job)["diff"].split("\n"))


def test_then_waits_for_the_turn_of_a_job_that_was_completed_by_hand(bed):
    bed.watch()
    agent, ran = bed.puppet(), bed.folder / "ran"
    add(bed, "a", "--on", agent.pane, "--then", f"touch {ran}")
    bed.run("complete", job_of(bed, "a"), "--reason", "good enough")
    until(lambda: "completed by hand" in bed.watcher_log.read_text())
    assert not ran.exists()
    agent.show("idle")
    bed.run("queue", "wait")
    assert ran.exists()


def test_slow_commands_hold_up_no_check_and_a_stop_waits_until_they_end_or_are_removed(bed):
    bed.configure("max_checks = 1\n")
    go, pid = bed.folder / "go", bed.folder / "pid"
    watcher = bed.watch()
    agents = {name: bed.puppet(cwd=repository(bed.folder / name, {"app.py": ""})) for name in ("early", "slow", "hung")}
    add(bed, "early", "--on", agents["early"].pane, "--before", waits_for(go))
    for name, then in (("slow", waits_for(go)), ("hung", f"echo $$ > {pid}; exec sleep 600")):
        add(bed, name, "--on", agents[name].pane, "--then", then, "--require", "check:true")
        agents[name].finish(job_of(bed, name))
        await_reason(bed, name, "runs its --then")
    stop = bed.start("watch", "--stop")
    assert "waiting for the --before of task early" in stop.stderr.readline()
    go.touch()
    await_state(bed, "slow", "done")
    assert stop.poll() is None and "--then was ended" in bed.run("queue", "remove", "hung").stderr
    assert bed.context.kernel.state(int(pid.read_text())) is None
    assert (stop.wait(), watcher.wait(), agents["early"].received) == (0, 0, "")
    bed.watch()
    job_of(bed, "early")


def test_three_tasks_that_cannot_start_pause_the_queue_with_one_call(bed):
    pane, backlog = bed.puppet().pane, bed.folder / "backlog.toml"
    tables = "".join(f'[[task]]\nname = "t{number}"\nprompt = "x"\n' for number in range(5))
    backlog.write_text(f'on = "{pane}"\nbefore = "test -e {bed.folder}/fixed"\n{tables}')
    bed.watch()
    bed.run("queue", "load", backlog)
    listed = bed.json("queue", "wait", code=4)
    assert [one["state"] for one in listed] == ["failed"] * 3 + ["waiting"] * 2
    assert "3 tasks in a row" in listed[3]["needs_person"]["sentence"]
    assert bed.events(None).count("task_needs_person") == 1
    (bed.folder / "fixed").touch()
    bed.run("queue", "resume")
    job_of(bed, "t3")


def test_what_a_spawned_agent_left_running_is_ended_with_its_window(bed):
    bed.watch()
    control, stranger = bed.folder / "spawned", bed.puppet()
    add(bed, "a", "--spawn", shlex.join([sys.executable, "-IS", PUPPET, str(control)]), "--cwd", bed.workspace)
    job = job_of(bed, "a")
    agent = Puppet(bed, task(bed, "a")["pane"], control)

    def start(agent, how):
        pid = int(agent.order(run=f"trap '' TERM; {how} sleep 600 >/dev/null 2>&1 & echo $!")["stdout"])
        bed.end_later(pid)
        return pid

    ours, other = [start(agent, how) for how in ("nohup", "env -i nohup")], start(stranger, "nohup")
    detach = "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"
    ours.append(start(agent, shlex.join([sys.executable, "-c", detach])))
    agent.finish(job)
    until(lambda: "processes_ended" in bed.run("audit").stdout)
    until(lambda: not any(map(bed.context.kernel.state, ours)))
    assert bed.context.kernel.state(other) and all(f"pid {pid}" in bed.run("audit", "--json").stdout for pid in ours)
