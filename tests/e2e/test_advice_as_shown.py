"""Advice is taken, and a job accepted or cancelled, only on what a person was shown."""

import dataclasses

import pytest
from msgspec.structs import replace

from policy.actions import Action
from tests.support.bed import until
from tests.support.repos import repository
from watcher.clock import SystemClock
from watcher.errors import BadInput, Refused
from watcher.operations import advice
from watcher.operations.jobs import work


def shown(bed, job):
    return advice.shown_of(bed.context, bed.job(job))


@pytest.mark.parametrize(
    "action",
    [
        Action("retry", "3fa9c21e", first=("start_agent",)),
        Action("retry_elsewhere", "3fa9c21e"),
        Action("answer", pane="%1", dialog_id="ab"),
        Action("approve", pane="%1", dialog_id="ab"),
        Action("wait", "3fa9c21e"),
    ],
)
def test_advice_that_needs_a_hand_or_a_word_takes_no_key(action):
    with pytest.raises(BadInput, match=action.command):
        advice.take(None, action, advice.DisplayedJob("3fa9c21e", 1))


def test_a_held_job_is_brought_to_its_end_by_its_advice_and_never_on_what_has_changed(bed):
    repository(bed.workspace, {"a.txt": "old\n"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.show("idle")
    say, unsealed = bed.await_need(job, "idle_but_held").action, shown(bed, job)
    with pytest.raises(Refused, match="has another next step now"):
        advice.take(bed.context, replace(say, text="Words that nobody advised"), unsealed)
    advice.take(bed.context, say, unsealed)
    assert len(agent.prompts) == 2 and say.text in agent.prompts[1]

    draft = agent.work_dir(job) / "report-final.md.tmp"
    draft.write_text("Half")
    (bed.workspace / "a.txt").write_text("new\n")
    agent.show("idle")
    seal = until(lambda: (need := bed.job(job).needs_person) and need.action.name == "seal" and need.action)
    half = shown(bed, job)
    draft.write_text("The whole report.")
    with pytest.raises(Refused, match=r"report .* has changed"):
        advice.take(bed.context, seal, half)
    advice.take(bed.context, seal, shown(bed, job))

    accept = bed.await_need(job, "awaits_accept").action
    with pytest.raises(Refused, match=r"seal .* has changed"):
        advice.cancel(bed.context, unsealed)
    sealed = until(lambda: (now := shown(bed, job)).tree and now)
    with pytest.raises(Refused, match="moved on to attempt 1"):
        advice.accept(bed.context, replace(sealed, attempt_id=2))
    (bed.workspace / "a.txt").write_text("never seen\n")
    with pytest.raises(Refused, match=r"work tree .* has changed"):
        advice.take(bed.context, accept, sealed)
    assert bed.job(job).active and b"+never seen" in work.diff(bed.context, bed.job(job)).patch
    assert advice.take(bed.context, accept, shown(bed, job)) == f"Job {job} is completed."


def test_a_retry_that_is_asked_for_twice_happens_once(bed):
    job = bed.puppet().dispatch()
    bed.stop_tmux()
    bed.start_tmux()
    again, seen = bed.puppet(), shown(bed, job)
    retry = Action("retry_elsewhere", job, again.pane)
    assert "Attempt 2" in advice.take(bed.context, retry, seen)
    with pytest.raises(Refused, match="moved on to attempt 2"):
        advice.take(bed.context, retry, seen)
    assert len(again.prompts) == 1


def test_work_that_changes_while_an_accept_waits_for_its_checks_is_not_accepted(bed):
    repository(bed.workspace, {"a.txt": "old\n"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "check:true")
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    seen = until(lambda: (now := shown(bed, job)).tree and now)

    class EditedWhileWaiting(SystemClock):
        def sleep(self, seconds):
            if (bed.workspace / "a.txt").read_text() == "old\n":
                (bed.workspace / "a.txt").write_text("never seen\n")
            super().sleep(seconds)

    with pytest.raises(Refused, match=r"work tree .* has changed"):
        advice.accept(dataclasses.replace(bed.context, clock=EditedWhileWaiting()), seen)
    assert bed.job(job).active


def test_a_dialog_is_vouched_for_only_if_it_is_the_one_shown(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch()

    def advised(name, question):
        def found():
            need = bed.job(job).needs_person
            return need and need.action.name == name and question in need.sentence and need.action

        return until(found, name), shown(bed, job)

    agent.show("blocked", "Read a file?")
    approve, seen = advised("approve", "Read a file?")
    bed.sh(approve.command)
    agent.show("blocked", "Remove them all?")
    advised("approve", "Remove them all?")
    agent.show("idle")
    vouch, unanswered = advised("vouch", "Remove them all?")
    with pytest.raises(Refused, match=r"dialog .* has changed"):
        advice.take(bed.context, vouch, seen)
    advice.take(bed.context, vouch, unanswered)
    assert [blocker.cleared_by for blocker in bed.job(job).blockers] == ["approved", "already_answered"]
    assert agent.answers == ["y"]


def test_a_check_that_could_not_start_is_run_again_and_approved_work_is_completed_only_as_shown(bed):
    repository(bed.workspace, {"a.txt": "old\n"})
    bed.watch()
    agent, script = bed.puppet(), bed.folder / "script"
    job = agent.dispatch("--require", f"check:{script}")
    agent.finish(job)
    recheck = bed.await_need(job, "idle_but_held").action
    assert advice.take(bed.context, recheck, shown(bed, job)).endswith(f"and check:{script} failed.")
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    assert advice.take(bed.context, recheck, shown(bed, job)) == f"The checks of job {job} were run again."

    bed.await_need(job, "awaits_accept")
    agent.kill()
    complete, seen = bed.await_need(job, "agent_exited").action, shown(bed, job)
    (bed.workspace / "a.txt").write_text("never seen\n")
    with pytest.raises(Refused, match=r"work tree .* has changed"):
        advice.take(bed.context, complete, seen)
    assert advice.take(bed.context, complete, shown(bed, job)) == f"Job {job} is completed, on your word."
    assert (bed.job(job).completed_by, bed.job(job).detail) == ("operator", complete.text)


def test_a_job_that_is_past_its_deadline_and_not_confirmed_stopped_is_cancelled(bed):
    agent = bed.puppet()
    job = agent.dispatch("--timeout", "0.1")
    agent.show("no such state")
    bed.watch()
    cancel = bed.await_need(job, "unconfirmed_stop").action
    assert advice.take(bed.context, cancel, shown(bed, job)).startswith(f"Job {job} is cancelled. Its agent may")
    assert bed.job(job).status == "cancelled"
