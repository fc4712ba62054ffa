"""Jobs on the real Claude Code and Codex. The tests of one agent share its pane, as a day's jobs would."""

import shlex
from contextlib import contextmanager

import pytest

from fixtures.model.steps import FOOTER, Delegate, EndTurn, Fail, Question, Say, Shell, Stall
from tests.e2e.agents.real import approve_once_and_complete, cancel_mid_turn, change_session_and_retry, on
from tests.support.bed import PANEWATCH, until

ALL, BOTH = ("claude", "codex", "plain-codex"), ("claude", "codex")


@contextmanager
def running_until_the_end(agent, name):
    """A step that starts a background command. The command ends with the block."""
    flag = agent.workspace / name
    (agent.workspace / "serve").write_text('while [ ! -e "$1" ]; do sleep 0.1; done\n')
    try:
        yield Shell(f"sh serve {name}", background=True)
    finally:
        flag.touch()


def allow_if_asked(agent):
    """Codex runs a command in its sandbox unasked."""
    if agent.kind == "claude":
        agent.await_state("blocked")
        until(lambda: agent.look().observation.dialog, agent.screen)
        agent.bed.run("approve", agent.pane)


@contextmanager
def submit_keys(agent, keys):
    path = agent.bed.root.agents / f"{agent.kind}.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"[keys]\nsubmit = {keys!r}\n[input]\nack_seconds = 1.0\n")
    try:
        yield
    finally:
        path.unlink()


@on(*ALL)
def test_a_job_meets_a_permission_dialog_is_approved_once_and_completes(agent):
    approve_once_and_complete(agent)
    assert agent.bed.job(agent.job_id).binding.capabilities.shared_daemon == (agent.kind == "plain-codex")


@on(*BOTH)
def test_the_workers_own_completed_comes_before_idle_and_the_next_dispatch_is_delivered(agent):
    """Codex's sandbox cannot write the registry, so there the event goes by the spool."""
    last = Stall()
    agent.dispatch(*FOOTER, last, flags=["--wait"])
    agent.await_completion(by="worker")
    agent.reach(last)
    told = str(agent.model.requests[-1].body.get("input", [""])[-1])
    assert ("spool" in told) == (agent.kind == "codex"), told
    second = agent.bed.start("dispatch", agent.pane, "/a prompt like a command goes by brief.md", "--wait")
    last.release.set()
    assert second.wait(60) == 0, second.stderr.read()
    agent.await_state("idle")


@on(*BOTH)
def test_the_agent_changes_folder_before_it_writes_and_its_shell_resets_path(agent):
    (agent.workspace / "sub").mkdir()
    job = agent.dispatch(Shell("cd sub"), *FOOTER)
    agent.await_completion()
    assert agent.bed.job(job).binding.work_dir.startswith(f"{agent.workspace}/.mam/work/")
    assert list((agent.workspace / "sub").iterdir()) == []
    back = agent.model.script(Shell(f"cd {shlex.quote(str(agent.workspace))}"))
    agent.submit(back.prompt)
    until(back.exhausted.is_set, agent.screen)
    agent.await_state("idle")


@on(*ALL)
def test_a_background_shell_holds_its_job_but_a_dev_server_from_an_earlier_turn_holds_nothing(agent):
    bed = agent.bed
    with running_until_the_end(agent, "server-ends") as server:
        job = agent.dispatch(server, *FOOTER)
        allow_if_asked(agent)
        bed.await_holds(job, fresh_idle="background_shell")
        assert "server-ends" in bed.run("explain", job).stdout
        bed.run("complete", job, "--reason", "the server is meant to stay")
        with running_until_the_end(agent, "build-ends") as build:
            job = agent.dispatch(build, *FOOTER)
            allow_if_asked(agent)
            bed.await_holds(job, fresh_idle="background_shell")
            assert "build-ends" in bed.run("explain", job).stdout
        agent.await_completion()
        assert ["server-ends" in work.name for work in agent.look().observation.background] == [True]
    until(lambda: not agent.look().observation.background, agent.screen)
    bed.ticks()
    bed.await_seen(agent.pane, "idle", seconds=1)  # The shell's end may wake the agent for a turn.
    agent.await_state("idle")


