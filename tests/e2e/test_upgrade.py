"""A release is upgraded in place, with its watcher, its jobs and its queue running."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from functools import partial

import pytest

from tests.support.bed import until
from tests.support.installing import PROJECT, RELEASES, install, new_environment, run
from tests.support.repos import git, repository, write
from tests.support.tasks import job_of

HAS_HISTORY = (
    subprocess.run(["git", "-C", PROJECT, "cat-file", "-e", RELEASES["0.1"]], capture_output=True).returncode == 0
)
pytestmark = pytest.mark.skipif(not HAS_HISTORY, reason="it needs a clone with its history")

COMMANDS = """
import json, click
from watcher.cli.group import panewatch

def walk(command, path):
    yield path, sorted(word for one in command.params for word in (*one.opts, *one.secondary_opts) if word[0] == "-")
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from walk(command.get_command(None, name), f"{path} {name}")

print(json.dumps(dict(walk(panewatch, "panewatch"))))
"""
READINGS = ["jobs", "show 00000001", "explain 00000001", "explain 00000004", "result 00000001", "result 00000004"]
READINGS += [
    "wait 00000001",
    "wait 00000003",
    "shadow stats",
    "shadow show 00000001",
    "shadow replay",
    "status",
    "prune",
]
READINGS += ["show ffffffff", "accept 00000003", "panes --all"]


def fields(value, path=""):
    if isinstance(value, dict):
        return {path} | {name for key, inner in value.items() for name in fields(inner, f"{path}.{key}")}
    return {path} | {name for inner in value for name in fields(inner, path)} if isinstance(value, list) else {path}


def interface(bed, command):
    """Its commands and flags; and on the sample registry, the exit code and JSON fields of each reading."""
    root, found = bed.folder / "sample", {}
    shutil.copytree(PROJECT / "fixtures/registries/format-1", root)
    for words in READINGS:
        argv = [command, "--root", root, *words.split(), "--json"]
        done = subprocess.run(argv, env=bed.env, capture_output=True, text=True)
        found[words] = {f"exit {done.returncode}", *fields(json.loads(done.stdout or "null"))}
    shutil.rmtree(root)
    listed = json.loads(run(command.with_name("python"), "-I", "-c", COMMANDS))
    return found | {name: set(flags) for name, flags in listed.items()}


def run_installed(bed, command, *words, code=0, **more_env):
    done = subprocess.run([command, *words], env=bed.env | more_env, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done
    with suppress(TypeError):
        bed.end_later(bed.snapshot()["pid"])
    return done


def follow_footer(agent, job):
    (agent.work_dir(job) / "report-final.md.tmp").write_text("Done.")
    assert agent.order(run=re.search("seal it by running: (.*)", agent.prompts[-1])[1])["returncode"] == 0
    agent.show("idle")


@pytest.mark.slow
def test_an_upgrade_keeps_the_interface_and_the_jobs_and_hands_no_old_watcher_what_it_would_misread(bed):
    environment = new_environment(bed.folder / "venv")
    command = install(environment, bed.folder / "old", "0.1")
    released = interface(bed, command)

    panewatch = partial(run_installed, bed, command)

    bed.configure("quiet_seconds = 0.5\n")
    agent, other, by_hand = bed.puppet(), bed.puppet(), {"MAM_ROOT": str(bed.folder / "by-hand")}
    job = panewatch("dispatch", agent.pane, "Work.", "--require", "command:true", MAM_AUTOSTART="1").stdout[:8]
    old_pid, stored = bed.snapshot()["pid"], bed.lines("audit")
    persons = subprocess.Popen(
        [command, "watch", "--quiet-seconds=0.5"], env=bed.env | by_hand, stderr=subprocess.DEVNULL
    )
    bed.stack.enter_context(persons)
    bed.stack.callback(persons.kill)
    until((bed.folder / "by-hand/state/watcher.json").exists)
    theirs = json.loads(
        panewatch("dispatch", other.pane, "Work.", "--require", "command:true", "--json", **by_hand).stdout
    )

    install(environment, bed.folder / "new")
    upgraded = interface(bed, command)
    assert [(name, word) for name, words in released.items() for word in words - upgraded[name]] == []

    follow_footer(agent, job)
    assert "replacing the watcher" in panewatch("wait", job, "--until", "approved", MAM_AUTOSTART="1").stderr
    assert bed.snapshot()["pid"] != old_pid
    panewatch("accept", job)
    assert (panewatch("result", job).stdout, bed.lines("audit")[: len(stored)]) == ("Done.", stored)

    for words in (("dispatch", agent.pane, "Work.", "--unattended"), ("queue", "add", "Work.", "--on", agent.pane)):
        assert "watch --stop" in panewatch(*words, code=3, **by_hand, MAM_AUTOSTART="1").stderr
    other.work_dir = lambda _: bed.folder / theirs["work_dir"]
    follow_footer(other, theirs["job_id"])
    assert "watch --stop" in panewatch("wait", theirs["job_id"], "--timeout", "0.1", code=124, **by_hand).stderr
    assert persons.poll() is None and len(agent.prompts) == 1
    panewatch("watch", "--stop", **by_hand)
    bed.start("watch", "--quiet-seconds=0.5", env=by_hand, stderr=subprocess.DEVNULL)
    panewatch("wait", theirs["job_id"], "--until", "approved", **by_hand)
    panewatch("accept", theirs["job_id"], **by_hand)


def test_a_job_and_a_queue_begun_under_the_last_release_finish_under_this_one(bed):
    environment = new_environment(bed.folder / "venv")
    command = install(environment, bed.folder / "old", "0.2")
    panewatch = partial(run_installed, bed, command, MAM_AUTOSTART="1")
    tree, queued = (
        repository(bed.folder / name, {"app": "old\n", "tests/one": "kept\n"}) for name in ("own", "queued")
    )
    agent, worker = (bed.puppet(cwd=folder, panewatch=command) for folder in (tree, queued))
    bed.configure("quiet_seconds = 0.5\ncommit = true\n")

    write(tree, {"notes": "a person's, from before the job\n"})
    checks = "--require", "changes", "--require", "keep:tests/**", "--require", "check:grep -q good app"
    job = panewatch("dispatch", agent.pane, "Work.", *checks).stdout[:8]
    write(tree, {"app": "bad\n"})
    follow_footer(agent, job)
    then = "git -c user.name=t -c user.email=t@example.invalid commit -qam $MARK-$MAM_TASK"
    for name, more in {"a": (), "b": ("--after", "a"), "c": ("--before", "touch prepared")}.items():
        flags = "--name", name, "--on", worker.pane, "--unattended", *checks, "--then", then, *more
        panewatch("queue", "add", f"Do {name}.", *flags, MARK="stored")
    bed.await_holds(job, side_effects="check_failed")
    until(lambda: worker.prompts and len(bed.snapshot()["jobs"]) == 2)
    write(queued, {"app": "good a\n"})
    old = bed.snapshot()
    assert (old["version"], old["queue"]["counts"]["running"], old["queue"]["counts"]["waiting"]) == ("0.2.0", 1, 2)

    install(environment, bed.folder / "new")
    assert "replacing the watcher" in panewatch("wait", job, code=4).stderr
    assert bed.snapshot()["pid"] != old["pid"]
    bed.await_holds(job, side_effects="check_failed")

    # Only the old start point tells that this file was there, and that the notes are not the agent's.
    agent.show("working")
    write(tree, {"app": "good\n", "tests/one": "weakened\n"})
    follow_footer(agent, job)
    until(lambda: "tests/one" in bed.json("explain", job)["conditions"]["side_effects"]["sentence"])
    agent.show("working")
    write(tree, {"tests/one": "kept\n"})
    follow_footer(agent, job)
    assert bed.await_status(job, "completed").completed_by == "inferred"
    diff = panewatch("diff", job).stdout
    assert "+good" in diff and "notes" not in diff

    for name in "abc":
        task_job = job_of(bed, name)
        write(queued, {"app": f"good {name}\n"})
        follow_footer(worker, task_job)
    assert [task["state"] for task in json.loads(panewatch("queue", "wait", "--json").stdout)] == ["done"] * 3
    assert git(queued, "log", "-3", "--format=%s").split() == ["stored-c", "stored-b", "stored-a"]
    assert ((queued / "prepared").exists(), len(agent.prompts), len(worker.prompts)) == (True, 1, 3)
    log = (bed.root.path / "watcher.log").read_text()
    assert "Traceback" not in log and "unexpected" not in log, log
