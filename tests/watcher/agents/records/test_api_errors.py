"""Telling a usage limit from an error that passes, and from one that needs a person."""

import pytest

from watcher.agents.records.api_errors import api_failure

AT = 1_800_000_000.0


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (500, "Internal error"),
        (529, "Overloaded"),
        (429, "Rate limit reached. Please try again in 20s."),
        (429, "Quota exceeded for metric: requests per minute"),
        (None, "Connection error."),
        (None, "read ECONNRESET"),
    ],
)
def test_it_passes(status, text):
    failure = api_failure(status, text, AT)
    assert (failure.kind, failure.passing) == ("error", True)


@pytest.mark.parametrize(
    ("status", "text"),
    [
        (401, "Incorrect API key provided"),
        (400, "The prompt is too long for this connection"),
        (402, "Your quota is used up"),
        (429, "Your project has exceeded its spending cap. See your quota."),
        (None, "Something that no one has seen"),
    ],
)
def test_it_needs_a_person(status, text):
    failure = api_failure(status, text, AT)
    assert (failure.kind, failure.passing) == ("error", False)


@pytest.mark.parametrize(
    ("text", "resets_at"),
    [("Your quota will reset after 2h5m0s.", AT + 7500), ("You have exhausted your daily quota on this model.", None)],
)
def test_it_is_a_usage_limit(text, resets_at):
    failure = api_failure(429, text, AT)
    assert (failure.kind, failure.resets_at) == ("usage_limit", resets_at)
