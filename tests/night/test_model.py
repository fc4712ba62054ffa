"""The night would prove nothing if any message at all cured the model."""

import pytest

from fixtures.agents import codex
from fixtures.model.steps import Say, Write
from tests.night.chores import named
from tests.night.model import NightPlaybook


@pytest.mark.parametrize(
    ("name", "what_is_wrong"),
    [
        ("lower", "If the work is unfinished, carry on."),
        ("count", "tests/test_count.py::Test::test_count"),
        ("size", "tests/test_size.py::Test::test_size"),
        ("dotted", "tests/test_dotted.py::Test::test_dotted"),
        ("width", "This check failed: changes"),
    ],
)
def test_the_model_puts_its_work_right_only_when_told_what_is_wrong(name, what_is_wrong):
    (chore,), said = named(name), []
    playbook = NightPlaybook([chore], codex.overload(), codex.usage_limit)

    def solves_it_after(message):
        said.append(message)
        steps = playbook.next_reply(said)
        while not isinstance(steps[-1], Say):
            steps += playbook.next_reply(said)
        return Write(chore.module, chore.source(chore.solution)) in steps

    messages = chore.prompt, "Continue.", "tests/test_other.py::Test::test_other", what_is_wrong
    assert list(map(solves_it_after, messages)) == [False, False, False, True]
