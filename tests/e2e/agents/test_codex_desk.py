"""The real Codex as people use it: shaded, with its menus open, out of quota, and with no screen at all."""

import shlex
import time

import pytest

from fixtures.agents.codex import overload, usage_limit
from fixtures.model.steps import FOOTER, Say, Stall
from tests.e2e.agents.real import on, real_agent
from tests.support.bed import until

pytestmark = pytest.mark.all_agents

VIEWS = "/model /presets /permissions /skills /hooks /rename /archive /agents /copy /diff /status /warnings /title"
KEYS = "C-r F2 F3 Left"


def shows_picker(agent):
    dialog = agent.look().observation.dialog
    return dialog and dialog.kind == "picker"


def close(agent, opener):
    agent.press("C-c" if opener == "/side" else "Escape")
    if opener == "/side":
        until(lambda: "Enter confirm" in agent.screen(), agent.screen)
        agent.press("Right", "Enter")
    agent.await_draft("")


def open_and_close_in_mid_job(agent, openers):
    bed, stall = agent.bed, Stall()
    job = agent.dispatch(Say("Starting.\n\n"), stall, *FOOTER)
    agent.reach(stall)
    for opener in openers:
        (agent.submit if opener.startswith("/") else agent.press)(opener)
        until(lambda: shows_picker(agent), agent.screen)
        bed.await_judged(job)
        assert bed.holds(job).get("attribution") is None
        close(agent, opener)
        # Unless the watcher sees the work go on, it takes the views for one that was left open, and calls a person.
        until(lambda: bed.holds(job).get("fresh_idle") == "working", lambda: bed.holds(job))
    stall.release.set()
    agent.await_completion()
    assert not bed.job(job).blockers
    assert not {"needs_person", "permission_required"} & set(bed.events(job)), bed.root.events.path.read_text()


@on("codex")
def test_a_view_and_a_side_conversation_in_mid_job_are_the_users_own(agent):
    open_and_close_in_mid_job(agent, ["/status", "/side"])


@on("codex", "plain-codex")
def test_every_view_that_opens_in_mid_job_is_the_users_own(agent):
    open_and_close_in_mid_job(agent, [*VIEWS.split(), *KEYS.split(), "/side"])


@on("codex")
def test_an_overload_passes_and_a_usage_limit_has_its_reset(agent):
    def ends_in(step, setback):
        agent.submit(agent.model.script(step).prompt)
        until(lambda: agent.look().observation.setback == setback, agent.screen)
        return agent.look().observation

    reset = int(time.time()) + 7200
    assert ends_in(overload(), "error").passing
    assert ends_in(usage_limit(reset), "usage_limit").resets_at == reset
    script = agent.model.script(Say("Back again."))
    agent.submit(script.prompt)
    until(lambda: agent.look().record_state.last_words == "Back again.", agent.screen)
    assert agent.look().record_state.last_prompt == script.prompt
    agent.await_state("idle")


def test_a_job_completes_where_only_window_style_tells_the_colours(bed):
    bed.detach()
    bed.tmux("set", "-g", "window-style", "fg=#cccccc,bg=#1e1e1e")
    bed.watch("--commit")
    with real_agent(bed, "codex") as codex:
        assert "────" not in codex.screen()
        codex.dispatch(*FOOTER)
        codex.await_completion()


def test_codex_exec_in_mid_turn_is_working(bed):
    with real_agent(bed, "codex", start=False) as codex:
        stall = Stall()
        codex.pane = bed.backend.open_window(["/bin/sh", "-c", codex.launch.shell()], str(bed.folder))
        bed.type(codex.pane, shlex.join(["codex", "-s", "read-only", "exec", codex.model.script(stall).prompt]))
        codex.reach(stall)
        assert [pane["state"] for pane in bed.json("panes") if pane["pane"] == codex.pane] == ["working"]
