"""The real Claude Code and Codex as leads, set up by `panewatch setup`."""

import json
import shlex

import pytest

from fixtures.model.steps import FOOTER, REPORT, Call, Shell, Stall
from tests.e2e.agents.real import real_agent
from tests.support.bed import PANEWATCH, until

pytestmark = pytest.mark.all_agents

JOB = "0123abcd"
OWN = "may not operate its own job or pane"


def from_claude(tool, **arguments):
    return Call(f"mcp__panewatch__{tool}", arguments)


def from_codex(tool, **arguments):
    return Call("exec", f"text(await tools.mcp__panewatch__{tool}({json.dumps(arguments)}))")


def heard(agent, since=0):
    """All that the agent has sent to its model."""
    return json.dumps([request.body for request in agent.model.requests[since:]], ensure_ascii=False)


def start_as_lead(agent, name):
    agent.set_up(name)
    await_tools(agent.start(), {"claude": from_claude, "codex": from_codex}[name])


def await_tools(agent, call):
    """An agent takes prompts before its servers are up, and a scripted model does not look whether a tool is there."""

    def lists_panes():
        earlier, script = len(agent.model.requests), agent.model.script(call("panes"))
        agent.submit(script.prompt)
        until(script.exhausted.is_set, agent.screen)
        agent.await_state("idle")
        return f'"{agent.pane}' in heard(agent, earlier)

    until(lists_panes, agent.screen, seconds=120)


def allow_until(agent, done):
    """Be the lead's user, who allows each call that is asked about. Returns those dialogs."""
    asked = []

    def finished():
        if dialog := agent.look().observation.dialog:
            agent.bed.run("approve", agent.pane, "--dialog", dialog.id)
            asked.append(dialog.text)
        return done.is_set()

    until(finished, agent.screen, seconds=150)
    return asked


@pytest.mark.xdist_group("claude-lead")
def test_claude_delegates_to_codex_waits_and_reads_the_sealed_report_but_cannot_cancel_its_own_job(bed):
    bed.watch("--commit")
    with real_agent(bed, "codex") as worker, real_agent(bed, "claude", start=False) as lead:
        start_as_lead(lead, "claude")
        assert "Delegate work to coding agents" in heard(lead)
        task = worker.model.script(Shell("touch made.txt"), *FOOTER)
        steps = (
            from_claude("dispatch", pane=worker.pane, prompt=task.prompt, require=["file:made.txt"], job_id=JOB),
            *[from_claude("wait", job_ids=[JOB])] * 2,
            from_claude("result", job_id=JOB),
            from_claude("cancel", job_id="feedf00d"),
        )
        lead.dispatch(*steps, *FOOTER, flags=("--require", "report", "--id", "feedf00d"))
        asked = allow_until(lead, lead.script.exhausted)

        assert [("Dispatch" in text, "Cancel" in text) for text in asked] == [(True, False), (False, True)]
        assert bed.job(JOB).completed_by == "inferred"
        blocks = (block for message in lead.model.requests[-1].body["messages"] for block in message["content"])
        results = [block["content"] for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"]
        *_, waited, report, cancelled, _written, _sealed = results
        assert json.loads(waited)["jobs"][0]["completed_by"] == "inferred"
        assert json.loads(report)["text"] == REPORT
        assert OWN in cancelled
        lead.await_completion()


@pytest.mark.xdist_group("codex-lead")
def test_the_lead_agents_sandbox_refuses_the_tmux_socket(bed):
    """The error names the sandbox and the way round, and that way works."""
    puppet = bed.puppet()
    with real_agent(bed, "codex", start=False) as lead:
        start_as_lead(lead, "codex")
        commands = {"panes": ["panes"], "dispatch": ["dispatch", puppet.pane, "Go."], "spawn": ["spawn", "--", "cat"]}
        tries = [Shell(f"{shlex.join([PANEWATCH, *words])} 2> {name}.txt") for name, words in commands.items()]
        script = lead.model.script(*tries, from_codex("dispatch", pane=puppet.pane, prompt="By the server."))
        lead.submit(script.prompt)
        allow_until(lead, script.exhausted)
        for name in commands:
            error = (lead.workspace / f"{name}.txt").read_text()
            assert f"a sandbox refuses the tmux socket {bed.socket}" in error and "`panewatch mcp`" in error, error
        until(lambda: puppet.prompts)
        assert [prompt.split("\n")[0] for prompt in puppet.prompts] == ["By the server."]
        assert "panewatch/SKILL.md" in heard(lead)


@pytest.mark.xdist_group("codex-lead")
def test_under_codexs_shared_daemon_a_lead_operates_the_first_panes_job_but_not_its_own(bed):
    """Both panes' servers descend from the first pane's Codex."""
    with real_agent(bed, "codex", under_run=False, start=False) as first:
        start_as_lead(first, "codex")
        second, stall = first.neighbour(), Stall()
        await_tools(second, from_codex)
        theirs = first.dispatch(stall)
        first.reach(stall)
        steps = from_codex("cancel", job_id=JOB), from_codex("cancel", job_id=theirs)
        second.dispatch(*steps, flags=("--id", JOB))
        allow_until(second, second.script.exhausted)
        bed.await_status(theirs, "cancelled")
        stall.release.set()
        assert bed.job(JOB).status == "running"
        assert OWN in heard(second)
