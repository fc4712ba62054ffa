"""The real Claude Code with a subscription, settings of the user's own, and a user who presses keys in mid-job."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from fixtures.agents.claude import subscribed
from fixtures.agents.launch import write
from fixtures.model.anthropic_failures import (
    NO_CREDIT,
    OVERLOADED,
    PROMPT_TOO_LONG,
    TOO_MANY_REQUESTS,
    subscription_limit,
)
from fixtures.model.steps import FOOTER, Call, EndTurn, Say, Shell, Stall, Write
from tests.e2e.agents.real import on, real_agent
from tests.support.bed import until

pytestmark = pytest.mark.all_agents


@contextmanager
def claude(bed, *args, subscription=False, columns=None, **files):
    """One of the test's own. `files` are JSON files of its config folder."""
    bed.configure("idle_seconds = 0.5\n")
    bed.watch("--commit")
    with real_agent(bed, "claude", start=False) as agent:
        launch = subscribed(agent.launch) if subscription else agent.launch
        agent.launch = replace(launch, argv=(*launch.argv, *args), columns=columns)
        for name, content in files.items():
            write(launch.home / ".claude" / f"{name}.json", json.dumps(content))
        yield agent.start()


def observation_with(agent, field):
    return until(lambda: getattr(seen := agent.look().observation, field) and seen, agent.screen)


def await_users_menu(agent):
    until(lambda: (dialog := agent.look().observation.dialog) and dialog.kind == "picker", agent.screen)
    until(lambda: (agent.bed.watched(agent.pane).get("dialog") or {}).get("kind") == "picker", agent.screen)
    agent.bed.ticks(1)  # The tick that saw it has sent what it had to send.


def close_menu(agent):
    agent.press("Escape")
    agent.await_draft("")


def assert_nobody_was_called(agent):
    assert agent.bed.job(agent.job_id).blockers == ()
    assert not {"needs_person", "permission_required", "blocked"} & set(agent.bed.events(agent.job_id))


def chat_keys(**bindings):
    return {"bindings": [{"context": "Chat", "bindings": bindings}]}


def test_a_name_as_wide_as_the_pane(bed):
    with claude(bed, "--name", "a session name of fifty-four characters, to fill a row", columns=56) as agent:
        agent.dispatch(*FOOTER)
        agent.await_completion()


def test_a_subscriptions_limit_is_waited_out_until_that_is_cancelled(bed):
    resets_at = int(time.time()) + 7200
    with claude(bed, subscription=True, columns=50) as agent:
        job = agent.dispatch(subscription_limit(resets_at))
        seen = observation_with(agent, "resets_at")
        assert (seen.state, seen.resets_at, seen.dialog) == ("working", resets_at, None)
        bed.await_holds(job, report_finalized="report_absent", fresh_idle="working")
        clock = time.strftime("%H:%M", time.localtime(resets_at))
        assert clock in bed.run("panes").stdout
        until(lambda: clock in bed.run("explain", job).stdout)
        assert_nobody_was_called(agent)
        agent.press("Escape")
        seen = observation_with(agent, "setback")
        assert (seen.setback, seen.resets_at) == ("usage_limit", resets_at)
        agent.submit(agent.model.script(TOO_MANY_REQUESTS).prompt)
        assert observation_with(agent, "passing").setback == "error"


@pytest.mark.timeout(400)
def test_a_limit_between_the_seal_and_the_last_words_is_waited_out_and_the_job_completes(bed):
    with claude(bed, subscription=True) as agent:
        job = agent.dispatch(*FOOTER, subscription_limit(time.time() + 20), Say("All done."))
        observation_with(agent, "resets_at")
        until(lambda: bed.job(job).status == "completed", agent.screen, seconds=300)
        assert_nobody_was_called(agent)
        assert [entry.kind for entry in agent.look().observation.history] == ["prompt", "output", "finished"]


def test_the_menu_after_a_limit_of_days_is_claudes_own(bed):
    with claude(bed, subscription=True) as agent:
        agent.dispatch(subscription_limit(time.time() + 3 * 86400))
        assert agent.await_dialog().kind == "unknown"
        bed.run("approve", agent.pane, code=3)


@on("claude")
def test_an_overload_passes_and_a_spent_balance_does_not(agent):
    for failure, passing in ((OVERLOADED, True), (NO_CREDIT, False)):
        script = agent.model.script(failure)
        agent.submit(script.prompt)
        until(lambda prompt=script.prompt: agent.look().record_state.last_prompt == prompt, agent.screen)
        seen = observation_with(agent, "setback")
        assert (seen.setback, seen.passing) == ("error", passing)


@on("claude")
def test_a_compaction_between_the_seal_and_the_last_words(agent):
    agent.dispatch(*FOOTER, PROMPT_TOO_LONG, Say("A summary."), EndTurn())
    agent.await_completion()
    records = (agent.launch.home / ".claude" / "projects").glob("*/*.jsonl")
    assert any('"isCompactSummary":true' in path.read_text() for path in records)


