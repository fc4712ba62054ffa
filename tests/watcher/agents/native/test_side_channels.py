"""What Claude Code's and Codex's own records said at the instant of each recorded screen."""

import json

import pytest

from fixtures.agents.samples import Sample
from fixtures.screens import FOLDER, recorded
from policy.attribution import Generation, ProcessId
from watcher.agents.fusion import fuse
from watcher.agents.native import claude, codex
from watcher.agents.native.reader import AgentProcess, Clues
from watcher.agents.screens import Reading

# A moment of the sample session with the same side channel as the screen's.
MOMENTS = {"busy": "stalled", "shell": "background_shell", "waiting": "permission_dialog", "task_started": "stalled"}
# Codex's main thread is at rest in these. Its commands and sub-agents are read from elsewhere; the rest is screen only.
NOT_IN_THE_SIDECAR = {"background_shell", "background_subagent", "subagent_permission", "plan_dialog", "model_picker"}


def side_channel(shot):
    observed = json.loads((FOLDER / shot.agent / f"{shot.name}.json").read_text())
    return observed.get("session_file", {}).get("status") or observed.get("rollout_last_turn_event")


def signals_beside(shot, home):
    sample = Sample(shot.agent, home)
    moment = sample.lay_out(MOMENTS.get(side_channel(shot), "finished"))
    status = moment["status"] or {"pid": 1, "procStart": "1"}
    identity = ProcessId(status["pid"], f"boot:{status['procStart']}")
    process = AgentProcess(identity, (shot.agent,), {"HOME": str(home)}, "/sample/ws", 0, list)
    return {"claude": claude, "codex": codex}[shot.agent].open_reader(process).read(Clues(moment["title"]))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_agents_own_record_settles_a_screen_that_looks_idle(tmp_path, agent):
    shots = [shot for shot in recorded(f"{agent}/*") if side_channel(shot)]
    assert len(shots) > 50
    generation, wrong = Generation(*[ProcessId(1, "")] * 3), set()
    for shot in shots:
        fused = fuse(Reading("idle", None), signals_beside(shot, tmp_path / shot.name), generation, None, frozenset())
        if (fused.state == "idle" and not fused.background) != (shot.label == "idle"):
            wrong.add(shot.case)
    assert wrong == (NOT_IN_THE_SIDECAR if agent == "codex" else set())
