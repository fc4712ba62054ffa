"""The adding command waits for its first tasks, so that a question at an agent's start meets a person."""

import re

from tests.support.repos import repository

ASKS = "#!/bin/sh\nprintf 'Trust this folder? (y/n)\\033]2;agent:blocked\\007'\nread answer\n"
IDENTITY = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def test_each_agent_that_asks_something_at_its_start_is_named_with_the_command_that_shows_it(bed):
    top = repository(bed.folder / "repo", {"TODO.md": "- one #{pane_id}\n- two\n- three\n"})
    (agent := bed.folder / "asks").write_text(ASKS)
    agent.chmod(0o700)
    bed.watch()
    flags = "--parallel", "2", "--spawn", agent, "--require", "check:true"
    told = bed.run("queue", "load", "TODO.md", *flags, cwd=top, env=IDENTITY).stderr
    panes = re.findall(rf"before you leave: tmux -S {bed.socket} attach -t (%\d+)", told)
    windows = {pane.id: pane.window for pane in bed.backend.list_panes()}
    assert sorted(map(windows.get, panes)) == ["one-pane-id", "two"], told
