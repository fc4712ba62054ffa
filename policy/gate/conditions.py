"""The six conditions. Each is always evaluated, and only six passes approve."""

from collections.abc import Callable, Mapping
from typing import cast

from policy.gate.evidence import Evidence, own_background
from policy.gate.watch_state import MAX_GAP_SECONDS, UNREADABLE, CheckStatus
from policy.jobs import blockers, reports
from policy.jobs.verdicts import ConditionName, ConditionResult, Verdict, failed, passed, unknown
from policy.panes.identity import replaced_part, same_session
from policy.panes.observations import Background, ErrorCause, TurnFailure
from policy.reasons import TurnHold, Unseen
from policy.requirements import POLLED, kind_of, to_verify

Condition = Callable[[Evidence], ConditionResult]
Gate = Callable[[Evidence], Verdict]
MAX_WAKEUP_SECONDS = 24 * 3600.0

_REPLACED = {
    "server": failed("server_replaced", "The multiplexer was restarted, so this is another pane with the same id."),
    "shell": failed("shell_replaced", "The pane was respawned since the dispatch."),
    "agent": failed("agent_replaced", "The agent was restarted: this process never had the job."),
}
_BAD_ENDINGS: Mapping[TurnFailure, TurnHold] = {
    "error": "turn_error",
    "usage_limit": "turn_usage_limit",
    "interrupted": "turn_interrupted",
    "denied": "turn_denied",
}
_HANDOVERS = {
    "background": "The conversation moved to the background, and goes on there as another session.",
    "plan": "Its plan was accepted with a cleared context, so the work goes on in another session.",
}
_SETBACKS = {
    "error": "an error",
    "usage_limit": "a usage limit",
    "interrupted": "an interrupt",
    "denied": "a denial",
    "new_prompt": "a new prompt",
}
_ERRORS: Mapping[ErrorCause | None, str] = {
    "billing": "a billing error: the agent's account is out of credit, or its plan does not cover this",
    "sign_in": "a sign-in error: the agent's login or API key has expired, or was refused",
    "context_full": "an error: the agent's context is full",
}


def attribution(evidence: Evidence) -> ConditionResult:
    observation, manifest = evidence.observation, evidence.files.manifest
    if observation.state == "exited":
        return failed("agent_exited", observation.detail or "The agent has exited.")
    if observation.generation is None:
        return unknown(cast(Unseen, observation.reason), observation.detail or "The pane cannot be observed.")
    if part := replaced_part(evidence.binding.generation, observation.generation):
        return _REPLACED[part]
    if evidence.latest_nonces and evidence.binding.nonce not in evidence.latest_nonces:
        return failed("other_job", "The agent has since taken another job's prompt.")
    if manifest and not reports.names_attempt(manifest, evidence.job_id, evidence.attempt_id):
        return failed("other_attempt", "The report in the folder was sealed for another job or attempt.")
    return _session(evidence)


def _session(evidence: Evidence) -> ConditionResult:
    bound, observed = evidence.session, evidence.observation.session
    if bound.id is None and bound.awaits_prompt:
        return unknown("session_pending", "The agent has not named its session yet.")
    if bound.id is None:
        return unknown("no_session", "The agent had no session id at dispatch; start it with `panewatch run`.")
    same = same_session(bound, observed) if observed else None
    if same is None:
        why = f" ({observed.reason})" if observed and observed.reason else ""
        return unknown("session_unreadable", f"The agent's session id cannot be read now{why}.")
    if not same:
        if (handover := evidence.observation.handover) and handover.from_session == bound.id:
            return failed("session_changed", _HANDOVERS[handover.how])
        return failed("session_changed", "The agent is in another session now (/clear, /new or a resume).")
    return passed("attributed", "The same process and session that took the job are in the pane.")


def execution_anchor(evidence: Evidence) -> ConditionResult:
    if evidence.facts.ack_at is None:
        return failed("no_anchor", "Nothing shows that the agent took the prompt, so being idle proves nothing.")
    if evidence.facts.anchor_at is None:
        return failed("no_anchor_after_ack", "The agent took the prompt, but has not been seen to work on it.")
    return passed("anchored", "The agent took the prompt and worked on it.")


def report_finalized(evidence: Evidence) -> ConditionResult:
    if finding := reports.why_not_sealed(evidence.files, evidence.job_id, evidence.attempt_id):
        return finding
    void = evidence.facts.void
    if void and void.seal == evidence.files.seal:
        return failed("seal_voided", f"The seal was followed by {_SETBACKS[void.cause]}, so it no longer counts.")
    return reports.stability(evidence.unchanged_seconds, evidence.timing.quiet_seconds)


