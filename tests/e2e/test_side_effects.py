"""Declared side effects, checked by the watcher itself."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support.bed import until


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, "-C", folder, *args], check=True, capture_output=True)


def failure(bed, job):
    bed.await_holds(job, side_effects="check_failed")
    return bed.json("explain", job)["conditions"]["side_effects"]["sentence"]


def test_git_push_passes_only_when_the_remote_holds_the_commit(bed):
    remote, clone = bed.folder / "remote.git", bed.folder / "clone"
    git(bed.folder, "init", "--bare", "-b", "main", remote)
    git(bed.workspace, "init", "-b", "main")
    git(bed.workspace, "remote", "add", "origin", remote)
    git(bed.workspace, "commit", "--allow-empty", "-m", "old")
    git(bed.workspace, "push", "origin", "main")
    git(bed.workspace, "commit", "--allow-empty", "-m", "the work")
    watcher = bed.watch("--commit")
    exact, anywhere = bed.puppet(), bed.puppet()
    job, loose_job = exact.dispatch("--require", "git-push:origin/main"), anywhere.dispatch("--require", "git-push")
    exact.finish(job)
    anywhere.finish(loose_job)
    assert "origin/main does not hold" in failure(bed, job) and "origin does not hold" in failure(bed, loose_job)

    git(bed.workspace, "push", "origin", "main:other")
    bed.await_status(loose_job, "completed")
    assert bed.job(job).status == "running"
    # It arrives on main beneath someone else's commit.
    git(bed.folder, "clone", "-b", "other", remote, clone)
    git(clone, "commit", "--allow-empty", "-m", "on top")
    git(clone, "push", "origin", "other:main")
    bed.kill(watcher.pid)
    bed.watch("--commit")
    bed.await_status(job, "completed")


def test_a_file_must_be_the_one_that_the_manifest_names(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "file:결과 1.txt")
    output, draft = bed.workspace / "결과 1.txt", agent.work_dir(job) / "report-final.md.tmp"
    draft.write_text("Done.")
    assert "requires the file" in bed.run("report", "finalize", draft.parent, code=2).stderr
    assert draft.exists()
    output.write_text("one")
    agent.seal(job)
    output.write_text("two")
    agent.show("idle")
    assert "has changed since" in failure(bed, job)
    output.write_text("one")
    bed.await_status(job, "completed")


def test_http_is_tried_again_until_it_answers_well(bed):
    statuses = [503]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses[-1])
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        bed.watch("--commit")
        agent = bed.puppet()
        job = agent.dispatch("--require", f"http:http://127.0.0.1:{server.server_port}/health")
        agent.finish(job)
        assert "503" in failure(bed, job)
        statuses.append(200)
        bed.await_status(job, "completed")
        server.shutdown()


def test_a_command_runs_only_after_the_other_five_pass_and_a_failure_shows_its_output(bed):
    bed.watch("--commit")
    agent, runs = bed.puppet(), bed.workspace / "runs"
    job = agent.dispatch("--require", "command:echo >> runs; printf '%s tests failed' 3; test -e mended")
    agent.seal(job)
    bed.await_holds(job, fresh_idle="working", side_effects="check_waiting")
    assert not runs.exists()
    agent.show("idle")
    assert "exit 1: 3 tests failed" in failure(bed, job)
    assert "3 tests failed" in bed.run("wait", job, code=4).stderr
    (bed.workspace / "mended").touch()
    bed.await_status(job, "completed")
    assert len(runs.read_text()) >= 2


def test_the_watcher_never_runs_what_a_manifest_names(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "command:true")
    agent.seal(job)
    path = agent.work_dir(job) / "manifest.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"side_effects": [{"require": "command:touch x", "evidence": "touch x"}]}))
    agent.show("idle")
    bed.await_holds(job, side_effects="no_evidence")
    path.write_text(json.dumps(manifest | {"side_effects": [{"require": "command:true", "evidence": "touch x"}]}))
    assert "another command or address than the job requires" in failure(bed, job)
    assert not (bed.workspace / "x").exists()


def test_a_hanging_check_delays_no_other_pane_and_ends_with_the_watcher_or_its_timeout(bed):
    watcher = bed.watch("--commit")
    slow, quick, pid_file = bed.puppet(), bed.puppet(), bed.workspace / "pid"
    slow_job = slow.dispatch("--require", "command:echo $$ > pid; exec sleep 600")
    slow.finish(slow_job)
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    job = quick.dispatch("--require", "report")
    quick.finish(job)
    bed.await_status(job, "completed")
    assert (bed.holds(slow_job), bed.job(slow_job).needs_person) == ({"side_effects": "check_running"}, None)
    watcher.terminate()
    assert (watcher.wait(), bed.context.kernel.state(pid)) == (0, None)
    bed.configure("check_timeout_seconds = 0.2")
    watcher = bed.watch("--commit")
    assert "no result after 0.2 s" in failure(bed, slow_job)
    watcher.terminate()
    watcher.wait()
