"""The one line that says most about a pane."""

from msgspec.structs import replace

from policy.jobs.record import Escalation
from watcher.registry.state import JobState, PaneRow
from watcher.text import one_line
from watcher.turn_text import turn_summary


def with_note(row: PaneRow, state: JobState | None, recorded_need: Escalation | None = None) -> PaneRow:
    """`state` is the watcher's view of the pane's job. With no watcher, the job's record may hold a need."""
    if row.dialog:
        return replace(row, note=f"{row.dialog.kind} dialog")
    held = _why_held(row, state, recorded_need)
    said = turn_summary(row.turn) if row.turn and row.state == "idle" else row.detail
    parts = [held] if held else ["background work" if row.background else None, said]
    return replace(row, note=one_line("; ".join(filter(None, parts)), 300) or None)


def _why_held(row: PaneRow, state: JobState | None, recorded_need: Escalation | None) -> str | None:
    if need := state.need if state else recorded_need:
        return need.sentence
    if row.job_id is None or row.state != "idle":
        return None
    if state is None:
        return "No watcher has judged the job yet."
    return next((finding.sentence for finding in state.verdict.holds.values()), None)
