import pytest

from policy.panes.observations import AgentEvent
from watcher.agents.records.history import KEPT, KEPT_NONCE_PROMPTS, History


def test_a_run_of_outputs_is_kept_as_its_latest():
    history = History()
    history.add_prompt("do it [pw-0123456789ab] pw-0123456789ab", 1)
    for at in (2, 3, 4):
        history.add(AgentEvent("output", at))
    assert history.entries == (AgentEvent("prompt", 1, ("pw-0123456789ab",)), AgentEvent("output", 4))


def test_the_latest_nonce_prompts_outlast_a_long_turn():
    history = History()
    nonces = [f"pw-{number:012x}" for number in range(3 * KEPT)]
    for nonce in nonces:
        history.add_prompt(nonce, 1)
    for at in range(1000):
        history.add(AgentEvent("allowed", at))
    assert len(history.entries) == KEPT
    assert [entry.nonces[0] for entry in history.entries if entry.nonces] == nonces[-KEPT_NONCE_PROMPTS:]
    assert history.last == AgentEvent("allowed", 999)


@pytest.mark.parametrize("jobs", [0, 1, KEPT_NONCE_PROMPTS, 2 * KEPT])
def test_a_persons_prompt_outlasts_the_long_turn_that_it_began(jobs):
    history = History()
    for number in range(jobs):
        history.add_prompt(f"pw-{number:012x}", 1)
    history.add_prompt("now something of my own", 2)
    for at in range(3, 1000):
        history.add(AgentEvent("allowed", at))
    prompts = [entry for entry in history.entries if entry.kind == "prompt"]
    assert prompts[-1] == AgentEvent("prompt", 2)
    assert (len(history.entries), len(prompts)) == (KEPT, min(jobs, KEPT_NONCE_PROMPTS) + 1)
