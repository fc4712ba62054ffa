"""The agent's own record settles a screen that looks idle and is not."""

import json

import pytest

from fixtures.agents.samples import Sample
from fixtures.screens import FOLDER, recorded
from policy.panes.identity import Generation, ProcessId
from watcher.agents.builtin.claude import reader as claude
from watcher.agents.builtin.codex import reader as codex
from watcher.agents.combine import combine
from watcher.agents.records.reader import AgentProcess, ReaderInput
from watcher.agents.screen.screens import Reading

# The moment of the sample session at which Claude's status file said the same.
MOMENTS = {"idle": "finished", "busy": "stalled", "shell": "background_shell", "waiting": "permission_dialog"}


def is_at_rest(agent, moment_name, home):
    moment = Sample(agent, home).lay_out(moment_name)
    status = moment["status"] or {"pid": 1, "procStart": "1"}
    identity = ProcessId(status["pid"], f"boot:{status['procStart']}")
    process = AgentProcess(identity, (agent,), {"HOME": str(home)}, "/sample/ws", 0, list)
    record_state = {"claude": claude, "codex": codex}[agent].open_reader(process).read(ReaderInput(moment["title"]))
    fused = combine(Reading("idle", None), record_state, Generation(identity, identity, identity), None, frozenset())
    return fused.state == "idle" and not fused.background


def test_claudes_status_file_was_right_beside_every_recorded_screen(tmp_path):
    at_rest = {status: is_at_rest("claude", moment, tmp_path / status) for status, moment in MOMENTS.items()}
    sidecars = {shot: json.loads((FOLDER / f"{shot}.json").read_text()) for shot in recorded("claude/*")}
    statuses = {shot: notes["session_file"]["status"] for shot, notes in sidecars.items() if notes.get("session_file")}
    assert len(statuses) > 50
    # It says "idle" at both, so there the screen must object.
    only_on_screen = ["claude/blocked__session_list__90x28", "claude/working__waits_out_limit__90x28"]
    differing = [str(shot) for shot, status in statuses.items() if at_rest[status] != (shot.label == "idle")]
    assert differing == only_on_screen


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("moment", ["streaming", "stalled", "permission_dialog", "subagent", "compacting", "finished"])
def test_an_idle_looking_screen_is_believed_only_once_the_work_is_over(tmp_path, agent, moment):
    assert is_at_rest(agent, moment, tmp_path) == (moment == "finished")
