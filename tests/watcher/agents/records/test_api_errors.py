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
        (429, "You exceeded your current quota, please check your plan and billing details. Requests per minute"),
        (429, "Request too large for this model on tokens per min (TPM)"),
        (None, "Connection error."),
        (None, "read ECONNRESET"),
    ],
)
def test_it_passes(status, text):
    failure = api_failure(status, text, AT)
    assert (failure.kind, failure.passing) == ("error", True)


@pytest.mark.parametrize(
    ("status", "text", "cause"),
    [
        (401, "No.", "sign_in"),
        (400, "API key not valid. Please pass a valid API key.", "sign_in"),
        (None, "The connection's access token has expired", "sign_in"),
        (400, "The prompt is too long for this connection", "context_full"),
        (400, "This model's maximum context length is 128000 tokens.", "context_full"),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8).", "context_full"),
        (402, "Your quota is used up", "billing"),
        (429, "Your project has exceeded its spending cap. See your quota.", "billing"),
        (429, "You exceeded your current quota, please check your plan and billing details.", "billing"),
        (429, '{"error": {"code": "insufficient_quota"}}', "billing"),
        (429, "Insufficient balance or no resource package.", "billing"),
        (None, "Something that no one has seen", None),
    ],
)
def test_it_needs_a_person(status, text, cause):
    failure = api_failure(status, text, AT)
    assert (failure.kind, failure.passing, failure.cause) == ("error", False, cause)


@pytest.mark.parametrize(
    ("text", "resets_at"),
    [
        ("insufficient_quota: it will reset after 2h5m0s.", AT + 7500),
        ("insufficient_quota: Free allocated quota exceeded.", None),
        ("You have exhausted your daily quota on this model.", None),
    ],
)
def test_it_is_a_usage_limit(text, resets_at):
    failure = api_failure(429, text, AT)
    assert (failure.kind, failure.resets_at) == ("usage_limit", resets_at)
