"""Errors as Codex records them."""

import pytest

from watcher.agents.builtin.codex.errors import TurnError, ending

REFUSED = {"http_connection_failed": {"http_status_code": 401}}


@pytest.mark.parametrize(
    ("message", "info", "kind", "cause"),
    [
        ("Quota exceeded. Check your plan and billing details.", "usage_limit_exceeded", "error", "billing"),
        ("To use Codex with your ChatGPT plan, upgrade to Plus: https://", "usage_limit_exceeded", "error", "billing"),
        ("Your workspace is out of credits. Add credits to continue.", "usage_limit_exceeded", "error", "billing"),
        ("Codex ran out of room.", "context_window_exceeded", "error", "context_full"),
        ("unexpected status 401 Unauthorized: no", REFUSED, "error", "sign_in"),
        ("Usage limit. Purchase more credits or try again at 3:20 PM.", "usage_limit_exceeded", "usage_limit", None),
        ("Usage limit. Upgrade to Plus, or try again later.", "usage_limit_exceeded", "usage_limit", None),
    ],
)
def test_only_a_limit_that_lifts_by_itself_is_a_usage_limit(message, info, kind, cause):
    ended = ending(TurnError(message, info), 1_800_000_000, None, "UTC")
    assert (ended.kind, ended.cause, ended.passing) == (kind, cause, False)
