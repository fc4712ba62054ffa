"""No silent hold: when waiting cannot help a job, say why, and name what can.

Advice that is followed must work, and must never redo or discard finished work.
"""

from typing import get_args

from msgspec.structs import replace

from policy.actions import Action, ActionName, Prerequisite
from policy.gate import deadlines
from policy.gate.evidence import Evidence, in_bound_process
from policy.gate.watch_state import Timing, WatchState
from policy.jobs.blockers import summary
from policy.jobs.record import Escalation, Job
from policy.jobs.reports import Problem
from policy.jobs.verdicts import ConditionResult, Verdict
from policy.panes.observations import APPROVABLE, Dialog, ErrorCause, Observation
from policy.reasons import COMES_BACK, Cause, Reason, SealHold, TurnHold
from policy.requirements import POLLED, kind_of

UNKNOWN_PATIENCE_SECONDS = 30.0
MENU_PATIENCE_SECONDS = 300.0
MIN_PATIENCE_SECONDS = 2.0
_MAX_TYPING_SECONDS = 20.0

WATCHERS_OWN_CAUSES: tuple[Cause, ...] = ("unconfirmed_stop", "cannot_commit", "nudge_undelivered", "pane_in_use")
"""These rest on what only the watcher has tried, so another command's fresh look cannot confirm or refute them."""

_ENDS_BY_ITSELF: set[Reason] = {
    "report_settling",
    "idle_too_short",
    "check_waiting",
    "check_running",
    "no_watcher",
    "spool_behind",
}
_RESEAL: set[Reason] = {
    "report_tmp",
    "no_manifest",
    "hash_mismatch",
    "seal_voided",
    "manifest_invalid",
    "manifest_other_report",
    "other_attempt",
}
_CAUTIONS: dict[ActionName, str] = {
    "accept_without": "Ask the agent to fix it, with `panewatch say`. Or accept the work without that requirement.",
    "seal": "Read it, and seal it only if it is whole.",
    "recheck": "The agent cannot fix that, so fix it yourself. Then run the checks again.",
}
_PAST_ERRORS: dict[ErrorCause | None, str] = {
    "billing": "Add credit or raise the limit with its provider. Then run {say}.",
    "sign_in": "Sign in again in its pane (/login in most agents), then run {say}. "
    "If it needs a new key, restart it with that key and run {retry}.",
    "context_full": "Compact the conversation in its pane (/compact or /compress), then run {say}. "
    "If that fails, start a new session there (/clear or /new) and run {retry}.",
}
_CARRY_ON = "Please carry on, then seal your report."
_BRIEF_CHARS = 150


def patience_seconds(timing: Timing) -> float:
    return max(2 * timing.quiet_seconds, MIN_PATIENCE_SECONDS)


def escalation_for(
    evidence: Evidence, verdict: Verdict, completes: bool, not_stopped: str | None = None
) -> Escalation | None:
    """`not_stopped` is why an attempt whose agent is lost cannot be taken for stopped."""
    if verdict.approved:
        sentence = "The gate approves, and the watcher is in shadow mode."
        return None if completes else Escalation.of("awaits_accept", sentence, Action("accept", evidence.job_id))
    return (
        _lost_agent(evidence, verdict, not_stopped)
        or _blocked(evidence)
        or _unconfirmed_dispatch(evidence)
        or _long_unknown(evidence)
        or _idle_and_held(evidence, verdict)
    )


def has_seen_enough(watch_state: WatchState, timing: Timing) -> bool:
    """A watcher that has just started cannot say that a standing need has passed."""
    patience = max(patience_seconds(timing), UNKNOWN_PATIENCE_SECONDS)
    return watch_state.state == "working" or watch_state.last.since(watch_state.began) > patience


def unconfirmed_stop(job_id: str, why: str) -> Escalation:
    sentence = f"The deadline has passed, but the attempt may still be running: {why}."
    return Escalation.of("unconfirmed_stop", sentence, Action("cancel", job_id))


def cannot_complete(job_id: str, why: str) -> Escalation:
    return Escalation.of("cannot_commit", f"The gate approves, but the watcher {why}", Action("accept", job_id))


def never_confirmed(job_id: str, files: str) -> Escalation:
    return cannot_complete(job_id, f"cannot complete the job while these files keep changing: {files}.")


def dialog_waits(pane: str, dialog: Dialog) -> Escalation:
    if dialog.cut:
        sentence = f"A dialog waits ({summary(dialog)}). Read it in its pane."
        return Escalation.of("blocked", sentence, Action("jump", pane=pane))
    action = Action("approve" if dialog.kind in APPROVABLE else "answer", pane=pane, dialog_id=dialog.id)
    if action.name == "answer" and not dialog.options:
        action = Action("jump", pane=pane)
    return Escalation.of("blocked", f"A dialog waits ({summary(dialog)}).", action)


