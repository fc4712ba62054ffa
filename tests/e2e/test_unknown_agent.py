"""An agent with no profile is said to be unknown, with the way to add it."""

import pytest

from tests.support.bed import PANEWATCH, until


@pytest.mark.parametrize("wrapper", ["", f"{PANEWATCH} run -- "], ids=["plain", "under_run"])
def test_an_agent_with_no_profile(bed, wrapper):
    pane = bed.shell()
    bed.type(pane, f"{wrapper}sleep 600")
    until(lambda: bed.tmux("display", "-p", "-t", pane, "#{pane_current_command}") == "sleep")
    refusal = bed.run("dispatch", pane, "hello", "--when-idle", 0, code=3).stderr
    assert "not an agent that panewatch knows" in refusal and "profiles.md" in refusal and "later" not in refusal
