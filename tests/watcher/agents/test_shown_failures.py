"""Errors and limits that only the screen tells of: recorded screens, with the error's words exchanged."""

from datetime import UTC, datetime

import pytest

from fixtures.screens import PROFILES, Shot
from policy.panes.observations import AgentEvent
from watcher.agents.combine import combine
from watcher.agents.records.reader import RecordState
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Reading, Screen
from watcher.agents.shown_limit import ShownLimit

RECORDED = {
    "aider": "litellm.BadRequestError: OpenAIException - mock error 400",
    "claude": "API Error: 400 scripted HTTP 400",
    "codex": '{"type": "error", "error": {"type": "invalid_request_error", "message": "scripted HTTP 400"}}',
    "gemini": '[API Error: {"error":{"code":400,"message":"mock error 400"}}]',
    "opencode": "mock error 400",
    "qwen": "[API Error: 400 mock error 400]",
}
PASSING = {
    "aider": "litellm.InternalServerError: OpenAIException - broken",
    "claude": "API Error: 529 Overloaded",
    "codex": "We’re currently experiencing high demand, which may cause temporary errors.",
    "gemini": '[API Error: {"error":{"code":503,"message":"broken"}}]',
    "qwen": "[API Error: 500 broken]",
}
LIMITS = {
    "aider": "litellm.RateLimitError: Your quota is exhausted. It will reset after\n2h5m0s.",
    "claude": "You've hit your limit · resets in\n  2h 5m",
    "codex": "You’ve hit your usage limit. Try again in 2 hours\n5 minutes.",
    "gemini": "[API Error: Your quota will reset after 2h5m0s.]",
    "opencode": "Your quota is exhausted. It will reset after 2h\n  ┃  5m",
    "qwen": "[API Error: 429 Your quota will reset after 2h5m0s.]",
}
AFTERWORDS = {"gemini": "  details.", "opencode": "▣  Build · Mock Model"}
LATER_TURN = {
    "aider": "\n────────────\ndiff> go on\n\nDone.\n\nTokens: 3.1k sent, 6 received.",
    "claude": "\n\n❯ go on\n\n● Done.\n\n✻ Worked for 1s",
    "codex": "\n\n› go on\n\n• Done.\n\n  Worked for 1s",
    "gemini": "\n > go on\n\n✦ Done.",
    "opencode": "\n\n  ┃\n  ┃  go on\n  ┃\n\n     Done.\n\n     ▣  Build · Mock Model · 1.0s",
    "qwen": "\n\n  > go on\n\n  ◆︎ Done.\n",
}
NOW = datetime(2026, 3, 2, 9, 0, tzinfo=UTC).timestamp()


def reading_of(agent, words, later=""):
    screen = Shot(agent, "idle__api_error_400__120x40").screen(".txt")
    assert RECORDED[agent] in screen.text
    turn, end, rest = screen.text.replace(RECORDED[agent], words).rpartition(AFTERWORDS.get(agent, words))
    return classify(PROFILES[agent], Screen(turn + end + later + rest, screen.title))


def observation_of(reading, history=None):
    reset = ShownLimit().resets_at(reading, NOW, "UTC")
    return combine(reading, RecordState(history=history), None, None, frozenset(), reset)


@pytest.mark.parametrize("agent", PASSING)
def test_an_error_passes_only_if_its_words_say_so(agent):
    def ending(words):
        observation = observation_of(reading_of(agent, words))
        return observation.setback, observation.passing

    assert ending(PASSING[agent]) == ("error", True)
    assert ending(RECORDED[agent]) == ("error", False)
    assert ending(f"{PASSING[agent]} Your credit balance is too low.") == ("error", False)


@pytest.mark.parametrize("agent", PASSING)
def test_an_error_that_needs_a_person_comes_with_its_cause(agent):
    def cause(words):
        return observation_of(reading_of(agent, f"{RECORDED[agent]} {words}")).error_cause

    assert [cause(words) for words in ("", "No credits.", "Invalid API key.", "Prompt is too long.")] == [
        None,
        "billing",
        "sign_in",
        "context_full",
    ]


def test_an_account_with_no_money_is_no_usage_limit():
    observation = observation_of(reading_of("codex", "Quota exceeded. Check your plan and billing details."))
    assert (observation.setback, observation.error_cause) == ("error", "billing")


def test_only_the_last_of_aiders_tries_counts():
    assert not reading_of("aider", f"{PASSING['aider']}\nRetrying in 0.2 seconds...\n{RECORDED['aider']}").passing


@pytest.mark.parametrize("agent", LIMITS)
def test_a_limit_comes_with_its_reset(agent):
    observation = observation_of(reading_of(agent, LIMITS[agent]))
    assert (observation.setback, observation.passing, observation.resets_at) == ("usage_limit", False, NOW + 7500)


@pytest.mark.parametrize(("agent", "words"), [*LIMITS.items(), *PASSING.items()])
def test_old_words_above_a_later_turn_start_nothing(agent, words):
    observation = observation_of(reading_of(agent, words, LATER_TURN[agent]))
    assert (observation.state, observation.setback) == ("idle", None)
    assert (observation.passing, observation.resets_at) == (False, None)


@pytest.mark.parametrize("recorded_end", ["error", "finished", "interrupted"])
@pytest.mark.parametrize("words", [PASSING["claude"], LIMITS["claude"]])
def test_the_record_knows_better(words, recorded_end):
    observation = observation_of(reading_of("claude", words), (AgentEvent(recorded_end, NOW),))
    assert (observation.passing, observation.resets_at) == (False, None)


def test_a_reset_stands_still_until_another_turn_meets_the_limit():
    limit, reading = ShownLimit(), reading_of("codex", LIMITS["codex"])
    assert limit.resets_at(reading, NOW, None) == NOW + 7500
    assert limit.resets_at(Reading("blocked", "picker"), NOW + 10, None) is None
    assert limit.resets_at(reading, NOW + 9000, None) == NOW + 7500
    limit.resets_at(Reading("working", "status_row"), NOW + 9001, None)
    assert limit.resets_at(reading, NOW + 9002, None) == NOW + 9002 + 7500


def test_a_time_of_day_is_in_the_agents_zone():
    reading = Shot("codex", "idle__usage_limit__45x20").reading()
    assert ShownLimit().resets_at(reading, NOW, "Europe/Berlin") == NOW + 33 * 60