def overrun(evidence: Evidence, verdict: Verdict) -> Escalation | None:
    """Past its deadline, a sealed attempt is neither interrupted nor timed out, so nothing else bounds its work."""
    finding = verdict.conditions["fresh_idle"]
    if finding.reason not in ("working", "compacting", *COMES_BACK) or "attribution" in verdict.holds:
        return None
    sentence = f"The deadline has passed. The report was sealed once, so no key is sent. {finding.sentence}"
    return Escalation.of("unconfirmed_stop", sentence, _look(evidence))


def unread_spool(job: Job, evidence: Evidence, problem: Problem) -> Escalation | None:
    """The worker's own terminal may lie in there, so no key is sent and nothing times out."""
    stuck = problem.reason != "spool_behind" and deadlines.has_passed(job, evidence.now)
    return unconfirmed_stop(job.job_id, problem.sentence.rstrip(".")) if stuck else None


def past_deadline(
    job: Job,
    observation: Observation,
    evidence: Evidence,
    verdict: Verdict,
    step: deadlines.Step,
    not_stopped: str | None,
) -> Escalation | None:
    """What the deadline's `step` leaves to a person."""
    if step == "wait" and deadlines.has_passed(job, evidence.now) and not deadlines.overdue(job, evidence.now):
        return overrun(evidence, verdict)
    if step != "call_person" or observation.reason == "unreachable":
        return None
    if evidence.was_approved and is_lost(verdict):
        return _lost_agent(evidence, verdict, not_stopped)
    busy = in_bound_process(job.binding, observation) and observation.is_busy
    if busy and (evidence.was_approved or (job.status == "running" and not deadlines.is_own_turn(job, observation))):
        sentence = "The deadline has passed. The turn under way may be a person's own, so no key is sent."
        return Escalation.of("unconfirmed_stop", sentence, _look(evidence))
    need = unconfirmed_stop(job.job_id, not_stopped or "")
    return Escalation.of(need.cause, need.sentence, _look(evidence)) if evidence.was_approved else need


def is_lost(verdict: Verdict) -> bool:
    """The attempt's agent or session is gone for good."""
    finding = verdict.conditions["attribution"]
    # Sealing again mends a foreign seal, and a working agent may yet do so.
    return finding.result == "fail" and finding.reason != "other_attempt"


def _look(evidence: Evidence) -> Action:
    return (
        Action("doctor") if evidence.observation.reason == "unreachable" else Action("jump", pane=evidence.binding.pane)
    )


def _in_state_seconds(evidence: Evidence) -> float:
    return evidence.now.since(evidence.watch_state.state_since) if evidence.watch_state else 0.0


def _lost_agent(evidence: Evidence, verdict: Verdict, not_stopped: str | None) -> Escalation | None:
    if not is_lost(verdict):
        return None
    finding = verdict.conditions["attribution"]
    cause: Cause = "agent_exited" if finding.reason == "agent_exited" else "attribution_broken"
    more, action = _keep_work(evidence) or _start_again(evidence, finding, not_stopped)
    return Escalation.of(cause, f"{finding.sentence} {more}".strip(), action)


def _keep_work(evidence: Evidence) -> tuple[str, Action] | None:
    """For work that is finished, though the gate can no longer vouch for it."""
    observation, stands = evidence.observation, evidence.seal_stands
    if evidence.was_approved:
        caution = "" if stands else " It was reopened since, so look at the work first."
        action = Action("complete", evidence.job_id, text="the gate had approved it")
        return f"The gate had approved this attempt.{caution}", action
    # The very process that took the job has carried it to the end, under another session id.
    if stands and observation.state == "idle" and in_bound_process(evidence.binding, observation):
        action = Action("complete", evidence.job_id, text="checked by hand")
        return "It sealed its report all the same. Nothing is verified, so check the work first.", action
    handover = observation.handover
    if observation.state == "idle" and handover and handover.from_session == evidence.session.id:
        action = Action("complete", evidence.job_id, text="checked by hand")
        return "Nothing is verified. Check the work in the pane, and have it finished there first.", action
    return None


