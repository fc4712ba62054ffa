import json
import os
import pty
import tomllib
from pathlib import Path

import pytest

from tests.support.bed import PANEWATCH


@pytest.fixture
def home(bed):
    return Path(bed.env["HOME"])


def test_claude_gets_the_footers_rules_once_and_undo_takes_them_back(bed, home):
    settings, text = home / ".claude" / "settings.json", '{"permissions": {"allow": ["Read"]}, "key": "secret"}'
    settings.parent.mkdir()
    settings.write_text(text)
    assert bed.json("setup", "claude", "--yes", "--no-lead")["applied"] is True
    allowed = json.loads(settings.read_text())["permissions"]["allow"]
    assert (allowed[0], len(allowed)) == ("Read", 5)
    assert f"Bash({PANEWATCH} report finalize *)" in allowed
    assert "set up already" in bed.run("setup", "claude", "--no-lead").stderr
    bed.run("setup", "claude", "--yes")
    assert list(json.loads((home / ".claude.json").read_text())["mcpServers"]) == ["panewatch"]
    bed.run("setup", "claude", "--undo", "--yes")
    assert settings.read_text() == text
    assert sorted(home.rglob("*")) == [settings.parent, settings]
    assert "nothing" in bed.run("setup", "claude", "--undo").stderr


def test_with_no_terminal_and_no_yes_the_change_is_only_shown(bed, home):
    done = bed.run("setup", "codex", code=2)
    assert "+terminal_title" in done.stdout
    assert "--yes" in done.stderr
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("reply", ["y", "n"])
def test_at_a_terminal_it_asks_first_and_follows_the_agents_own_variable(bed, home, reply):
    config = home / "elsewhere" / "config.toml"
    ours, theirs = pty.openpty()
    os.write(ours, f"{reply}\n".encode())
    assert bed.start("setup", "codex", stdin=theirs, env={"CODEX_HOME": str(config.parent)}).wait(60) == 0
    os.close(ours)
    os.close(theirs)
    assert config.exists() == (reply == "y")
    assert reply == "n" or tomllib.loads(config.read_text())["tui"]["terminal_title"][-1] == "thread-id"


def test_an_agent_with_nothing_to_set_up_says_so(bed):
    assert "nothing to set up" in bed.run("setup", "aider").stderr
