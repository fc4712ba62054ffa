"""Comparing what was typed with what an agent's record says that it got."""

import pytest

from policy.panes.observations import Observation
from watcher.agents.confirmation import Unconfirmed, check_words
from watcher.agents.records.reader import RecordState
from watcher.agents.tracker import View
from watcher.panes.backend import Pane


def recorded(prompt):
    return View(
        Pane(id="%1", server_pid=1, pid=2), Observation("working", "rule"), record_state=RecordState(last_prompt=prompt)
    )


def test_white_space_and_the_agents_own_wrapping_may_differ():
    assert check_words(recorded('[pw-1] \n<pasted id="a">\nif x:\n    see @dep \n</pasted>'), "if x:\n\tsee @dep")


@pytest.mark.parametrize("got", ["[pw-1] see @dependencies.txt", "[pw-1] see", "[pw-1]", "[pw-1] oversee @dep"])
def test_any_other_words_are_refused_and_quoted(got):
    with pytest.raises(Unconfirmed, match="took other words") as refusal:
        check_words(recorded(got), "see @dep")
    assert repr(got) in str(refusal.value)


def test_a_long_text_is_quoted_from_where_it_departs():
    opening = " ".join(f"word{number}" for number in range(500))
    with pytest.raises(Unconfirmed, match=r"'… word495 .* word499 @dependencies.txt'"):
        check_words(recorded(f"[pw-1] {opening} @dependencies.txt"), f"{opening} @dep")
