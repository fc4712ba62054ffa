"""The real agents when they cannot go on, when they come back by themselves, and in sessions of other kinds."""

import re
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

from fixtures.agents.claude import subscribed
from fixtures.model.steps import FOOTER, SEAL, Call, EndTurn, Fail, Improvise, Say, Shell, Stall
from tests.e2e.agents.real import real_agent
from tests.support.bed import PANEWATCH, until
from tests.support.repos import commit

pytestmark = pytest.mark.all_agents
MENDED = ("--require", "report", "--mend", "3")
NO_RETRY = (("x-should-retry", "false"),)


@contextmanager
def prepared(bed, name, look=None, **env):
    bed.configure("idle_seconds = 0.5\n")
    bed.watch("--commit")
    with real_agent(bed, name, start=False, look=look) as agent:
        agent.launch = replace(agent.launch, env=agent.launch.env | env)
        yield agent


def wakeup(seconds):
    return Call("ScheduleWakeup", {"delaySeconds": seconds, "reason": "CI runs", "prompt": "Look.", "noop": False})


def openai_error(status, code, message):
    return Fail(status, body={"error": {"type": code, "code": code, "message": message}})


def assert_called_for(agent, failure, words):
    job = agent.dispatch(failure, flags=MENDED)
    need = agent.bed.await_need(job, "idle_but_held")
    assert words in need.sentence and need.action.name == "jump"
    assert agent.bed.job(job).nudges == ()
    agent.bed.run("cancel", job)


def test_codex_with_no_money_or_no_room_calls_a_person(bed):
    with prepared(bed, "codex") as agent:
        agent.start()
        assert_called_for(agent, openai_error(429, "insufficient_quota", "You exceeded your quota."), "billing")
        assert_called_for(agent, openai_error(429, "usage_not_included", "No."), "billing")
        assert_called_for(agent, openai_error(401, "invalid_api_key", "Incorrect API key provided"), "Sign in")
        assert_called_for(agent, openai_error(400, "context_length_exceeded", "Too long."), "context is full")


def test_claude_with_no_room_or_no_login_calls_a_person_and_the_advice_works(bed):
    with prepared(bed, "claude") as agent:
        agent.launch = subscribed(agent.launch)
        agent.start()
        assert_called_for(agent, Fail(401, "OAuth token has expired.", "authentication_error", NO_RETRY), "/login")
        job = agent.dispatch(Fail(400, "prompt is too long: 250000 tokens > 200000 maximum"), flags=MENDED)
        assert "context is full" in (sentence := bed.await_need(job, "idle_but_held").sentence)
        agent.model.playbook.add(replace(agent.script, steps=FOOTER))
        agent.submit("/clear")
        assert agent.await_advice("retry").command in sentence
        bed.run("retry", job)
        agent.await_completion()


@pytest.mark.timeout(300)
def test_claude_is_left_to_wait_for_its_wakeup(bed):
    with prepared(bed, "claude") as agent:
        job = agent.start().dispatch(wakeup(60), Say("I will look again."), EndTurn(), *FOOTER, flags=MENDED)
        agent.await_holds(fresh_idle="wakeup_pending")
        until(lambda: bed.job(job).status == "completed", agent.screen, seconds=200)
        assert bed.job(job).nudges == () and "needs_person" not in bed.events(job)


def test_a_deadline_or_a_cancel_ends_the_wait_and_the_wakeup(bed):
    with prepared(bed, "claude") as agent:
        job = agent.start().dispatch(wakeup(3000), flags=(*MENDED, "--timeout", "8"))
        until(lambda: not bed.job(job).active, agent._story)
        assert bed.job(job).nudges == () and "needs_person" not in bed.events(job)
        job = agent.dispatch(wakeup(3000))
        agent.await_holds(fresh_idle="wakeup_pending")
        assert bed.json("cancel", job)["stopped"] is True
        agent.submit(agent.model.script(Call("CronList", {})).prompt)
        until(lambda: "No scheduled jobs" in agent.screen(), agent.screen)


