"""The honest path, through the command line."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.bed import PANEWATCH, until

REPORT = "# 보고서\n\nAll [bold]done[/].\n"


def test_shadow_logs_the_candidate_and_leaves_the_commit_to_accept(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    assert "cannot be accepted" in bed.run("accept", job, code=3).stderr
    agent.finish(job, REPORT)
    bed.run("wait", job, "--until", "approved")
    assert f"panewatch accept {job}" in bed.run("wait", job, code=4).stderr
    assert [line["verdict"] for line in bed.lines("shadow", "log")][-1] == "candidate_approved"
    explained = bed.run("explain", job[:4]).stdout.splitlines()
    assert [line.split()[0] for line in explained[1:7]] == ["✓"] * 6
    assert explained[-1] == f"Next: panewatch accept {job}"
    assert bed.job(job).status == "running"

    assert bed.json("accept", job)["completed_by"] == "inferred"
    bed.run("accept", job)
    (agent.work_dir(job) / "report-final.md").write_text("changed afterwards")
    assert bed.run("result", job).stdout == REPORT
    until(lambda: bed.job(job).pending_notification is None)
    assert bed.events(job) == ["started", "needs_person", "completed"]


def test_with_commit_the_watcher_completes_the_job(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    assert agent.panewatch("event", "completed", agent.work_dir(job))["returncode"] == 3
    agent.finish(job)
    record = bed.json("wait", job)
    assert (record["status"], record["completed_by"], record["blocked_reason"]) == ("completed", "inferred", None)
    assert bed.json("explain", job)["verdict"] == "candidate_approved"
    committed = bed.lines("audit")[-1]
    assert (committed["request"], committed["source"]) == ("inferred_completed", "watcher")
    until(lambda: f"job={job} by=inferred" in bed.watcher_log.read_text())
    assert "watcher already runs" in bed.run("watch", code=3).stderr


@pytest.mark.parametrize(("terminal", "agreed"), [("completed", True), ("error", False)])
def test_the_gate_goes_on_judging_after_the_workers_own_terminal(bed, terminal, agreed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch()
    agent.seal(job)
    assert agent.panewatch("event", terminal, agent.work_dir(job))["returncode"] == 0
    version = bed.job(job).version
    agent.show("idle")
    outcome = until(lambda: [line for line in bed.lines("shadow", "log") if line["event"] == "outcome"])[0]
    assert (outcome["verdict"], outcome["agreed"]) == ("candidate_approved", agreed)
    assert (bed.job(job).status, bed.job(job).version) == (terminal, version)


def test_the_agent_changes_folder_and_its_shell_resets_path(bed):
    agent = bed.puppet()
    job = agent.dispatch(prompt="첫 줄\r\n둘째 줄; #{pane_id} $(date)")
    [pasted] = agent.prompts
    assert pasted.startswith("첫 줄\n둘째 줄; #{pane_id} $(date)\n\n[panewatch job")
    Path(re.search("report to: (.*)", pasted)[1]).write_text(REPORT)
    for step in ("seal it", "say it is done"):
        done = agent.order(run=f"cd /; PATH=/none; unset MAM_ROOT; {re.search(f'{step} by running: (.*)', pasted)[1]}")
        assert done["returncode"] == 0, done
    assert bed.run("result", job).stdout == REPORT


def test_the_work_folder_is_ignored_by_git_with_no_tracked_file_edited(bed):
    subprocess.run(["git", "init", "-q"], cwd=bed.workspace, check=True)
    bed.puppet().dispatch()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=bed.workspace) == b""


def test_a_one_megabyte_prompt_and_a_fifty_megabyte_report_work(bed):
    bed.watch("--commit")
    agent, prompt, report = bed.puppet(), "한글 \x1b[201~ text\n" * 60_000, "0123456789" * 5_300_000
    job = bed.json("dispatch", agent.pane, "-", "--require", "report", stdin=prompt)["job_id"]
    assert agent.prompts[0].startswith(f"Read the file {agent.work_dir(job)}/brief.md")
    assert (agent.work_dir(job) / "brief.md").read_text() == prompt
    agent.finish(job, report)
    bed.await_status(job, "completed")
    assert bed.run("result", job).stdout == report


def test_a_program_that_reads_lines_gets_the_whole_job_as_one(bed):
    agent = bed.puppet("lines")
    agent.dispatch(prompt="y\ny\ny")
    assert len(agent.prompts) == 1


def test_without_a_watcher_explain_says_so(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    agent.finish(job)
    explained = bed.json("explain", job)
    assert (explained["verdict"], explained["conditions"]["fresh_idle"]["reason"]) == ("hold", "no_watcher")
    assert explained["next"] == "panewatch watch"
    bed.run("accept", job, code=3)
    bed.run("wait", job, "--timeout", "0.2", code=124)


def test_the_demo_runs_with_no_terminal_beside_a_users_own_policy_and_leaves_nothing(tmp_path):
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy/__init__.py").write_text("raise SystemExit('not ours')")
    argv = [PANEWATCH, "demo", "--json"]
    done = subprocess.run(argv, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert [(one["idle_means_done"], one["gate"]["status"], one["gate"]["reason"]) for one in outcomes] == [
        (True, "completed", None),
        (True, "pending", "no_anchor"),
        (True, "running", "report_tmp"),
        (True, "running", "agent_replaced"),
        (True, "running", "blocked"),
        (True, "running", "check_failed"),
        (True, "running", "check_failed"),
    ]
    found = [outcomes[index]["gate"]["conditions"]["side_effects"]["sentence"] for index in (0, 5, 6)]
    assert "check:sh tests/port.sh" in found[0] and found[1].startswith("changes") and found[2].startswith("keep:")
    assert not Path(re.search(r"/\S*panewatch-demo-\w+", outcomes[2]["gate"]["next"])[0]).exists()
    assert os.listdir(os.environ["HOME"]) == []


def test_the_demo_takes_a_list_to_a_branch_past_a_conflict_and_a_cheat():
    done = subprocess.run([PANEWATCH, "demo"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    told, log = done.stdout.split("$ git log")
    assert re.search(r"add-a-page-on-\w+ +conflicted", told) and re.search(r"sort-\S+ +emptied a test", told)
    assert sorted(re.findall(r"landed as (\w+)", told)) == sorted(re.findall(r"(?m)^(\w{7}) (?:Add|Sort)", log))
    assert told.count("landed as") == 3 and os.listdir(os.environ["HOME"]) == []


def test_the_command_prints_its_help_and_its_version(bed):
    assert "dispatch" in bed.run("--help").stdout
    assert re.fullmatch(r"panewatch \d+\.\d+\.\d+\n", bed.run("--version").stdout)