@on(*BOTH)
def test_the_turn_ends_while_a_subagent_runs_and_its_dialog_comes_later(agent):
    stall = Stall()
    job = agent.dispatch(Delegate(agent.model.script(stall, Shell("touch child.txt", ask=True)).prompt), *FOOTER)
    agent.bed.await_holds(job, fresh_idle="background_subagent")
    stall.release.set()
    agent.bed.run("approve", agent.pane, "--dialog", agent.await_dialog().id)
    agent.await_completion()
    assert (agent.workspace / "child.txt").exists()


@on(*BOTH)
@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (Fail(400), "turn_error"),
        (Fail(429, "limit", "usage_limit_reached", (("x-should-retry", "false"),)), "turn_usage_limit"),
    ],
    ids=["an_api_error", "a_usage_limit"],
)
def test_the_turn_ends_in(agent, failure, reason):
    job = agent.dispatch(*FOOTER, failure)
    agent.bed.await_holds(job, report_finalized="seal_voided", fresh_idle=reason)
    agent.bed.await_need(job, "idle_but_held")
    agent.bed.run("wait", job, code=4)
    agent.bed.await_judged(job)
    until(lambda: not agent.bed.job(job).unsent)
    events = agent.bed.events(job)
    assert events[events.index("started") :].count("needs_person") == 1


@on(*BOTH)
def test_sealed_then_esc_then_idle_holds_until_sealed_again(agent):
    stall = Stall()
    job = agent.dispatch(*FOOTER, stall)
    agent.reach(stall)
    agent.press("Escape")
    agent.bed.await_holds(job, report_finalized="seal_voided", fresh_idle="turn_interrupted")
    command = shlex.join([PANEWATCH, "report", "finalize", agent.bed.job(job).binding.work_dir])
    agent.bed.run("say", job, agent.model.script(Shell(command)).prompt)
    agent.await_completion()


@on(*BOTH)
def test_sealed_then_a_denial_then_idle_holds(agent):
    job = agent.dispatch(*FOOTER, Shell("touch denied.txt", ask=True))
    agent.bed.run("deny", agent.pane, "--dialog", agent.await_dialog().id)
    ending = "turn_denied" if agent.kind == "claude" else "turn_interrupted"
    agent.bed.await_holds(job, report_finalized="seal_voided", fresh_idle=ending)
    assert not (agent.workspace / "denied.txt").exists()


@on(*BOTH)
def test_the_agent_is_compacting(agent):
    stall = Stall()
    summary = (stall, Say("A summary."))
    # Codex's /compact takes no text, so there the summary is the rest of the job's script.
    job = agent.dispatch(Say("Half done."), EndTurn(), *summary)
    agent.await_state("idle")
    agent.submit("/compact" if agent.kind == "codex" else f"/compact {agent.model.script(*summary).prompt}")
    agent.bed.await_holds(job, report_finalized="report_absent", fresh_idle="compacting")
    stall.release.set()
    agent.bed.await_holds(job, report_finalized="report_absent")


@on("claude", "plain-codex")
def test_a_person_answers_in_the_pane_itself(agent):
    job = agent.dispatch(Shell("touch by-hand.txt", ask=True), *FOOTER)
    agent.await_dialog()
    agent.press_in_dialog("1")
    agent.await_completion()
    assert [blocker.cleared_by for blocker in agent.bed.job(job).blockers] == ["agent_record"]


@on(*BOTH)
def test_a_newer_dialog_with_the_same_words_replaces_the_one_that_the_operator_read(agent):
    agent.dispatch(*[Shell("touch twice.txt", ask=True)] * 2, *FOOTER)
    first = agent.await_dialog()
    agent.press_in_dialog("1")
    second = until(lambda: (now := agent.look().observation.dialog) and now.mark not in (None, first.mark) and now)
    agent.bed.run("approve", agent.pane, "--dialog", first.id, code=3)
    assert agent.look().observation.dialog.mark == second.mark
    agent.bed.run("approve", agent.pane)
    agent.await_completion()


@on("claude")
def test_a_question_is_answered_by_its_label(agent):
    agent.dispatch(Question("Which database?", ("SQLite", "Postgres")), *FOOTER)
    assert agent.await_dialog().kind == "question"
    agent.bed.run("answer", agent.pane, "Postgres")
    agent.await_completion()
    assert '"Which database?"="Postgres"' in str(agent.model.requests[-1].body)


@on(*BOTH)
def test_the_users_own_draft_is_never_sent_or_erased(agent):
    agent.paste("half a thought")
    assert "draft" in agent.bed.run("dispatch", agent.pane, "Do the work.", code=3).stderr
    assert agent.look().reading.draft == "half a thought"
    agent.press("C-u")
    agent.await_draft("")


