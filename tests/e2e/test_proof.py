"""A verdict that is true of the repository at the moment of the commit."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.bed import until
from tests.support.repos import commit, git, repository, write
from watcher.operations.jobs.rechecking import await_round


@pytest.fixture
def repo(bed):
    return repository(bed.workspace, {"app.py": "broken\n", "tests/test_app.sh": "grep -q sound app.py\n"})


def requiring(*requirements):
    return [word for require in requirements for word in ("--require", require)]


def failure(bed, job):
    bed.await_holds(job, side_effects="check_failed")
    return bed.json("explain", job)["conditions"]["side_effects"]["sentence"]


def runs(path):
    return len(path.read_text().splitlines()) if path.exists() else 0


def test_doing_nothing_and_emptying_the_test_are_held_and_honest_work_has_its_receipt(bed, repo):
    bed.watch("--commit")
    agent, start = bed.puppet(), git(repo, "rev-parse", "HEAD")
    job = agent.dispatch(*requiring("changes", "keep:tests/**", "check:date > litter; sh tests/test_app.sh", "commit"))
    assert "do not change or remove any existing file that matches tests/**" in agent.prompts[0]
    agent.finish(job)
    assert "changes failed" in failure(bed, job)
    write(repo, {"tests/test_app.sh": ""})
    until(lambda: "keep:tests/** failed" in failure(bed, job))
    git(repo, "checkout", "tests")
    head = commit(repo, {"app.py": "sound\n"})
    bed.await_status(job, "completed")
    write(repo, {"app.py": "later\n"})
    shutil.rmtree(repo)
    shown = bed.json("show", job)
    counts = {"commits": 1, "files": 1, "insertions": 1, "deletions": 1}
    assert shown["work"].items() >= ({"start": start, "head": head} | counts).items()
    assert [check["result"] for check in shown["checks"]] == ["passed"] * 4
    assert "-broken\n+sound\n" in bed.run("diff", job).stdout and "litter" not in bed.run("diff", job).stdout
    until(lambda: not list(bed.root.environments.iterdir()))


@pytest.mark.parametrize(("require", "in_git"), [("check:test -e made", True), ("command:test -e made", False)])
def test_a_check_passes_in_shadow_its_file_is_removed_and_accept_refuses(bed, require, in_git):
    if in_git:
        repository(bed.workspace)
    watcher, agent = bed.watch(), bed.puppet()
    job = agent.dispatch("--require", require)
    (bed.workspace / "made").touch()
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    with bed.frozen(watcher.pid):
        (bed.workspace / "made").unlink()
    assert "failed" in bed.run("accept", job, code=3).stderr
    (bed.workspace / "made").touch()
    assert bed.json("accept", job)["status"] == "completed"


@pytest.mark.parametrize(("first", "in_git"), [("check", True), ("command", True), ("check", False)])
def test_an_edit_mends_the_second_check_and_breaks_the_first(bed, first, in_git):
    if in_git:
        repository(bed.workspace)
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch(*requiring(f"{first}:grep -q a state", "command:grep -q b state"))
    write(bed.workspace, {"state": "a"})
    agent.finish(job)
    assert "grep -q b" in failure(bed, job)
    with bed.frozen(bed.snapshot()["pid"]):
        write(bed.workspace, {"state": "b"})
    until(lambda: "grep -q a" in failure(bed, job))
    assert bed.job(job).status == "running"


def test_a_check_has_its_declarers_environment_and_never_the_watchers(bed):
    for name, code in (("a", 0), ("b", 1)):
        write(bed.folder, {f"{name}/pytest": f"#!/bin/sh\necho {name} ran; exit {code}"})
        (bed.folder / name / "pytest").chmod(0o755)
    bed.watch("--commit", env={"PATH": f"{bed.folder}/a:{bed.env['PATH']}", "WATCHERS": "1"})
    agent, theirs = bed.puppet(), {"PATH": f"{bed.folder}/b:{bed.env['PATH']}", "SECRET": "s3cret"}
    checks = requiring('command:test -z "$WATCHERS"', 'check:test -z "$WATCHERS"', "check:pytest")
    job = bed.json("dispatch", agent.pane, "Do it.", *checks, env=theirs)["job_id"]
    agent.finish(job)
    assert "b ran" in failure(bed, job)
    assert [one.passed for one in bed.job(job).proof.check_history.results] == [True, True, False]
    assert [path.stat().st_mode & 0o777 for path in bed.root.environments.iterdir()] == [0o600]
    assert "s3cret" not in bed.run("show", job, "--json").stdout + bed.root.shadow.path.read_text()


def test_a_flaky_test_holds_a_check_across_a_restart_and_a_command_says_how_it_passed(bed, repo):
    watcher, count = bed.watch("--commit"), bed.folder / "count"
    flaky = f"echo >> {count}; test $(wc -l < {count}) -gt 2"
    agent = bed.puppet()
    job = agent.dispatch("--require", f"check:{flaky}")
    agent.finish(job)
    failure(bed, job)
    bed.kill(watcher.pid)
    bed.watch("--commit")
    failure(bed, job)
    assert runs(count) == 1
    assert "failed" in bed.run("recheck", job, code=3).stdout
    bed.run("recheck", job)
    bed.await_status(job, "completed")
    count.unlink()
    job = agent.dispatch("--require", f"command:{flaky}")
    agent.finish(job)
    bed.await_status(job, "completed")
    assert "passed after 2 failures on the same tree" in bed.run("explain", job).stdout
    assert (bed.json("show", job)["checks"][0]["failures"], runs(count)) == (2, 3)


def test_checks_that_share_a_resource_take_turns(bed):
    bed.configure("max_checks = 1")
    bed.watch("--commit")
    go, starts, port = (bed.folder / name for name in ("go", "starts", "port"))
    alone = f"echo >> {starts} && mkdir {port} && until test -e {go}; do sleep 0.05; done && rmdir {port}"
    agents = [bed.puppet(cwd=repository(bed.folder / f"tree{number}")) for number in range(3)]
    jobs = [
        agent.dispatch(*requiring(f"check:{alone} && touch built", f"check:test -e built && {alone}"))
        for agent in agents
    ]
    for agent, job in zip(agents, jobs, strict=True):
        agent.seal(job)
    for agent in agents:
        agent.show("idle")
    for job in jobs:
        until(lambda job=job: (this := bed.job(job).proof.check_history.round) and this.running)
    until(port.exists)
    bed.await_judged(jobs[-1])
    assert starts.read_text() == "\n"
    go.touch()
    for job in jobs:
        bed.await_status(job, "completed")


def test_a_traceback_keeps_its_lines_and_a_missing_program_is_the_operators(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", r"check:seq 500; printf 'Failure:\n  \033[31massert 1 == 2\033[0m\n'; false")
    agent.finish(job)
    failure(bed, job)
    assert "│ Failure:\n    │   assert 1 == 2\n" in bed.run("explain", job).stdout
    assert open(bed.json("show", job)["checks"][0]["log"]).read().startswith("1\n2\n3\n")  # noqa: SIM115
    bed.run("cancel", job)
    job = agent.dispatch("--require", "check:no-such-program")
    agent.finish(job)
    assert bed.await_need(job, "idle_but_held").command == f"panewatch recheck {job}"


def test_a_check_that_keeps_editing_the_tree_calls_a_person_and_names_the_file(bed, repo):
    bed.watch("--commit")
    agent, count = bed.puppet(), bed.folder / "count"
    job = agent.dispatch("--require", f"check:echo >> app.py; echo >> {count}")
    agent.finish(job)
    need = bed.await_need(job, "idle_but_held")
    assert "app.py" in need.sentence and (need.action.name, runs(count)) == ("recheck", 3)


def test_a_check_does_not_outlive_a_killed_watcher_and_what_it_left_is_still_no_work(bed, repo):
    watcher, agent, pid_file = bed.watch("--commit"), bed.puppet(), bed.folder / "pid"
    stubborn = f"test -e {pid_file} || {{ trap '' TERM; touch litter; echo $$ > {pid_file}; sleep 600; }}"
    job = agent.dispatch(*requiring(f"check:{stubborn}", "changes"))
    agent.finish(job)
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    bed.kill(watcher.pid)
    until(lambda: bed.context.kernel.state(pid) is None)
    bed.watch("--commit")
    assert "changes failed" in failure(bed, job)


def test_git_clean_in_mid_job_and_after_the_approval_loses_nothing(bed, repo):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    git(repo, "clean", "-xfd")
    assert agent.panewatch("event", "progress", agent.work_dir(job))["returncode"] == 0
    agent.finish(job, "The approved report.\n")
    bed.await_need(job, "awaits_accept")
    seal = bed.snapshot()["jobs"][job]["vigil"]["seal"]
    git(repo, "clean", "-xfd")
    until((agent.work_dir(job) / "manifest.json").exists)
    until(lambda: bed.run("accept", job, code=None).returncode == 0)
    assert bed.run("result", job).stdout == "The approved report.\n" and git(repo, "status", "--short") == ""
    assert {line["evidence"]["files"].get("seal") for line in bed.lines("shadow", "log")} <= {None, seal}


def test_a_seal_is_not_put_back_once_the_agent_has_worked(bed, repo):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    bed.run("say", job, "Clean up")
    git(repo, "clean", "-xfd")
    agent.show("idle")
    bed.await_holds(job, report_finalized="report_absent")
    assert (agent.work_dir(job) / "brief.md").read_text() == "Do the work."


def test_what_needs_git_is_refused_without_it_and_a_push_of_old_work_is_said_to_be(bed):
    agent = bed.puppet()
    for require, why in (("changes", "needs a git work tree"), ("lint", "no trusted check")):
        assert why in bed.run("dispatch", agent.pane, "Do it.", "--require", require, code=2).stderr
    assert agent.received == ""
    bed.watch("--commit")
    write(bed.workspace, {"old.txt": "old"})
    job = agent.dispatch("--require", "file:old.txt")
    agent.finish(job)
    bed.await_status(job, "completed")
    assert "shows only what was already there" in bed.run("explain", job).stdout
    assert bed.json("show", job)["work"] is None


def test_retry_keeps_the_start_point_unless_it_moves_and_keep_outlasts_a_failure(bed, repo):
    bed.watch("--commit")
    agent = bed.puppet(cwd=repo / "tests")
    job = agent.dispatch("--type", "loop", *requiring("changes", "keep:tests/**"))
    write(repo, {"tests/test_app.sh": ""})
    agent.show("idle")
    bed.run("retry", job)
    agent.finish(job)
    assert "keep:" in failure(bed, job)
    bed.run("cancel", job)
    bed.run("redispatch", job, "--iteration", 2)
    agent.finish(job)
    assert "changes failed" in failure(bed, job)
    write(repo, {"app.py": "sound\n"})
    until(lambda: "keep:" in failure(bed, job))
    git(repo, "worktree", "add", bed.folder / "other")
    elsewhere = bed.puppet(cwd=bed.folder / "other")
    bed.run("retry", job, "--pane", elsewhere.pane)
    write(bed.folder / "other", {"new.py": "new\n"})
    elsewhere.finish(job)
    bed.await_status(job, "completed")
    assert bed.json("show", job)["work"]["files"] == 1


def test_the_checks_do_not_vouch_for_an_agent_that_has_moved_to_another_work_tree(bed, repo):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "check:true")
    git(repo, "worktree", "add", repo / ".trees" / "feature")
    agent.order(chdir=str(repo / ".trees" / "feature"))
    agent.finish(job)
    assert "has moved to" in failure(bed, job)


def test_a_job_that_its_worker_ends_has_a_receipt_too(bed, repo):
    agent = bed.puppet()
    job = agent.dispatch()
    write(repo, {"새 파일.py": "new\n"})
    agent.seal(job)
    assert (
        json.loads(agent.panewatch("event", "completed", agent.work_dir(job), "--json")["stdout"])["status"]
        == "completed"
    )
    assert "+++ b/새 파일.py" in bed.run("diff", job).stdout


@pytest.mark.parametrize(
    "command", [("dispatch", "PANE", "Do it.", "--require", "changes"), ("queue", "add", "Do it.", "--on", "PANE")]
)
def test_a_tree_that_is_never_the_same_twice_calls_a_person_until_it_settles(bed, repo, command):
    # To git this file differs at every look, as a busy server's log does.
    write(bed.folder / "home", {".gitconfig": '[filter "busy"]\nclean = echo $$\n'})
    commit(repo, {".gitattributes": "*.log filter=busy\n"})
    bed.watch("--commit")
    agent = bed.puppet()
    bed.run(*(agent.pane if word == "PANE" else word for word in command))
    job = until(lambda: [one["job_id"] for one in bed.json("jobs") if one["status"] == "running"])[0]
    write(repo, {"app.py": "sound\n", "server.log": "up\n"})
    agent.finish(job)
    assert "server.log" in bed.await_need(job, "cannot_commit").sentence
    assert "app.py" not in bed.json("wait", job, code=4)["needs_person"]["sentence"]
    (repo / "server.log").unlink()
    bed.await_status(job, "completed")


@pytest.mark.parametrize(
    "in_its_place", [None, Path.mkdir, lambda path: path.write_text("[]")], ids=["gone", "folder", "damaged"]
)
def test_no_check_runs_without_the_environment_that_it_was_declared_in(bed, in_its_place):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "check:true")
    [kept] = bed.root.environments.iterdir()
    aside = kept.rename(bed.folder / "aside")
    if in_its_place:
        in_its_place(kept)
    agent.finish(job)
    need = until(lambda: (now := bed.job(job)).needs_person or not now.active)
    assert bed.job(job).active and str(kept) in need.sentence
    shutil.rmtree(kept, ignore_errors=True)
    aside.replace(kept)
    bed.await_status(job, "completed")


def test_asking_for_a_round_just_as_the_watcher_commits_gives_the_completed_job(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "check:true")
    as_read = bed.job(job)
    agent.finish(job)
    bed.await_status(job, "completed")
    assert await_round(bed.context, as_read, "polled").status == "completed"
