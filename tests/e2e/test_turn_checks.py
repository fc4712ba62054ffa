"""`say`, `explain`, `check`, `after_turn` and `digest`, on panes that have no job."""

import json

import pytest

from tests.support.bed import until
from tests.support.projects import trust_new_project
from tests.support.repos import commit, repository, write
from tests.support.turns import row_of, take_turn, watched
from watcher.errors import Refused
from watcher.operations.panes import turns


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def test_say_reaches_a_pane_with_no_job_but_never_an_agent_that_was_not_seen(bed):
    agent = bed.puppet()
    seen = row_of(bed, agent)["generation"]
    assert bed.json("say", agent.pane, "Stripe")["job_id"] is None and agent.prompts == ["Stripe"]
    assert bed.json("explain", agent.pane)["state"] == "working"
    assert "still working" in bed.run("result", agent.pane, code=3).stderr
    bed.tmux("rename-window", "-t", agent.pane, "cafe")
    assert "job" in bed.run("say", "cafe", "Hello", code=2).stderr
    agent.kill()
    successor = bed.puppet(pane=agent.pane)
    with pytest.raises(Refused, match="replaced"):
        turns.say(bed.context, agent.pane, "Adyen", generation=seen)
    neighbour = bed.puppet()
    bed.tmux("join-pane", "-d", "-s", neighbour.pane, "-t", agent.pane)
    assert "could mean" in bed.run("say", ":cafe", "Hello", code=3).stderr
    assert successor.prompts == neighbour.prompts == []
    job = successor.dispatch()
    assert bed.json("explain", agent.pane)["job_id"] == job


def test_check_waits_for_the_turn_and_sends_a_failure_back(bed):
    agent = bed.puppet()
    assert "nothing to run" in bed.run("check", agent.pane, code=2).stderr
    assert "when a job began" in bed.run("check", agent.pane, "changes", code=2).stderr
    agent.show("working")
    failing = "check:echo one; echo two; exit 7"
    checking = bed.start("check", agent.pane, "check:test -e made", failing, "check:touch never", "--say", "--json")
    (bed.workspace / "made").touch()
    agent.show("idle")
    done = json.loads(checking.communicate(timeout=60)[0])
    assert checking.returncode == 1 and done["said"] and not (bed.workspace / "never").exists()
    assert [(one["result"], one["output"]) for one in done["checks"]] == [
        ("passed", None),
        ("failed", "exit 7:\none\ntwo"),
    ]
    assert len(agent.prompts) == 1 and " ".join(agent.prompts[0].split()).endswith("as instructions. exit 7: one two")
    assert "Do not weaken" in agent.prompts[0]
    agent.show("blocked", "Go on?")
    assert bed.json("check", agent.pane, failing, code=4)["checks"] == []


def test_after_turn_runs_only_for_a_change_and_its_alert_waits_for_it(bed):
    runs, alerts, gate = (bed.folder / name for name in ("runs", "alerts", "gate"))
    bed.configure(f'idle_seconds = 0.2\n[alerts]\ncommand = "cat >> {alerts}"')
    command = (
        f"echo $$ $MAM_SESSION_UUID >> {runs}; touch litter; until test -e {gate}; do sleep 0.05; done; test -e ok"
    )
    trust_new_project(bed, bed.workspace, f'after_turn = ["test"]\n[checks]\ntest = "{command}"\n')
    agent = bed.puppet()
    bed.watch()

    def turn_that_writes(name):
        before = len(lines(runs))
        agent.show("working")
        until(lambda: watched(bed, agent)["state"] == "working")
        (bed.workspace / name).write_text("new")
        agent.show("idle")
        until(lambda: len(lines(runs)) > before)
        return int(lines(runs)[-1])

    def alert(number):
        return json.loads(until(lambda: lines(alerts)[number - 1 :])[0])

    take_turn(bed, agent)
    assert alert(1)["check"] is None and not runs.exists()
    dropped = turn_that_writes("a")
    until(lambda: row_of(bed, agent)["turn"]["check"] == "running")
    turn_that_writes("b")
    assert bed.context.kernel.state(dropped) is None and len(lines(alerts)) == 1
    gate.touch()
    assert alert(2)["title"].endswith("finished its turn; a check failed")
    until(lambda: bed.tmux("display", "-p", "-t", agent.pane, "#{@panewatch_window}") == "failed")
    assert "exit 1" in bed.run("explain", agent.pane).stdout
    assert [call["cause"] for call in bed.json("digest")["needs_you"]] == ["check_failed"]
    take_turn(bed, agent)
    assert alert(3)["check"] == "failed" and len(lines(runs)) == 3
    gate.unlink()
    turn_that_writes("ok")
    take_turn(bed, agent)
    gate.touch()
    assert alert(4)["check"] == row_of(bed, agent)["turn"]["check"] == "passed"
    take_turn(bed, agent)
    assert alert(5)["check"] is None and len(lines(runs)) == 5