def _start_again(evidence: Evidence, finding: ConditionResult, not_stopped: str | None) -> tuple[str, Action]:
    job_id, binding, observation = evidence.job_id, evidence.binding, evidence.observation
    if observation.is_busy:
        return "The agent is busy, perhaps with this job. Let it finish.", _look(evidence)
    if binding.capabilities.shared_daemon and not in_bound_process(binding, observation) and not_stopped:
        return f"It cannot be retried, because {not_stopped}.", Action("cancel", job_id)
    first: tuple[Prerequisite, ...] = ("end_leftovers",) if not_stopped else ()
    left = f"Deal with this first: {not_stopped}. " if not_stopped else ""
    if finding.reason == "server_replaced" and observation.cwd == binding.cwd:
        return f"{left}Its agent is in the job's folder.", Action("retry_elsewhere", job_id, binding.pane, first=first)
    if finding.reason == "server_replaced" or observation.reason in ("pane_gone", "server_replaced"):
        if binding.capabilities.resumes and evidence.session.id:
            action = Action("resume", job_id, first=first)
            return f"{left}Its session can be opened again once the multiplexer is running.", action
        action = Action("retry_elsewhere", job_id, first=(*first, "start_agent"))
        return f"{left}Start an agent in {binding.cwd}, and name its pane.", action
    if finding.reason == "agent_exited":
        return f"{left}Start it again in {binding.pane} first.", Action("retry", job_id, first=(*first, "start_agent"))
    return left, Action("retry", job_id, first=first)


def _blocked(evidence: Evidence) -> Escalation | None:
    pane, observation, capabilities = evidence.binding.pane, evidence.observation, evidence.binding.capabilities
    if not evidence.unresolved:
        return None
    if observation.question:
        return dialog_waits(pane, observation.question)
    # An agent may record the decision only when the command has run, and then late.
    record_may_come = observation.state == "working" or _in_state_seconds(evidence) < capabilities.decision_lag_seconds
    if capabilities.records_decisions and record_may_come:
        return None
    sentence = f"Nothing shows that this dialog was answered ({summary(evidence.unresolved[-1].dialog)})."
    return Escalation.of("blocked", sentence, Action("vouch", pane=pane))


def _unconfirmed_dispatch(evidence: Evidence) -> Escalation | None:
    dispatched, state = evidence.binding.dispatched, evidence.observation.state
    # Only the short time spent typing is read from the wall clock, which can step.
    entered_at = evidence.facts.entered_at
    typing_seconds = entered_at - dispatched.wall if entered_at else _MAX_TYPING_SECONDS / 2
    waited = evidence.now.since(dispatched) - min(max(typing_seconds, 0), _MAX_TYPING_SECONDS)
    if evidence.facts.ack_at is not None or waited < evidence.binding.capabilities.ack_seconds or state == "unknown":
        return None
    sentence = f"Nothing shows that the agent took the prompt. Look at pane {evidence.binding.pane}."
    stopped = state == "idle" and not evidence.observation.background
    return Escalation.of(
        "unconfirmed_dispatch", sentence, Action("retry", evidence.job_id) if stopped else _look(evidence)
    )


def _long_unknown(evidence: Evidence) -> Escalation | None:
    observation = evidence.observation
    if observation.state not in ("unknown", "blocked") or _in_state_seconds(evidence) < UNKNOWN_PATIENCE_SECONDS:
        return None
    # The user who opened a menu is reading it.
    if observation.dialog and not observation.dialog.asks and _in_state_seconds(evidence) < MENU_PATIENCE_SECONDS:
        return None
    why = observation.detail if observation.state == "unknown" else "A menu is open in the pane."
    sentence = f"The job's state is unknown. {why or 'panewatch does not recognise what the pane shows.'}"
    return Escalation.of("long_unknown", sentence, _look(evidence))


def _idle_and_held(evidence: Evidence, verdict: Verdict) -> Escalation | None:
    if evidence.idle is None or verdict.conditions["fresh_idle"].reason in COMES_BACK:
        return None
    if evidence.facts.ack_at is None or evidence.now.since(evidence.idle.since) < patience_seconds(evidence.timing):
        return None
    lasting = [finding for finding in verdict.holds.values() if finding.reason not in _ENDS_BY_ITSELF]
    if not lasting:
        return None
    if "session_unreadable" in verdict.reasons:  # some agents have no id between a `/new` and the next prompt
        more, action = (evidence.was_approved and _keep_work(evidence)) or ("", Action("retry", evidence.job_id))
        sentence = f"{verdict.conditions['attribution'].sentence} It may have left the job's session. {more}"
        return Escalation.of("attribution_broken", sentence.strip(), action)
    # How the turn ended explains a missing report better than the reverse.
    finding = next((finding for finding in lasting if finding.reason in get_args(TurnHold)), lasting[0])
    if finding.reason == "turn_error" and (steps := _PAST_ERRORS.get(evidence.observation.error_cause)):
        say, retry = Action("say", evidence.job_id, text=_CARRY_ON), Action("retry", evidence.job_id)
        sentence = f"{finding.sentence} {steps.format(say=f'`{say.command}`', retry=f'`{retry.command}`')}"
        return Escalation.of("idle_but_held", sentence, _look(evidence), finding.reason)
    if finding.reason == "check_failed" and (decision := _not_for_the_agent(evidence, finding)):
        return decision
    action = past_hold(evidence, finding)
    sentence = f"The agent is idle, and the job is held. {in_brief(finding)} {caution(evidence, action)}"
    return Escalation.of("idle_but_held", sentence.strip(), action, finding.reason)


