"""Advice that is followed works, and keeps finished work. A deadline spares what a person began."""

import json

from tests.support.bed import until


def test_after_a_restart_of_tmux_the_advice_names_the_new_pane_and_works(bed):
    job = bed.puppet().dispatch()
    bed.stop_tmux()
    bed.start_tmux()
    again = bed.puppet()
    explained = bed.json("explain", job)
    assert explained["action"] == {"name": "retry_elsewhere", "job_id": job, "pane": again.pane}
    bed.sh(explained["next"])
    assert bed.job(job).attempt_id == 2 and len(again.prompts) == 1


def test_after_a_restart_of_tmux_a_strangers_pane_with_the_same_id_is_not_advised(bed):
    job = bed.puppet().dispatch()
    bed.stop_tmux()
    bed.start_tmux()
    bed.puppet(cwd=bed.folder)
    explained = bed.json("explain", job)
    assert explained["next"] == f"panewatch retry {job} --pane PANE" and str(bed.workspace) in explained["advice"]


def test_the_agent_is_quit_after_the_approval_and_the_advice_keeps_the_work(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.finish(job, "The finished work.\n")
    bed.await_need(job, "awaits_accept")
    agent.kill()
    need = bed.await_need(job, "agent_exited")
    assert need.action.name == "complete" and bed.json("explain", job)["next"] == need.command
    bed.sh(need.command)
    assert bed.job(job).attempt_id == 1 and bed.run("result", job).stdout == "The finished work.\n"


def test_a_suspended_watcher_is_named_at_once(bed):
    watcher = bed.watch()
    job = bed.puppet().dispatch()
    with bed.frozen(watcher.pid):
        assert "suspended" in bed.run("wait", job, "--timeout", "0.2", code=124).stderr
        assert "suspended" in bed.run("watch", code=3).stderr
        explained = bed.json("explain", job)
        assert "suspended" in explained["advice"]
        bed.sh(explained["next"])
    assert bed.json("explain", job)["next"] == "panewatch watch"


def test_an_anchor_that_explain_has_shown_is_kept(bed):
    agent = bed.puppet("deaf")
    job = agent.dispatch(code=4)
    agent.show("working")
    until(lambda: bed.json("explain", job)["conditions"]["execution_anchor"]["result"] == "pass")
    agent.show("idle")
    assert bed.json("explain", job)["conditions"]["execution_anchor"]["result"] == "pass"


def test_a_workers_started_is_an_ack(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    version = bed.job(job).version
    done = agent.panewatch("event", "started", agent.work_dir(job), "--json")
    assert (done["returncode"], json.loads(done["stdout"])["outcome"], bed.job(job).version) == (0, "ack", version)


def bring_deadline(bed, job):
    path = bed.root.jobs / f"{job}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"timeout_seconds": 0.1}))


def test_the_agent_stops_with_no_seal_its_user_goes_on_by_hand_and_the_deadline_passes(bed):
    watcher, agent = bed.watch(), bed.puppet()
    job = agent.dispatch()
    agent.show("idle")
    until(lambda: bed.job(job).facts.rested)
    bed.type(agent.pane, "Now something of my own")
    until(lambda: agent.state == "working")
    bed.kill(watcher.pid)
    bring_deadline(bed, job)
    bed.watch()
    assert bed.await_need(job, "unconfirmed_stop").action.name == "jump"
    assert "\x03" not in agent.received and agent.state == "working"


def test_the_turn_of_a_follow_up_is_interrupted_even_after_a_seal(bed):
    watcher, agent = bed.watch(), bed.puppet()
    job = agent.dispatch()
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    bed.kill(watcher.pid)
    bed.run("say", job, "One more thing")
    bring_deadline(bed, job)
    bed.watch()
    assert "deadline_timeout" in bed.await_status(job, "error").detail and "\x03" in agent.received


def test_resume_skips_approved_work_and_says_what_to_do_for_an_agent_with_no_session_to_open(bed):
    bed.watch()
    approved, unfinished = bed.puppet(), bed.puppet()
    jobs = [agent.dispatch("--require", "report") for agent in (approved, unfinished)]
    approved.finish(jobs[0])
    bed.await_need(jobs[0], "awaits_accept")
    approved.kill()
    unfinished.kill()
    skipped, failed = bed.json("resume", "--all", code=3)
    assert (skipped["outcome"], failed["outcome"]) == ("skipped", "failed") and f"retry {jobs[1]} --pane" in failed[
        "reason"
    ]
    assert [bed.job(job).attempt_id for job in jobs] == [1, 1]
