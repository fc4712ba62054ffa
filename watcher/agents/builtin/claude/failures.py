"""What an API error in Claude Code's transcript means: a usage limit, a passing error, or one that needs a person."""

import re

from msgspec import Struct

from policy.panes.observations import AgentEvent, ErrorCause
from watcher.agents.records.api_errors import error_cause
from watcher.agents.records.reset_times import reset_time

_PASSING = ("server_error", "overloaded")
_CAUSES: dict[str | None, ErrorCause] = {"billing_error": "billing", "authentication_failed": "sign_in"}
_LOST = re.compile(r"connection|unable to connect|timed out|stream", re.IGNORECASE)
_QUOTA = re.compile(r"usage[ _]limit|quota|(hour|daily|weekly|session) limit|(hit|reached) your", re.IGNORECASE)
_UNPAID = re.compile(r"credits? (balance|required)|credits_required|usage credits|spend(ing)?[ _](limit|cap)", re.I)


class _Quota(Struct, rename="camel"):
    resets_at: float | None = None


class Failure(Struct, rename="camel", kw_only=True):
    """The fields that an error's row has beside its message."""

    error: str | None = None
    api_error: str | None = None
    api_error_type: str | None = None
    api_error_status: int | None = None
    api_error_is_transient: bool | None = None
    quota_limits: _Quota | None = None

    def agent_event(self, text: str, at: float, zone: str | None) -> AgentEvent:
        """`zone` is Claude's `TZ`."""
        if self.api_error_is_transient or self.error in _PASSING:
            return AgentEvent("error", at, passing=True)
        if self.error != "rate_limit":
            cause = _CAUSES.get(self.error) or error_cause(self.api_error_status, text)
            lost = self.error in (None, "unknown") and not self.api_error_status and _LOST.search(text)
            return AgentEvent("error", at, passing=bool(lost) and not cause, cause=cause)
        resets_at = (self.quota_limits and self.quota_limits.resets_at) or reset_time(text, at, zone)
        words = f"{self.api_error} {self.api_error_type} {text}"
        if (_UNPAID.search(words) or error_cause(None, words) == "billing") and not resets_at:
            return AgentEvent("error", at, cause="billing")
        # With an API key, a 429 that names no quota is the limit per minute.
        if self.quota_limits or _QUOTA.search(words) or not text.startswith("API Error"):
            return AgentEvent("usage_limit", at, resets_at=resets_at)
        return AgentEvent("error", at, passing=True)
