"""`classify` and `capture`, as a user runs them."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from fixtures.screens import FOLDER

PANEWATCH = Path(sys.executable).with_name("panewatch")
AGENT = r"printf '\033]2;agent:blocked\007\033[1mDeploy?\033[0m\n'; read answer"


@pytest.fixture
def environment(tmp_path):
    # A socket's path must be short, which pytest's folders are not on every system.
    with tempfile.TemporaryDirectory(prefix="pw") as sockets:
        yield {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8", "MAM_TMUX_SOCKET": f"{sockets}/s"}


@pytest.fixture
def panewatch(environment, tmp_path):
    def run(*arguments):
        return subprocess.run([PANEWATCH, *arguments], env=environment, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.fixture
def open_pane(environment):
    def tmux(*arguments):
        command = ["tmux", "-f", os.devnull, "-S", environment["MAM_TMUX_SOCKET"], *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    def start(*command):
        pane = tmux("new-session", "-d", "-x", "60", "-y", "10", "-P", "-F", "#{pane_id}", *command).strip()
        deadline = time.monotonic() + 60
        while "Deploy?" not in tmux("capture-pane", "-p", "-t", pane):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return pane

    yield start
    tmux("kill-server")


def test_classify_prints_a_line_for_each_file(panewatch):
    files = [
        str(FOLDER / "claude" / f"working__{case}") for case in ("stall__80x24.txt", "background_shell__80x24.ansi")
    ]
    lines = panewatch("classify", "--agent", "claude", "--json", *files).stdout.splitlines()
    assert [json.loads(line) for line in lines] == [
        {"file": files[0], "state": "working", "background": False, "rule": "busy_hint"},
        {"file": files[1], "state": "idle", "background": True, "rule": "turn_closed"},
    ]
    assert panewatch("classify", "--agent", "claude", files[0]).stdout == f"{files[0]}: working (busy_hint)\n"


@pytest.mark.parametrize(("agent", "cause"), [("cloud", "Choose one of aider, claude"), ("claude", "No such file")])
def test_classify_refuses_an_unknown_agent_or_a_missing_file(panewatch, agent, cause):
    done = panewatch("classify", "--agent", agent, "absent.txt")
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_the_manuals_example_profiles_work(panewatch, tmp_path):
    manual = (FOLDER.parents[1] / "docs" / "reference" / "profiles.md").read_text()
    (tmp_path / ".mam" / "agents").mkdir(parents=True)
    for path, profile in re.findall(r"```toml\n# ~/(\S+)\n(.*?)```", manual, re.DOTALL):
        (tmp_path / path).write_text(profile)
    screens = {
        "idle": "────\n>\n────\n? for help",
        "working": "────\n>\n────\nesc to interrupt",
        "blocked": "────\nRun this command?\n❯ 1. Yes\n  2. No\nesc to cancel",
    }
    for state, text in screens.items():
        (tmp_path / state).write_text(text)
    lines = panewatch("classify", "--agent", "robo", *screens).stdout.splitlines()
    assert lines == ["idle: idle (ready)", "working: working (busy)", "blocked: blocked (permission)"]


def test_a_captured_screen_classifies_as_the_pane_did(panewatch, open_pane):
    pane = open_pane(PANEWATCH, "run", "--", "sh", "-c", AGENT)
    captured = json.loads(panewatch("capture", pane, "shots", "--json").stdout)
    assert captured["files"] == [f"shots/blocked__capture__60x10{suffix}" for suffix in (".txt", ".ansi", ".json")]
    for file in captured["files"][:2]:
        assert (
            json.loads(panewatch("classify", "--agent", captured["agent"], "--json", file).stdout)["state"] == "blocked"
        )


def test_capture_saves_a_pane_with_no_known_agent_and_refuses_one_that_is_not_there(panewatch, open_pane, tmp_path):
    plain, styled, _ = panewatch("capture", open_pane("sh", "-c", AGENT), "shots").stdout.splitlines()
    assert (tmp_path / plain).read_text().strip() == "Deploy?"
    assert "\x1b[1m" in (tmp_path / styled).read_text()
    assert panewatch("capture", "%99", "more").returncode == 2
    assert not (tmp_path / "more").exists()


def test_classify_shows_the_dialog_and_the_draft_that_it_read(panewatch):
    dialog, draft = (
        str(FOLDER / "claude" / f"{case}__80x24.ansi") for case in ("blocked__shell_permission", "idle__typed_unsent")
    )
    shown = panewatch("classify", "--agent", "claude", dialog).stdout
    assert all(words in shown for words in ("dialog (permission)", "touch ", "option 1: Yes [1]", "approve: Yes [1]"))
    first, second = map(
        json.loads, panewatch("classify", "--agent", "claude", "--json", dialog, draft).stdout.splitlines()
    )
    assert first["dialog"]["options"][0] == {"label": "Yes", "keys": ["1"], "description": ""}
    assert f"| {second['draft']}" in panewatch("classify", "--agent", "claude", draft).stdout
