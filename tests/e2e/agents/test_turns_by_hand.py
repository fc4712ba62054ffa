"""A turn that a person types into a real agent, with no job and no hook."""

import pytest

from fixtures.model.steps import Say, Stall
from tests.e2e.agents.real import real_agent
from tests.support.bed import until
from tests.support.person import Person
from tests.support.projects import trust_new_project
from tests.support.turns import row_of, watched

OTHERS = [pytest.param(name, marks=pytest.mark.all_agents) for name in ("gemini", "opencode", "qwen", "aider")]
# All different, or an agent takes them for a model that is stuck in a loop.
THOUGHTS = " ".join(f"Thought {number}." for number in range(400))
QUESTION = "Stripe or Adyen? #(true)"


@pytest.mark.parametrize("name", ["claude", pytest.param("codex", marks=pytest.mark.all_agents), *OTHERS])
def test_its_last_words_are_unread_until_seen_and_a_failed_check_goes_back(bed, name):
    person = Person(bed)
    agent = bed.stack.enter_context(real_agent(bed, name, under_run=False))
    trust_new_project(
        bed, agent.workspace, 'after_turn = ["test"]\n[checks]\ntest = "echo one; echo two; test ! -e broken"\n'
    )
    bed.watch()
    stall = Stall()
    agent.submit(agent.model.script(stall, Say(f"{THOUGHTS} {QUESTION}")).prompt)
    agent.reach(stall)
    until(lambda: watched(bed, agent)["state"] == "working")
    (agent.workspace / "broken").touch()
    stall.release.set()
    until(lambda: (watched(bed, agent)["turn"] or {}).get("check") == "failed", lambda: watched(bed, agent))
    turn = row_of(bed, agent)["turn"]
    assert turn["unread"] and turn["last_words"].endswith(QUESTION) and len(turn["last_words"]) <= 1000
    assert bed.run("result", agent.pane).stdout.endswith(f"{QUESTION}\n")
    person.sees("finished its turn; a check failed")
    person.press("x")
    bed.tmux("select-window", "-t", agent.pane)
    until(lambda: not row_of(bed, agent)["turn"]["unread"] and bed.json("status")["unread"] == 0)
    assert bed.json("check", agent.pane, "--say", code=1)["said"]
    assert "exit 1: one two" in " ".join(agent.look().record_state.last_prompt.split())
