"""What the error that ended a Codex turn asks for: waiting for a reset, trying again, or a person."""

import re

from msgspec import Struct

from policy.panes.observations import AgentEvent, ErrorCause
from watcher.agents.records.api_errors import error_cause
from watcher.agents.records.reset_times import reset_time

_PASSING = ("rate_limit_exceeded", "server_overloaded", "internal_server_error")
_CAUSES: dict[str, ErrorCause] = {
    "spend_limit_exceeded": "billing",
    "unauthorized": "sign_in",
    "context_window_exceeded": "context_full",
}
_OF_THE_TRANSPORT = (
    "http_connection_failed",
    "response_stream_connection_failed",
    "response_stream_disconnected",
    "response_too_many_failed_attempts",
)
# Codex files these under `other`, so only its own first words tell them.
_IN_WORDS = re.compile(r"stream disconnected before completion|unexpected status (?P<status>\d{3})")


class TurnError(Struct):
    message: str = ""
    codex_error_info: object = None
    """A name, or a name with details."""


class _Window(Struct):
    used_percent: float = 0
    resets_at: float | None = None


class RateLimits(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None


def ending(error: TurnError, at: float, limits: RateLimits | None, zone: str | None) -> AgentEvent:
    info = str(error.codex_error_info)
    cause = next((cause for name, cause in _CAUSES.items() if name in info), None) or error_cause(None, error.message)
    # Codex files an account with no money under this name too, and no waiting lifts that.
    if info == "usage_limit_exceeded" and ((resets_at := _reset(limits, at)) or not cause):
        return AgentEvent("usage_limit", at, resets_at=resets_at or reset_time(error.message, at, zone))
    return AgentEvent("error", at, passing=not cause and _passes(error), cause=cause)


def _reset(limits: RateLimits | None, at: float) -> float | None:
    """Work can go on only once every spent window has been reset."""
    windows = filter(None, (limits.primary, limits.secondary) if limits else ())
    resets = (window.resets_at for window in windows if window.used_percent >= 100 and window.resets_at)
    return max((reset for reset in resets if reset > at), default=None)


def _passes(error: TurnError) -> bool:
    info = error.codex_error_info
    if isinstance(info, dict):
        causes = (info[name] for name in _OF_THE_TRANSPORT if isinstance(info.get(name), dict))
        return any(_status_passes(cause.get("http_status_code")) for cause in causes)
    if info in (None, "other") and (words := _IN_WORDS.match(error.message)):
        return _status_passes(words["status"] and int(words["status"]))
    return info in _PASSING


def _status_passes(status: object) -> bool:
    """With no status, the connection was lost."""
    return status in (None, 408, 429) or (isinstance(status, int) and status >= 500)