@on("claude")
def test_menus_that_the_user_opens_in_mid_job_are_theirs(agent):
    stall = Stall()
    agent.dispatch(*FOOTER, stall)
    agent.reach(stall)
    agent.submit("/hooks")
    await_users_menu(agent)
    close_menu(agent)
    agent.press("C-r")
    await_users_menu(agent)
    stall.release.set()
    close_menu(agent)
    agent.await_completion()
    assert_nobody_was_called(agent)


def test_a_side_question_while_a_command_runs_and_a_menu_opened_twice(bed):
    """Claude then says that it waits, as it does for a dialog of its own."""
    with claude(bed, "--allowedTools=Bash(sh wait)") as agent:
        (agent.workspace / "wait").write_text("touch began; while [ ! -e go ]; do sleep 0.1; done\n")
        agent.dispatch(Shell("sh wait"), Say("On the side."), EndTurn(), *FOOTER)
        until((agent.workspace / "began").exists, agent.screen)
        for command in ("/btw why", "/status", "/hooks", "/hooks"):
            agent.submit(command)
            await_users_menu(agent)
            close_menu(agent)
        (agent.workspace / "go").touch()
        agent.await_completion()
        assert_nobody_was_called(agent)
        for _ in range(2):
            agent.submit("/memory")
            await_users_menu(agent)
            close_menu(agent)


@on("claude")
def test_a_dialog_below_what_the_user_has_scrolled_to(agent):
    bed = agent.bed
    agent.dispatch(Say("\n\n".join(["A line."] * 80)), Shell("touch scrolled.txt", ask=True), *FOOTER)
    agent.await_dialog()
    agent.press_in_dialog("PageUp")
    agent.press("PageUp")
    until(lambda: "Do you want" not in agent.screen(), agent.screen)
    for flags in ((), ("--already-answered",)):
        assert "scroll down" in bed.run("approve", agent.pane, *flags, code=3).stderr.lower()
    advice = bed.run("explain", agent.job_id).stdout
    assert "scroll down" in advice.lower() and "--already-answered" not in advice
    agent.press("C-End")
    until(lambda: (dialog := agent.look().observation.dialog) and dialog.kind == "permission", agent.screen)
    bed.run("approve", agent.pane)
    agent.await_completion()


def test_enter_is_bound_to_a_new_line(bed):
    with claude(bed, keybindings=chat_keys(enter="chat:newline", **{"shift+enter": "chat:submit"})) as agent:
        agent.dispatch(*FOOTER)
        agent.await_completion()
        none_left = chat_keys(enter="chat:newline", **{"ctrl+x enter": None})
        write(agent.launch.home / ".claude" / "keybindings.json", json.dumps(none_left))
        assert "key bindings" in bed.run("dispatch", agent.pane, "More.", code=3).stderr
        assert agent.look().reading.draft == ""


def test_a_job_binds_to_the_background_session_that_the_pane_shows(bed):
    with claude(bed) as agent:
        first = agent.look().observation.session.id
        agent.dispatch(*FOOTER)
        agent.await_completion()
        agent.press("Left")
        await_users_menu(agent)
        bed.run("dispatch", agent.pane, "This would start another session.", code=3)
        agent.press("Escape")
        agent.await_state("idle")
        job = agent.dispatch(Shell("touch moved.txt", ask=True), *FOOTER)
        bed.run("approve", agent.pane, "--dialog", agent.await_dialog().id)
        agent.await_completion()
        assert bed.job(job).binding.session.id not in (None, first)


def test_the_conversation_moves_to_the_background_in_mid_job(bed):
    with claude(bed) as agent:
        stall = Stall()
        job = agent.dispatch(Shell("ls"), stall, Shell("pwd"), *FOOTER)
        agent.reach(stall)
        agent.press("Left")
        until(lambda: "ackground" in agent.screen(), agent.screen)
        stall.release.set()
        assert "moved to the background" in bed.await_need(job, "attribution_broken").sentence
        await_users_menu(agent)
        agent.press("Escape")
        agent.await_state("idle")
        follow_the_advice_to_complete(agent)


def test_a_plan_is_accepted_with_the_option_that_clears_the_context(bed):
    settings = {"showClearContextOnPlanAccept": True}
    with claude(bed, "--permission-mode", "plan", settings=settings) as agent:
        script = agent.model.script(Say("I will plan."))
        agent.submit(script.prompt)
        until(script.exhausted.is_set, agent.screen)
        plans = agent.launch.home / ".claude" / "plans"
        name = json.dumps(agent.model.requests[-1].body).partition(f"{plans}/")[2].partition(".md")[0]
        job = agent.dispatch(Write(str(plans / f"{name}.md"), "# Plan\nDo it."), Call("ExitPlanMode", {}))
        assert agent.await_dialog().kind == "plan"
        assert "new session" in bed.run("answer", agent.pane, "Yes, clear context").stderr
        until(lambda: "plan" in bed.await_need(job, "attribution_broken").sentence)
        agent.await_state("idle")
        follow_the_advice_to_complete(agent)


def follow_the_advice_to_complete(agent):
    bed, job = agent.bed, agent.job_id
    bed.sh(agent.await_advice("complete").command)
    assert (bed.job(job).status, bed.job(job).attempt_id) == ("completed", 1)
