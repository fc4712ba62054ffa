"""No silent hold: when waiting cannot help a job, say why, and name the command that can."""

from shlex import quote

from policy.blockers import summary
from policy.evidence import Evidence
from policy.jobs import Need
from policy.sightings import APPROVABLE, Dialog
from policy.verdicts import Finding, Verdict
from policy.vigil import Timing

UNKNOWN_PATIENCE_SECONDS = 30.0
MIN_PATIENCE_SECONDS = 2.0
_MAX_TYPING_SECONDS = 20.0

WATCHERS_OWN_CAUSES = ("unconfirmed_stop", "cannot_commit")
"""These rest on what only the watcher has tried, so another command's fresh look cannot confirm or refute them."""

_ENDS_BY_ITSELF = {"report_settling", "idle_too_short", "check_waiting", "check_running", "no_watcher", "spool_behind"}
_RESEAL = {"report_tmp", "no_manifest", "hash_mismatch", "seal_voided", "manifest_invalid", "manifest_other_report"}


def patience_seconds(timing: Timing) -> float:
    return max(2 * timing.quiet_seconds, MIN_PATIENCE_SECONDS)


def need(evidence: Evidence, verdict: Verdict, commits: bool) -> Need | None:
    if verdict.approved:
        sentence = "The gate approves, and the watcher is in shadow mode."
        return None if commits else Need("awaits_accept", sentence, f"panewatch accept {evidence.job_id}")
    return (
        _lost_agent(evidence, verdict)
        or _blocked(evidence)
        or _unconfirmed_dispatch(evidence)
        or _long_unknown(evidence)
        or _idle_and_held(evidence, verdict)
    )


def unconfirmed_stop(job_id: str, why: str) -> Need:
    sentence = f"The deadline has passed, but the attempt is not confirmed stopped: {why}."
    return Need("unconfirmed_stop", sentence, f"panewatch cancel {job_id}")


def cannot_commit(job_id: str, why: str) -> Need:
    return Need("cannot_commit", f"The gate approves, but the watcher {why}", f"panewatch accept {job_id}")


def dialog_waits(pane: str, dialog: Dialog) -> Need:
    command = f"approve {pane}" if dialog.kind in APPROVABLE else f"answer {pane} OPTION"
    return Need("blocked", f"A dialog waits ({summary(dialog)}).", f"panewatch {command} --dialog {dialog.id}")


def overrun(evidence: Evidence, verdict: Verdict) -> Need | None:
    """Past its deadline, a sealed attempt is neither interrupted nor timed out, so nothing else bounds its work."""
    finding = verdict.conditions["fresh_idle"]
    if finding.reason not in ("working", "compacting", "background_subagent") or "attribution" in verdict.holds:
        return None
    sentence = f"The deadline has passed. The report was sealed once, so no key is sent. {finding.sentence}"
    return Need("unconfirmed_stop", sentence, f"panewatch jump {evidence.binding.pane}")


def _in_state_seconds(evidence: Evidence) -> float:
    return evidence.now.since(evidence.vigil.state_since) if evidence.vigil else 0.0


def _lost_agent(evidence: Evidence, verdict: Verdict) -> Need | None:
    finding = verdict.conditions["attribution"]
    # Sealing again mends a foreign manifest, and a working agent may yet do so.
    if finding.result != "fail" or finding.reason == "other_attempt":
        return None
    retry = f"panewatch retry {evidence.job_id}"
    if evidence.sighting.reason == "pane_gone":
        return Need("agent_exited", finding.sentence, f"{retry} --pane PANE")
    if finding.reason == "agent_exited":
        return Need("agent_exited", f"{finding.sentence} Start it again in {evidence.binding.pane} first.", retry)
    return Need("attribution_broken", finding.sentence, retry)