def fresh_idle(evidence: Evidence) -> ConditionResult:
    observation, watch_state = evidence.observation, evidence.watch_state
    if observation.state == "unknown":
        return unknown("state_unknown", observation.detail or "panewatch does not recognise what the pane shows.")
    if observation.compacting:
        return failed("compacting", "The agent is compacting its context.")
    if observation.state == "working" and observation.resets_at is not None and observation.detail:
        return failed("working", observation.detail)
    if observation.state == "working" and watch_state is None:
        return failed("no_watcher", "The agent is working, and no watcher is running.")
    if observation.state != "idle":
        verb = "has" if observation.state == "exited" else "is"
        return failed(observation.state, f"The agent {verb} {observation.state}.")
    if observation.setback:
        ending = _ERRORS.get(observation.error_cause) or _SETBACKS[observation.setback]
        return failed(_BAD_ENDINGS[observation.setback], f"The turn ended in {ending}.")
    if finding := _background(evidence):
        return finding
    if watch_state is None:
        return unknown("no_watcher", "The agent is idle, but no watcher is running.")
    if not watch_state.is_idle_now(evidence.timing) or evidence.now.since(watch_state.last) > MAX_GAP_SECONDS:
        return failed("idle_too_short", f"The agent must stay idle for {evidence.timing.idle_seconds:g} s.")
    return passed("idle", "The agent is idle, and has stayed so.")


def _background(evidence: Evidence) -> ConditionResult | None:
    alive = own_background(evidence.binding, evidence.observation, evidence.now)
    if wakeup := next((work for work in alive if _is_awaited_wakeup(work, evidence)), None):
        minutes = round((wakeup.due_at - evidence.now.wall) / 60) if wakeup.due_at else 0
        when = f" in about {minutes} min" if minutes > 0 else ""
        return failed("wakeup_pending", f"The agent has set {wakeup.name}, and goes on by itself{when}.")
    if alive and not evidence.allow_background:
        work = min(alive, key=lambda work: work.kind != "subagent")
        if work.kind == "subagent":
            return failed("background_subagent", f"A background sub-agent is still running: {work.name}")
        if work.kind == "wakeup":
            return failed("background_shell", f"The agent has not cancelled {work.name}, which would wake it again.")
        return failed("background_shell", f"A background shell is still running: {work.name}")
    return None


def _is_awaited_wakeup(work: Background, evidence: Evidence) -> bool:
    """One that repeats has no end to wait for, so it counts only until the agent says that it is done."""
    wall = evidence.now.wall
    if work.kind != "wakeup" or max(work.due_at or 0, wall) - (work.started_at or wall) > MAX_WAKEUP_SECONDS:
        return False
    return not evidence.seal_stands or not (work.repeats or evidence.allow_background)


def no_blocker(evidence: Evidence) -> ConditionResult:
    observation = evidence.observation
    if observation.dialog:
        return failed("dialog_open", f"A dialog is open ({blockers.summary(observation.dialog)}).")
    if evidence.unresolved:
        dialog = blockers.summary(evidence.unresolved[-1].dialog)
        return failed("blocker_unresolved", f"Nothing shows that this dialog was answered ({dialog}).")
    if observation.state == "blocked":
        return failed("dialog_open", "The agent says that it waits for an answer, in a dialog that is not on screen.")
    if observation.state == "unknown":
        return unknown("state_unknown", "panewatch cannot tell whether a dialog is open.")
    return passed("clear", "No dialog is open or unanswered.")


def side_effects(evidence: Evidence) -> ConditionResult:
    required, checks = to_verify(evidence.require), evidence.checks
    if unfinished := [check for check in checks if check.state == "unfinished"]:
        return failed("git_unfinished", unfinished[0].output)
    if not required:
        return passed("none_required", "The job has no requirement to check.")
    manifest = evidence.files.manifest
    claimed = {claim.require for claim in manifest.side_effects} if manifest else set()
    if missing := [require for require in required if require not in claimed and kind_of(require) in POLLED]:
        return failed("no_evidence", f"The agent has not sealed a report with evidence for {missing[0]}.")
    if evidence.watch_state is None:
        return unknown("no_watcher", "No watcher is running the checks.")
    if finding := next(filter(None, map(_failure, checks)), None):
        return finding
    if not set(required) <= {check.require for check in checks}:
        return unknown("check_waiting", "The checks start once the report is sealed and the agent is idle.")
    if running := [check for check in checks if check.state not in ("passed", "excused")]:
        return unknown("check_running", f"{running[0].require} is being checked. {running[0].output}".strip())
    verified = ", ".join(check.require for check in checks if check.state == "passed")
    said = (verified and f"Verified: {verified}.", *(check.output for check in checks))
    return passed("verified", " ".join(filter(None, said)))


def _failure(check: CheckStatus) -> ConditionResult | None:
    match check.state:
        case "failed":
            return failed("check_failed", f"{check.require} failed: {check.output}")
        case "unsettled":
            return unknown("tree_changing", f"Files changed during three runs of the checks in a row: {check.output}.")
        case state if state == UNREADABLE:
            return unknown("tree_unreadable", f"The checks cannot run: {check.output}")
    return None


CONDITIONS: Mapping[ConditionName, Condition] = {
    "attribution": attribution,
    "execution_anchor": execution_anchor,
    "report_finalized": report_finalized,
    "fresh_idle": fresh_idle,
    "no_blocker": no_blocker,
    "side_effects": side_effects,
}


def judge(evidence: Evidence, conditions: Mapping[ConditionName, Condition] = CONDITIONS) -> Verdict:
    """Approve only when every condition passes; unknown counts as a failure."""
    return Verdict({name: _evaluate(condition, evidence) for name, condition in conditions.items()})


def _evaluate(condition: Condition, evidence: Evidence) -> ConditionResult:
    try:
        return condition(evidence)
    except Exception as error:  # noqa: BLE001 - the gate fails closed on its own faults too
        return unknown("internal_error", f"This condition could not be evaluated: {error!r}")
