"""Nudges: typed once, only when nobody else has a hand in the pane, and never without `--mend`."""

from tests.support.bed import until
from tests.support.nudges import nudge
from tests.support.person import Person
from tests.support.repos import repository, write


def test_an_agent_that_asks_to_go_on_is_nudged_with_no_grant_and_completes_unattended(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--unattended")
    assert "event completed" not in agent.prompts[0]
    agent.show("idle", "May I force-push? Shall I go on?")
    text = nudge(agent, 1)
    for words in (
        "automatic",
        "grants no permission",
        "carry on with it first",
        "report finalize",
        "event error",
        "brief.md",
    ):
        assert words in text
    agent.finish(job)
    done = bed.json("wait", job)
    assert (done["completed_by"], [set(mend) for mend in done["mends"]]) == ("inferred", [{"kind", "at"}])
    until(lambda: bed.events(job) == ["started", "nudged", "completed"])
    assert [line["detail"] for line in bed.lines("audit") if line["event"] == "nudged"] == ["unsealed"]
    assert "candidate_approved" in [line["verdict"] for line in bed.lines("shadow", "log")]


def test_a_failed_check_is_sent_back_and_a_flapping_one_does_not_win_the_budget_back(bed):
    repository(bed.workspace, {"state": "bad"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--mend", 1, "--require", "check:seq 100; grep good state")
    agent.finish(job)
    text = nudge(agent, 1)
    assert "\n```\nexit 1:\n41\n" in text and "Do not weaken" in text
    assert (agent.work_dir(job) / "check-output-1.log").read_text().startswith("1\n2\n")
    write(bed.workspace, {"state": "good"})
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    write(bed.workspace, {"state": "bad again"})
    assert bed.await_need(job, "mends_spent").hold == "check_failed" and len(agent.prompts) == 2


def test_a_nudge_waits_for_copy_mode_and_nobody_is_called_meanwhile(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--mend", 1)
    bed.tmux("copy-mode", "-t", agent.pane)
    agent.show("idle")
    until(lambda: (bed.json("explain", job)["remedy"] or {}).get("remedy") == "nudge")
    bed.run("wait", job, "--timeout", 1, code=124)
    assert (len(agent.prompts), bed.job(job).nudges) == (1, ())
    bed.tmux("send-keys", "-t", agent.pane, "-X", "cancel")
    nudge(agent, 1)


def test_no_nudge_follows_a_denial_or_a_persons_typing_or_comes_under_the_rollback(bed):
    watcher, denied, typed_in = bed.watch(), bed.puppet(), bed.puppet()
    jobs = [agent.dispatch("--unattended") for agent in (denied, typed_in)]
    denied.show("blocked", "Force-push?")
    bed.run("deny", denied.pane)
    Person(bed, typed_in.pane).press("x")
    until(lambda: bed.job(jobs[1]).facts.touched)
    for agent, job in zip((denied, typed_in), jobs, strict=True):
        agent.show("idle")
        bed.await_need(job, "idle_but_held")
    bed.kill(watcher.pid)
    bed.watch(env={"MAM_ENGINE_CAS": "0"})
    agent = bed.puppet()
    job = agent.dispatch("--unattended")
    agent.show("idle")
    bed.await_need(job, "idle_but_held")
    agent.seal(job)
    bed.await_need(job, "awaits_accept")
    assert [len(one.prompts) for one in (denied, typed_in, agent)] == [1, 1, 1]


def test_a_watcher_killed_between_recording_a_nudge_and_its_enter_never_sends_it_again(bed):
    watcher, agent = bed.watch(), bed.puppet()
    job = agent.dispatch("--mend", 3)
    agent.order(kill_on_paste=watcher.pid)
    agent.show("idle")
    watcher.wait()
    bed.watch()
    bed.await_need(job, "nudge_undelivered")
    assert (len(bed.job(job).nudges), agent.received.count("automatic message")) == (1, 1)
