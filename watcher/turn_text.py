"""A last turn in a few words, for every front end."""

import time

from policy.panes.last_turn import LastTurn
from watcher.text import printable

LAST_WORDS_CHARS = 1000
"""In a row. `result PANE` has more."""
_SETBACKS = {
    "error": "stopped on an error",
    "usage_limit": "usage limit",
    "interrupted": "interrupted",
    "denied": "stopped after a denial",
}
_CHECKS = {"running": "checking", "passed": "checks passed", "failed": "check failed"}
_WORDS_CHARS = 160


def turn_facts(turn: LastTurn) -> list[str]:
    """Our own words alone."""
    facts = [_SETBACKS[turn.setback]] if turn.setback else []
    if turn.resets_at:
        facts.append(f"resets {reset_time(turn.resets_at)}")
    return [*facts, _CHECKS[turn.check]] if turn.check else facts


def turn_summary(turn: LastTurn) -> str:
    words = closing_words(turn.last_words, _WORDS_CHARS) if turn.last_words else None
    return ": ".join(filter(None, (", ".join(turn_facts(turn)), words)))


def shortened_words(said: str | None) -> str | None:
    words = (said or "").strip().replace("\r\n", "\n")
    return printable(words if len(words) <= LAST_WORDS_CHARS else f"…{words[1 - LAST_WORDS_CHARS :]}") or None


def is_shortened(words: str) -> bool:
    return len(words) == LAST_WORDS_CHARS and words.startswith("…")


def closing_words(text: str, limit: int) -> str:
    """On one line. A question comes last, so it is the start that is cut."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    end = line[1 - limit :]
    return f"…{end.partition(' ')[2] if ' ' in end[:20] else end}"


def reset_time(wall: float) -> str:
    try:
        return time.strftime("at %H:%M on %d %b", time.localtime(wall))
    except (OverflowError, OSError, ValueError):  # it may come from another host
        return "at an unknown time"
