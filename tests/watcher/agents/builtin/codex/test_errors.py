import msgspec
import pytest

from watcher.agents.builtin.codex.errors import RateLimits, TurnError, ending

NOW = 1798215229.0  # 01:13:49 in Seoul
LIMIT = TurnError("You’ve hit your usage limit. Upgrade or try again at 3:13 AM.", "usage_limit_exceeded")


@pytest.mark.parametrize(
    ("info", "message", "passing"),
    [
        ("server_overloaded", "", True),
        ("internal_server_error", "", True),
        ({"http_connection_failed": {"http_status_code": 502}}, "", True),
        ({"response_too_many_failed_attempts": {"http_status_code": 429}}, "", True),
        ({"response_stream_disconnected": {"http_status_code": None}}, "", True),
        ("other", "stream disconnected before completion: closed", True),
        ("other", "unexpected status 503 Service Unavailable", True),
        ("other", "unexpected status 403 Forbidden", False),
        ("other", '{"message": "stream disconnected before completion"}', False),
        ({"http_connection_failed": {"http_status_code": 401}}, "", False),
        ("unauthorized", "", False),
        ("context_window_exceeded", "", False),
        ({"something_new": {}}, "", False),
        (["a", "list"], "", False),
    ],
)
def test_an_error_passes_only_if_codex_says_that_the_api_was_at_fault(info, message, passing):
    ended = ending(TurnError(message, info), NOW, None, None)
    assert (ended.kind, ended.passing) == ("error", passing)


def limits(primary, secondary):
    windows = {"primary": primary, "secondary": secondary}
    fields = {name: {"used_percent": used, "resets_at": NOW + ahead} for name, (used, ahead) in windows.items()}
    return msgspec.convert(fields, RateLimits)


@pytest.mark.parametrize(
    ("known", "seconds"),
    [
        (limits((100, 7000), (40, 90000)), 7000),
        (limits((100, 7000), (100, 90000)), 90000),
        (limits((100, -10), (40, 90000)), 7200 - 49),
        (None, 7200 - 49),
    ],
)
def test_the_reset_is_that_of_the_last_spent_window_or_else_the_words_in_codexs_zone(known, seconds):
    ended = ending(LIMIT, NOW, known, "Asia/Seoul")
    assert (ended.kind, ended.resets_at) == ("usage_limit", NOW + seconds)