def test_a_job_for_an_attached_session_is_checked_in_that_sessions_folder(bed):
    with prepared(bed, "claude") as agent:
        launch = agent.launch
        commit(agent.workspace, {"a": "a", "sub/b": "b"})
        started = subprocess.run(
            [*launch.argv, "--bg", "hello"], env=launch.env, cwd=launch.workspace, capture_output=True, text=True
        )
        argv = ("claude", "attach", re.search(r"attach (\w+)", started.stdout)[1])
        agent.launch, agent.footer_asks = replace(launch, argv=argv, workspace=launch.workspace / "sub"), True
        agent.start()
        check = ("--require", "check:test -e a")
        # A background session must move to a work tree of its own before it may use its tools for editing.
        by_shell = Improvise(lambda lines: Shell(f"echo Done. > {shlex.quote(lines['write'])}"))
        job = agent.dispatch(by_shell, SEAL, Call("EnterWorktree", {"name": "w"}), flags=check)
        agent.await_holds(side_effects="check_failed")
        assert "has moved to" in bed.run("explain", job).stdout
        bed.run("cancel", job)
        agent.press("Left")  # it is `claude agents` from now on
        until(lambda: agent.look().observation.reason == "session_list", agent.screen)
        bed.run("dispatch", agent.pane, "This would start another session.", code=3)
        until(lambda: agent.press("Enter") or agent.look().observation.state == "idle", agent.screen)
        job = agent.dispatch(*FOOTER, flags=check)
        agent.await_completion()
        assert bed.job(job).binding.cwd == str(launch.workspace / ".claude" / "worktrees" / "w")


@pytest.mark.parametrize(("name", "flags"), [("claude", ()), ("qwen", ("--no-chat-recording",))])
def test_a_job_completes_with_the_transcript_switched_off(bed, name, flags):
    with prepared(bed, name, CLAUDE_CODE_SKIP_PROMPT_HISTORY="1") as agent:
        agent.launch = replace(agent.launch, argv=(*agent.launch.argv, *flags))
        agent.start()
        for command in ("touch one.txt", "touch two.txt"):
            stall = Stall()
            job = agent.dispatch(stall, Shell(command, ask=True), Say("Half."), EndTurn(), *FOOTER, flags=MENDED)
            stall.release.set()
            agent.approve(command)
            agent.await_completion()
            assert [nudge.kind for nudge in bed.job(job).nudges] == ["unsealed"]


@pytest.mark.parametrize("name", ["claude", "qwen"])
def test_with_colour_off_a_suggestion_is_no_draft_and_a_draft_is_no_suggestion(bed, name):
    with prepared(bed, name, "colourless", CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION="1") as agent:
        agent.start()
        for _ in range(3):
            agent.dispatch(*FOOTER, Say("Done."), EndTurn(), Say("run the tests"))
            agent.await_completion()
        agent.await_draft("run the tests" if name == "claude" else "Scripted job")
        agent.paste("my own words")
        agent.press("Home")
        until(lambda: agent.look().pane.cursor[0] == 2, agent.screen)
        assert "draft" in bed.run("dispatch", agent.pane, "More.", code=3).stderr
        assert agent.look().reading.draft == "my own words"


def test_cline_cannot_complete_its_own_job_through_the_hub_that_another_pane_started(bed):
    with prepared(bed, "cline") as first:
        first.start().dispatch(Say("The hub runs now."))
        agent = first.neighbour()
        command = f"MAM_ROOT={bed.root.path} {PANEWATCH} complete 0000000a --reason mine > said 2>&1"
        job = agent.dispatch(Shell(command), flags=("--id", "0000000a"))
        agent.past_footer(agent.script.exhausted.is_set)
        assert "may not operate its own job" in (agent.workspace / "said").read_text()
        assert bed.job(job).active
