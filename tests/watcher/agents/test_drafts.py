"""Claude Code's box with colour off, as it was captured."""

import pytest

from fixtures.screens import PROFILES
from policy.panes.observations import Observation
from watcher.agents.drafts import draft_in_box
from watcher.agents.mentions import escaped
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Screen
from watcher.agents.tracker import View
from watcher.panes.backend import Pane

AT_START = "❯\xa0\x1b[7mr\x1b[0m\x1b[39m\x1b[49mun the tests"
AT_END = "❯\xa0run the tests\x1b[7m \x1b[0m\x1b[39m\x1b[49m"


@pytest.mark.parametrize(
    ("row", "column", "colour", "draft"),
    [(AT_START, 2, "", ""), (AT_END, 15, "", "run the tests"), (AT_START, 2, "\x1b[38;5;244m", "run the tests")],
    ids=["a suggestion", "a draft", "a draft after Home, with colour on"],
)
def test_only_colourless_text_after_the_cursor_may_be_a_suggestion(row, column, colour, draft):
    rule = f"{colour}{'─' * 60}\x1b[39m"
    screen = Screen("\n".join(["✻ Baked for 0s", "", rule, row, rule, "  ⏸ manual mode on"]))
    pane = Pane(id="%1", server_pid=1, pid=2, cursor=(column, 3, False))
    view = View(pane, Observation("idle", "turn_closed"), screen=screen, reading=classify(PROFILES["claude"], screen))
    assert draft_in_box(view) == draft


def test_only_a_mention_that_would_bring_in_another_file_is_escaped(tmp_path):
    (tmp_path / "lockfile.txt").touch()
    assert (
        escaped("@lock, @lockfile.txt. @property \\@lock", str(tmp_path)) == "\\@lock, @lockfile.txt. @property \\@lock"
    )