def _blocked(evidence: Evidence) -> Need | None:
    pane, dialog, traits = evidence.binding.pane, evidence.sighting.dialog, evidence.binding.traits
    if dialog and dialog.kind != "picker" and evidence.unresolved:
        return dialog_waits(pane, dialog)
    if not evidence.unresolved:
        return None
    # An agent may record the decision only when the command has run, and then late.
    record_may_come = evidence.sighting.state == "working" or _in_state_seconds(evidence) < traits.decision_lag_seconds
    if traits.records_decisions and record_may_come:
        return None
    sentence = f"Nothing shows that this dialog was answered ({summary(evidence.unresolved[-1].dialog)})."
    return Need("blocked", sentence, f"panewatch approve {pane} --already-answered")


def _unconfirmed_dispatch(evidence: Evidence) -> Need | None:
    dispatched = evidence.binding.dispatched
    # Only the short time spent typing is read from the wall clock, which can step.
    entered_at = evidence.facts.entered_at
    typing_seconds = entered_at - dispatched.wall if entered_at else _MAX_TYPING_SECONDS / 2
    waited = evidence.now.since(dispatched) - min(max(typing_seconds, 0), _MAX_TYPING_SECONDS)
    if evidence.facts.ack_at is not None or waited < evidence.binding.traits.ack_seconds:
        return None
    if evidence.sighting.state == "unknown":
        return None
    sentence = f"Nothing shows that the agent took the prompt. Look at pane {evidence.binding.pane}."
    return Need("unconfirmed_dispatch", sentence, f"panewatch retry {evidence.job_id}")


def _long_unknown(evidence: Evidence) -> Need | None:
    sighting = evidence.sighting
    if sighting.state not in ("unknown", "blocked") or _in_state_seconds(evidence) < UNKNOWN_PATIENCE_SECONDS:
        return None
    why = sighting.detail if sighting.state == "unknown" else "A menu is open in the pane."
    sentence = f"The job's state cannot be told. {why or 'No rule knows what the pane shows.'}"
    return Need("long_unknown", sentence, f"panewatch jump {evidence.binding.pane}")


def _idle_and_held(evidence: Evidence, verdict: Verdict) -> Need | None:
    vigil = evidence.vigil
    if vigil is None or vigil.idle is None or "background_subagent" in verdict.reasons:
        return None
    if evidence.facts.ack_at is None or evidence.now.since(vigil.idle.since) < patience_seconds(evidence.timing):
        return None
    lasting = [finding for finding in verdict.holds.values() if finding.reason not in _ENDS_BY_ITSELF]
    if not lasting:
        return None
    if "session_unreadable" in verdict.reasons:  # some agents have no id between a `/new` and the next prompt
        sentence = f"{verdict.conditions['attribution'].sentence} It may have left the job's session."
        return Need("attribution_broken", sentence, f"panewatch retry {evidence.job_id}")
    # How the turn ended explains a missing report better than the reverse.
    finding = next((finding for finding in lasting if finding.reason.startswith("turn_")), lasting[0])
    caution = " Read it, and seal it only if it is whole." if finding.reason in _RESEAL else ""
    sentence = f"The agent is idle, and the job is held. {finding.sentence}{caution}"
    return Need("idle_but_held", sentence, _mend(evidence, finding))


def _mend(evidence: Evidence, finding: Finding) -> str:
    """The command that gets an idle agent's job past this hold."""
    job, reason = evidence.job_id, finding.reason
    if reason in _RESEAL or reason == "other_attempt":
        return f"panewatch report finalize {quote(evidence.binding.work_dir)}"
    if reason.startswith("turn_"):
        return f"panewatch say {job} 'Please carry on, then seal your report.'"
    if reason == "background_shell":
        return f"panewatch say {job} 'Stop your background shells, then seal your report again.'"
    if reason in ("check_failed", "no_evidence"):
        return f"panewatch say {job} {quote(f'{finding.sentence[:200]} Mend that, then seal your report again.')}"
    if reason.startswith(("report_", "manifest_")):
        return f"panewatch say {job} 'Write your report as the job said, then seal it.'"
    return f"panewatch complete {job} --reason 'checked by hand'"