def _not_for_the_agent(evidence: Evidence, finding: ConditionResult) -> Escalation | None:
    """A failed check that only a person can deal with."""
    failed = evidence.failed_checks
    if check := next((check for check in failed if check.cause and check.cannot_run), None):
        why = in_brief(replace(finding, sentence=f"{check.require} gave no usable result: {check.output}")).rstrip(".")
        sentence = f"{why}. {_CAUTIONS['recheck']}"
        return Escalation.of("cannot_check", sentence, Action("recheck", evidence.job_id), finding.reason)
    if len(failed) != 1 or failed[0].cause != "tests_changed":
        return None
    names, more = ", ".join(name[:_BRIEF_CHARS] for name in failed[0].failed_tests[:3]), failed[0].failed_tests[3:]
    which = f": {names}{' and more' if more else ''}" if names else ""
    sentence = (
        f"The job changed what its tests expect. As they were at the start, they fail on the new code{which}. "
        "Read the diff and the agent's reason. Accept it if the task called for that, or answer with `panewatch say`."
    )
    action = Action("accept_without", evidence.job_id, without=failed[0].require)
    return Escalation.of("tests_changed", sentence, action, finding.reason)


def caution(evidence: Evidence, action: Action) -> str:
    """What a person should know before they take this advice."""
    if action.name == "say" and (require := _only_failure(evidence)):
        excuse = Action("accept_without", evidence.job_id, without=require)
        return f"If you want the work as it is, run `{excuse.command}`."
    return _CAUTIONS.get(action.name, "")


def _only_failure(evidence: Evidence) -> str | None:
    """The one requirement that is known to fail. A polled one may yet come true by itself."""
    failed = [check.require for check in evidence.failed_checks]
    return failed[0] if len(failed) == 1 and kind_of(failed[0]) not in POLLED else None


def in_brief(finding: ConditionResult) -> str:
    """On one line. A check's output keeps its start, which names it, and its end, where a test says what failed."""
    words = " ".join(finding.sentence.split())
    return words if len(words) <= 3 * _BRIEF_CHARS else f"{words[:_BRIEF_CHARS]} … {words[-2 * _BRIEF_CHARS :]}"


def past_hold(evidence: Evidence, finding: ConditionResult) -> Action:
    """What gets an idle agent's job past this hold."""
    job_id, reason, files = evidence.job_id, finding.reason, evidence.files
    written = not files.draft_is_empty if files.has_draft else files.sha256 is not None and not files.blank
    if reason in _RESEAL and written:
        return Action("seal", work_dir=evidence.binding.work_dir)
    if reason in get_args(TurnHold):
        return Action("say", job_id, text=_CARRY_ON)
    if reason == "background_shell" and any(work.kind == "wakeup" for work in evidence.observation.background):
        return Action("say", job_id, text="Stop what you left running or scheduled, then seal your report again.")
    if reason == "background_shell":
        return Action("say", job_id, text="Stop your background shells, then seal your report again.")
    cannot_run = any(check.cannot_run for check in evidence.checks)
    if reason in ("tree_changing", "tree_unreadable") or (reason == "check_failed" and cannot_run):
        return Action("recheck", job_id)
    # Other failures are the agent's to fix, and one key must not call such work done.
    if reason == "check_failed" and (require := _only_failure(evidence)) and kind_of(require) == "keep":
        return Action("accept_without", job_id, without=require)
    if reason == "git_unfinished":
        return Action("say", job_id, text=f"{finding.sentence} Then seal your report again.")
    if reason in ("check_failed", "no_evidence"):
        return Action("say", job_id, text=f"{in_brief(finding).rstrip('.')}. Fix that, then seal your report again.")
    if reason in _RESEAL or reason in get_args(SealHold):
        text = "Finish the work if any is left. Write your report as the job said, then seal it."
        return Action("say", job_id, text=text)
    return Action("complete", job_id, text="checked by hand")
