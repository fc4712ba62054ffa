"""What a model provider's error means, from its status and its words."""

import re

from policy.panes.observations import AgentEvent, ErrorCause
from watcher.agents.records.reset_times import reset_time

_READ_CHARS = 4000
_UNPAID = re.compile(
    r"(?i)credit[ _]balance|insufficient[ _](balance|credit|funds)|credits are depleted|spend\w*[ _](cap|limit)"
    r"|(out of|more|no|enough) credits|credits?[ _]required|payment required|upgrade to plus|usage_not_included"
    r"|billing[ _](error|hard[ _]limit|not[ _]active|is not (active|enabled))|budget (has been )?exceeded"
)
_SPENT_ACCOUNT = re.compile(r"(?i)insufficient_quota|check your plan and billing")
"""OpenAI's words for an account with no money. Others use them for a quota, and then say more about it."""
_RENEWS = re.compile(r"(?i)per[ -]?(min|sec|day)|daily|hourly|weekly|free\b|rate-limits|resource_exhausted")
_SIGNED_OUT = re.compile(
    r"(?i)authentication[ _]?(error|failed)|unauthori[sz]ed|unauthenticated|/login\b|(log|sign)(ging)? ?in again"
    r"|not (logged|signed) in|(invalid|incorrect|missing)[ _](x-)?api[ _-]key"
    r"|api[ _]key (is )?(not valid|invalid|expired)"
    r"|(access|oauth|refresh) token.{0,30}(expired|revoked|refreshed)|invalid_grant"
)
_CONTEXT_FULL = re.compile(
    r"(?i)(prompt|input|conversation) (is )?too long|context[ _]?(window|length|limit|size)|request[ _]too[ _]large"
    r"|exceeds the maximum number of tokens|(hit a|exceeded model) token limit|range of input length"
)
_QUOTA = re.compile(r"quota|usage[ _]?limit|(hour|daily|weekly|monthly) limit|per[ -]?day", re.I)
_SHORT_WINDOW = re.compile(r"per[ -]?(min|sec)", re.I)
_LOST = re.compile(r"(?i)connect|fetch failed|socket|timed? ?out|terminated|overloaded|stream ended|\bE(CONN|PIPE)")
_PASSING_STATUSES = (408, 429, *range(500, 600))


def api_failure(status: int | None, text: str, at: float, zone: str | None = None) -> AgentEvent:
    """A usage limit, an error that passes by itself, or else one that needs a person. `zone` is the agent's `TZ`."""
    text = text[:_READ_CHARS]
    if cause := error_cause(status, text):
        return AgentEvent("error", at, cause=cause)
    if status in (None, 403, 429) and _QUOTA.search(text) and not _SHORT_WINDOW.search(text):
        return AgentEvent("usage_limit", at, resets_at=reset_time(text, at, zone))
    passing = status in _PASSING_STATUSES if status else bool(_LOST.search(text) or _SHORT_WINDOW.search(text))
    return AgentEvent("error", at, passing=passing)


def error_cause(status: int | None, text: str) -> ErrorCause | None:
    """None unless it is one of the errors that neither waiting nor another try gets past."""
    words = " ".join(text[:_READ_CHARS].split())
    unpaid = _UNPAID.search(words) or (_SPENT_ACCOUNT.search(words) and not _RENEWS.search(words))
    # A limit that lifts by itself may offer credit as a quicker way.
    if status == 402 or (unpaid and "or try again" not in words and reset_time(words, 0, "UTC") is None):
        return "billing"
    if status == 401 or _SIGNED_OUT.search(words):
        return "sign_in"
    if status == 413 or (_CONTEXT_FULL.search(words) and not _SHORT_WINDOW.search(words)):
        return "context_full"
    return None
