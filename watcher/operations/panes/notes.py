"""The one line that says most about a pane."""

import time

from msgspec.structs import replace

from policy.jobs import Need
from policy.last_turn import LastTurn
from watcher.registry.state import JobState, PaneRow
from watcher.text import one_line

_SETBACKS = {
    "error": "stopped on an error",
    "usage_limit": "usage limit",
    "interrupted": "interrupted",
    "denied": "stopped after a denial",
}
_CHECKS = {"running": "checking", "passed": "checks passed", "failed": "check failed"}
_WORDS_CHARS = 160


def with_note(row: PaneRow, state: JobState | None, recorded_need: Need | None = None) -> PaneRow:
    """`state` is the watcher's view of the pane's job. With no watcher, the job's record may hold a need."""
    if row.dialog:
        return replace(row, note=row.dialog.kind)
    held = _why_held(row, state, recorded_need)
    said = turn_summary(row.turn) if row.turn and row.state == "idle" else row.detail
    parts = [held] if held else ["background work" if row.background else None, said]
    return replace(row, note=one_line("; ".join(filter(None, parts)), 300) or None)


def turn_facts(turn: LastTurn) -> list[str]:
    """Our own words alone."""
    facts = [_SETBACKS[turn.setback]] if turn.setback else []
    if turn.resets_at:
        facts.append(f"resets {reset_time(turn.resets_at)}")
    return [*facts, _CHECKS[turn.check]] if turn.check else facts


def turn_summary(turn: LastTurn) -> str:
    words = closing_words(turn.last_words, _WORDS_CHARS) if turn.last_words else None
    return ": ".join(filter(None, (", ".join(turn_facts(turn)), words)))


def closing_words(text: str, limit: int) -> str:
    """On one line. A question comes last, so it is the start that is cut."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    end = line[1 - limit :]
    return f"…{end.partition(' ')[2] if ' ' in end[:20] else end}"


def reset_time(wall: float) -> str:
    return time.strftime("at %H:%M on %d %b", time.localtime(wall))


def _why_held(row: PaneRow, state: JobState | None, recorded_need: Need | None) -> str | None:
    if need := state.need if state else recorded_need:
        return need.sentence
    if row.job_id is None or row.state != "idle":
        return None
    if state is None:
        return "No watcher has judged the job yet."
    return next((finding.sentence for finding in state.verdict.holds.values()), None)