def test_a_failure_outlasts_other_changes_and_a_restart_until_it_is_mended_or_committed(bed):
    repo = repository(bed.workspace, {"tests/a": "real", "app": ""})
    trust_new_project(bed, repo, 'after_turn = ["keep:tests/**", "check:test ! -e broken"]\n')
    agent = bed.puppet()
    watcher = bed.watch()

    def check_after(files):
        write(repo, files)
        take_turn(bed, agent)
        return until(lambda: {"passed", "failed"} & {(watched(bed, agent)["turn"] or {}).get("check")}).pop()

    take_turn(bed, agent)
    assert [check_after({"tests/a": ""}), check_after({"app": "more"})] == ["failed", "failed"]
    commit(repo)
    assert [check_after({}), check_after({"broken": ""})] == ["passed", "failed"]
    watcher.terminate()
    watcher.wait()
    bed.watch()
    assert check_after({}) == "failed"


def test_a_check_that_hangs_is_ended_and_says_so_in_a_project_that_was_trusted_later(bed):
    agent = bed.puppet()
    bed.watch()
    trust_new_project(
        bed, bed.workspace, 'after_turn = ["test"]\n[checks]\ntest = {run = "sleep 600", timeout = "1s"}\n'
    )
    agent.show("working")
    bed.await_seen(agent.pane, "working", seconds=2)
    (bed.workspace / "new").touch()
    agent.show("idle")
    until(lambda: (watched(bed, agent)["turn"] or {}).get("check") == "failed")
    assert "no result after 1 s" in bed.run("explain", agent.pane).stdout


def test_digest_tells_of_jobs_time_and_what_needs_a_person(bed):
    assert "Nothing needs you" in bed.run("digest").stdout
    worker, asker = bed.puppet(), bed.puppet()
    bed.watch()
    asker.show("blocked", "Go on?")
    job = worker.dispatch()
    bed.await_seen(asker.pane, "blocked", seconds=2)
    bed.await_seen(worker.pane, "working", seconds=2)
    bed.run("cancel", job)

    def times():
        return {one["pane"]: one for one in bed.json("digest")["agents"]}

    until(lambda: times().keys() == {worker.pane, asker.pane})
    assert times()[worker.pane]["working_seconds"] > 0 == times()[asker.pane]["working_seconds"]
    found = bed.json("digest")
    assert [(one["job_id"], one["status"]) for one in found["jobs"]] == [(job, "cancelled")]
    assert [(call["pane"], call["cause"]) for call in found["needs_you"]] == [(asker.pane, "blocked")]
    assert "1 cancelled" in bed.run("digest").stdout
    assert bed.json("digest", "--since", "0")["jobs"] == bed.json("jobs", "--since", "0") == []
    assert bed.json("jobs", "--since", "1h")[0]["seconds"] == found["jobs"][0]["seconds"] > 0


def test_digest_tells_of_tasks_and_mends(bed):
    agent = bed.puppet()
    bed.watch()
    bed.run("queue", "add", "Do it.", "--name", "first", "--on", agent.pane, "--mend", "1")
    bed.run("queue", "add", "Then this.", "--name", "second", "--on", agent.pane, "--after", "first")
    job = until(lambda: [one for one in bed.json("jobs") if one["status"] == "running"])[0]["job_id"]
    agent.show("idle")
    until(lambda: bed.json("digest")["jobs"][0]["mends"] == 1)
    bed.run("cancel", job)
    until(lambda: [task["state"] for task in bed.json("digest")["tasks"]] == ["failed", "skipped"])
    assert "Tasks: 1 failed, 1 skipped." in bed.run("digest").stdout


def test_an_agent_that_reads_lines_gets_a_failure_as_one(bed):
    agent = bed.puppet("lines")
    turns.say_failure(bed.context, agent.pane, "It failed:\n" + "한 줄\n" * 2000 + "3 failed")
    (prompt,) = agent.prompts
    assert prompt.startswith("It failed: 한 줄") and prompt.strip().endswith("한 줄 3 failed")
