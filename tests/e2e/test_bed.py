"""The bed is as like a desk as the other tests assume."""

import re
import shlex

import pytest

from tests.support.bed import until


def test_a_program_learns_the_colours_of_the_attached_terminal(bed):
    if tuple(map(int, re.findall(r"\d+", bed.tmux("display", "-p", "#{version}")))) < (3, 4):
        pytest.skip("this tmux does not ask its clients for their colours; `.ci/setup test` installs one that does")
    ask = "stty raw -echo; (while printf '\\033]11;?\\007'; do sleep 0.1; done) & cat -v"
    pane = bed.shell()
    bed.type(pane, shlex.join(["sh", "-c", ask]))
    until(lambda: "11;rgb:1e1e/1e1e/1e1e" in bed.screen(pane), lambda: bed.screen(pane))
    assert bed.backend.viewed() == {"%0"}
    assert bed.tmux("display", "-p", "-t", pane, "#{pane_width}x#{pane_height}") == "100x30"
