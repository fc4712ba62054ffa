"""A dialog too long for a small pane is completed from the agent's record, or else cannot be approved."""

import re
from contextlib import contextmanager

import pytest

from fixtures.agents.launch import agents
from fixtures.model.steps import Call, Delegate, Read, Say, Shell, Write
from tests.e2e.agents.real import on, real_agent
from tests.support.bed import until

OTHERS = [name for name in agents(asking=True) if name not in ("claude", "codex", "aider")]
COMMAND = "\n".join(["rm -f precious.txt", *(f"echo step {number} >> steps.txt" for number in range(2, 43))])
NOTES = "\n".join(f"line {number} of the notes" for number in range(1, 61))


@contextmanager
def asked_in_a_small_pane(agent, *steps):
    agent.bed.tmux("resize-window", "-t", agent.pane, "-x", "80", "-y", "24")
    agent.dispatch(*steps)
    yield
    agent.await_state("idle")


def whole_dialog(agent, text):
    """Qwen Code may draw its dialog before it records the call."""
    until(lambda: (seen := agent.recorded_dialog()) and text in seen.text, lambda: agent.look().observation.dialog)
    (dialog,) = (row["dialog"] for row in agent.bed.json("panes") if row["pane"] == agent.pane)
    assert text in dialog["text"] and dialog["cut"] is False
    return dialog


def approve_a_long_command(agent, step):
    precious = agent.workspace / "precious.txt"
    precious.touch()
    with asked_in_a_small_pane(agent, step):
        dialog = whole_dialog(agent, COMMAND)
        agent.bed.run("approve", agent.pane, "--dialog", dialog["id"])
        until(lambda: not precious.exists(), agent.screen)


def refuse_then_deny(agent, *steps):
    precious = agent.workspace / "precious.txt"
    precious.touch()
    with asked_in_a_small_pane(agent, *steps):
        dialog = agent.await_dialog()
        assert dialog.cut
        assert "only a part" in agent.bed.run("approve", agent.pane, code=3).stderr
        agent.bed.run("answer", agent.pane, "1", code=3)
        agent.bed.run("deny", agent.pane)
    assert precious.exists()


@on("claude", "codex")
def test_a_long_command_is_shown_whole_and_can_be_approved(agent):
    approve_a_long_command(agent, Shell(COMMAND, ask=True))


@on("claude", "codex")
def test_a_long_file_is_shown_whole(agent):
    with asked_in_a_small_pane(agent, Write(str(agent.workspace.parent / "notes.txt"), NOTES)):
        dialog = whole_dialog(agent, NOTES.replace("\n", "\n+") if agent.kind == "codex" else NOTES)
        agent.bed.run("deny", agent.pane, "--dialog", dialog["id"])


@on("claude")
def test_a_long_edit_is_shown_whole_and_keeps_its_id_when_the_pane_shrinks(agent):
    path, new = agent.workspace / "old.txt", NOTES.replace("line", "row")
    path.write_text(NOTES)
    edit = Call("Edit", {"file_path": str(path), "old_string": NOTES, "new_string": new})
    with asked_in_a_small_pane(agent, Read(str(path)), edit):
        dialog = whole_dialog(agent, new)
        assert NOTES in dialog["text"]
        agent.bed.tmux("resize-window", "-t", agent.pane, "-y", "18")
        until(lambda: "row 46 " not in agent.screen() and agent.drawn_dialog(), agent.screen)
        agent.bed.run("deny", agent.pane, "--dialog", dialog["id"])


@on("codex")
def test_a_command_that_a_script_computes_is_cut(agent):
    script = f"""const cmd = {COMMAND.splitlines()}.join("\\n");
        text(await tools.exec_command({{cmd, sandbox_permissions: "require_escalated", justification: "May I?"}}))"""
    refuse_then_deny(agent, Call("exec", script))


@pytest.mark.all_agents
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_long_plan_is_shown_whole(bed, name):
    plan = "\n".join(f"- **Step** {number} of the `plan`" for number in range(1, 61))
    with real_agent(bed, name) as agent:
        bed.tmux("resize-window", "-t", agent.pane, "-x", "80", "-y", "24")
        steps = [Say(f"<proposed_plan>\n{plan}\n</proposed_plan>")]
        if name == "claude":
            entering = agent.model.script(Call("EnterPlanMode", {}))
            agent.submit(entering.prompt)
            until(entering.exhausted.is_set, agent.screen)
            path = re.findall(r"/tmp/[\w/.-]+/plans/[\w-]+\.md", str([sent.body for sent in agent.model.requests]))[-1]
            steps = [Write(path, plan), Call("ExitPlanMode", {})]
        else:
            agent.submit("/plan")
            until(lambda: "Plan mode" in agent.screen(), agent.screen)
        agent.await_state("idle")
        agent.submit(agent.model.script(*steps).prompt)
        dialog = until(agent.drawn_dialog, agent.screen)
        assert (dialog.kind, dialog.cut, plan in dialog.text) == ("plan", False, True)
        bed.run("approve", agent.pane)


@pytest.mark.all_agents
@on("claude", "codex")
def test_a_sub_agents_long_command_is_shown_whole(agent):
    approve_a_long_command(agent, Delegate(agent.model.script(Shell(COMMAND, ask=True)).prompt))


@pytest.mark.all_agents
@on(*OTHERS)
def test_another_agents_long_command_is_shown_whole_and_can_be_approved(agent):
    approve_a_long_command(agent, Shell(COMMAND, ask=True))


@pytest.mark.all_agents
@on(*(name for name in OTHERS if name != "kimi"))  # which writes in its folder unasked
def test_another_agents_long_file_is_shown_whole(agent):
    with asked_in_a_small_pane(agent, Write(str(agent.workspace / "notes.txt"), NOTES)):
        dialog = whole_dialog(agent, NOTES.replace("\n", "\n+") if agent.kind == "copilot" else NOTES)
        agent.bed.run("deny", agent.pane, "--dialog", dialog["id"])


@pytest.mark.all_agents
@on("aider")
def test_aiders_long_command_is_cut(agent):
    refuse_then_deny(agent, Shell(COMMAND))