@on(*BOTH)
def test_a_nested_agent_changes_nothing(agent):
    inner, outer = Stall(), Stall()  # Codex goes on by itself after a command has run for 10 s
    prompt = shlex.quote(agent.model.script(inner).prompt)
    path = shlex.quote(agent.launch.env["PATH"])  # Codex's login shell resets it
    command = f"env PATH={path} {'claude -p' if agent.kind == 'claude' else 'codex exec'} {prompt}"
    job = agent.dispatch(Shell(f"{command} </dev/null >nested.txt", ask=True), outer, *FOOTER)
    agent.bed.run("approve", agent.pane, "--dialog", agent.await_dialog().id)
    agent.reach(inner)
    agent.bed.await_judged(job)
    assert agent.bed.holds(job) == {"report_finalized": "report_absent", "fresh_idle": "working"}
    inner.release.set()
    outer.release.set()
    agent.await_completion()


@on("claude")
def test_enter_is_swallowed_and_the_agent_later_starts_a_turn_by_itself(agent):
    woken = Stall()
    with running_until_the_end(agent, "wakes") as command:
        agent.submit(agent.model.script(command, EndTurn(), woken).prompt)
        allow_if_asked(agent)
        until(lambda: agent.look().observation.background, agent.screen)
        with submit_keys(agent, ["Right"]):
            job = agent.dispatch(*FOOTER, code=4)
    agent.reach(woken)
    agent.bed.await_holds(job, execution_anchor="no_anchor", report_finalized="report_absent", fresh_idle="working")
    woken.release.set()
    agent.await_state("idle")
    assert agent.bed.job(job).status == "pending"


@on(*BOTH)
@pytest.mark.parametrize("remedy", ["cancel", "retry"])
def test_dispatch_is_killed_between_the_paste_and_enter(agent, remedy):
    bed, script = agent.bed, agent.model.script(*FOOTER)
    agent.job_id = script.marker.removeprefix("task-")
    with submit_keys(agent, ["Right"] * 1000):
        dispatch = bed.start("dispatch", agent.pane, script.prompt, "--id", agent.job_id, "--require", "report")
        until(lambda: any(text in agent.screen() for text in (script.marker, "[Pasted")), agent.screen)
        dispatch.kill()
        dispatch.wait()
    bed.run(remedy, agent.job_id)
    if remedy == "retry":
        agent.await_completion()
    agent.await_draft("")
    prompts = {text for request in agent.model.requests for text in request.prompts if script.marker in text}
    assert not any("attempt 1" in text for text in prompts)


@on(*BOTH)
def test_cancel_interrupts_and_takes_our_prompt_out_of_the_box(agent):
    cancel_mid_turn(agent)


@on(*ALL)
def test_clear_mid_job_breaks_attribution(agent):
    change_session_and_retry(agent, "/clear")


@on("plain-codex")
def test_two_panes_of_one_daemon_keep_their_own_jobs(agent):
    stall = Stall()
    job = agent.dispatch(*FOOTER, stall)
    other = agent.neighbour()
    other.dispatch(*FOOTER)
    other.await_completion()
    agent.bed.await_holds(job, fresh_idle="working")
    stall.release.set()
    agent.await_completion()
    assert agent.bed.job(job).session.id != agent.bed.job(other.job_id).session.id


@on("plain-codex")
def test_the_pane_is_closed_while_the_shared_daemon_runs_its_turn_on(agent):
    bed, stall = agent.bed, Stall()
    job = agent.dispatch(stall, *FOOTER, flags=["--timeout", "4s"])
    agent.reach(stall)
    bed.tmux("kill-pane", "-t", agent.pane)
    until(lambda: bed.holds(job) and "attribution" in bed.holds(job), "the pane's loss")
    assert "may still be running" in bed.run("retry", job, "--pane", bed.puppet().pane, code=3).stderr
    bed.await_need(job, "unconfirmed_stop")
    stall.release.set()
    agent.await_completion(by="worker")


@on(*BOTH)
def test_the_agent_is_killed_and_leaves_its_idle_prompt_on_screen(agent):
    job = agent.dispatch(Say("I will get to it."))
    agent.await_state("idle")
    agent.kill()
    agent.bed.await_need(job, "agent_exited")
    agent.bed.run("dispatch", agent.pane, "touch typed-into-the-shell", code=3)
    assert "typed-into-the-shell" not in agent.screen()
