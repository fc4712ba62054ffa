"""The adding command waits for its first tasks, so that a question at an agent's start meets a person."""

import re
import shlex

from tests.support.bed import until
from tests.support.repos import repository
from tests.support.scripted_list import ScriptedList
from tests.support.tasks import prompt_for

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


def test_a_task_that_starts_after_the_first_ones_is_not_waited_for(bed):
    project = ScriptedList(bed)
    (todo := bed.folder / "TODO.md").write_text("".join(f"- {prompt_for(name)}\n" for name in "abc"))
    script = f'until [ -e "$0/go$TMUX_PANE" ]; do sleep 0.1; done; exec {project.agent(0)}'
    agent = shlex.join(["sh", "-c", script, str(bed.folder)])

    def pane_of(index):
        return until(lambda: (tree := project.tasks()[index].own_tree) and tree.window).pane

    bed.watch()
    load = bed.start("queue", "load", todo, "--parallel", "2", "--spawn", agent, cwd=project.top)
    assert any("starting now" in line for line in load.stderr)
    (bed.folder / f"go{pane_of(0)}").touch()
    pane_of(2)
    (bed.folder / f"go{pane_of(1)}").touch()
    until(lambda: load.poll() is not None, project.story)
    told = load.stderr.read()
    assert "the first 2 tasks have started" in told and "before you leave" not in told, told
