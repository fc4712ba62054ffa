"""What a model provider's error means, for agents that pass on only its status and words."""

import re

from policy.sightings import Happening
from watcher.agents.records.reset_times import reset_time

_READ_CHARS = 4000
_UNPAID = re.compile(
    r"(?i)credit balance|insufficient (balance|credit|funds)|credits are depleted|spend\w* (cap|limit)"
)
_QUOTA = re.compile(r"quota|usage[ _]?limit|(hour|daily|weekly|monthly) limit|per[ -]?day", re.I)
_SHORT_WINDOW = re.compile(r"per[ -]?(min|sec)", re.I)
_LOST = re.compile(r"(?i)connect|fetch failed|socket|timed? ?out|terminated|overloaded|stream ended|\bE(CONN|PIPE)")
_PASSING_STATUSES = (408, 429, *range(500, 600))


def api_failure(status: int | None, text: str, at: float, zone: str | None = None) -> Happening:
    """A usage limit, an error that passes by itself, or else one that needs a person. `zone` is the agent's `TZ`."""
    text = text[:_READ_CHARS]
    if status == 402 or _UNPAID.search(text):
        return Happening("error", at)
    if status in (None, 403, 429) and _QUOTA.search(text) and not _SHORT_WINDOW.search(text):
        return Happening("usage_limit", at, resets_at=reset_time(text, at, zone))
    passing = status in _PASSING_STATUSES if status else bool(_LOST.search(text) or _SHORT_WINDOW.search(text))
    return Happening("error", at, passing=passing)
