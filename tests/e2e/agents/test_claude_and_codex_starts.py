"""However the real agent was started, by `run` or plainly, and before or after the watcher."""

import json

from fixtures.agents.launch import write
from fixtures.model.steps import FOOTER, Say
from tests.e2e.agents.real import real_agent
from tests.support.bed import until


def test_claude_under_run_raises_no_dialog_is_a_candidate_in_shadow_and_completes_with_commit(bed):
    shadow = bed.watch()
    with real_agent(bed, "claude") as claude:
        job = claude.dispatch(*FOOTER)
        bed.run("wait", job, "--until", "approved")
        until(lambda: bed.lines("shadow", "log")[-1]["verdict"] == "candidate_approved", "the log line")
        assert (bed.job(job).status, bed.job(job).blockers) == ("running", ())
        shadow.terminate()
        shadow.wait()
        bed.watch("--commit")
        claude.await_completion()


def test_a_claude_started_plainly_before_the_watcher_asks_until_it_is_set_up(bed):
    with real_agent(bed, "claude", under_run=False) as claude:
        bed.watch("--commit")
        job = claude.dispatch(*FOOTER)
        for step in ("report-final.md.tmp", "report finalize"):
            until(lambda step=step: step in " ".join(claude.await_dialog().text.split()), claude.screen)
            bed.run("approve", claude.pane)
        claude.await_completion()
        assert len(bed.job(job).blockers) == 2
        claude.set_up("claude")
        again = claude.neighbour()
        job = again.dispatch(*FOOTER, flags=())
        again.await_completion(by="worker")
        assert bed.job(job).blockers == ()


def test_after_setup_a_plain_codex_names_its_session_before_any_prompt(bed):
    with real_agent(bed, "codex", under_run=False, start=False) as codex:
        codex.set_up("codex")
        codex.start()
        first = until(lambda: codex.look().observation.session.id, codex.screen)
        job = codex.dispatch(Say("Later."))
        assert (bed.job(job).binding.session.id, bed.job(job).binding.capabilities.shared_daemon) == (first, True)


def test_a_claude_whose_screen_never_shows_that_a_turn_is_over_takes_job_after_job(bed):
    bed.watch("--commit")
    with real_agent(bed, "claude", start=False) as claude:
        settings = {"showTurnDuration": False, "statusLine": {"type": "command", "command": "echo my status"}}
        write(claude.launch.home / ".claude" / "settings.json", json.dumps(settings))
        claude.start()
        for _ in range(2):
            claude.dispatch(*FOOTER)
            claude.await_completion()
