"""Many panes with agents' screens. Four in five pass for Claude Code; the fifth is a puppet with an active job."""

import json
import re
import shutil
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil

from policy.terms import Terms
from tests.bed import PUPPET, Puppet, until
from watcher.operations.jobs.dispatch import dispatch

FIXTURES = Path(__file__).parents[2] / "fixtures"
SCREEN = FIXTURES / "screens/claude/idle__after_turn__120x40"
TRANSCRIPT = min((FIXTURES / "records/claude/projects").glob("*/*.jsonl"))


def crowd(bed, size):
    """Returns the puppets, each working on a job."""
    bed.tmux("set", "-g", "default-size", "120x40")
    puppets = [quick_puppet(bed, number) for number in range(size // 5)]
    for _ in range(size - len(puppets)):
        look_alike(bed)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda puppet: give_job(bed, puppet), puppets))
    return puppets


def quick_puppet(bed, number):
    """With the environment that `panewatch run` gives, but without its start-up time."""
    control = bed.folder / f"crowd{number}"
    script = f'MAM_SESSION_UUID={uuid.uuid4()} MAM_AGENT_PID=$$ exec "$@"'
    argv = ["/bin/sh", "-c", script, "sh", sys.executable, "-IS", PUPPET, str(control)]
    puppet = Puppet(bed, bed.backend.open_window(argv, str(bed.workspace)), control)
    until(control.exists)
    return puppet


def give_job(bed, puppet):
    job = dispatch(replace(bed.context), puppet.pane, "Do the work.", Terms(require=("report",)), when_idle_seconds=60)
    puppet.order(state="working", text=SCREEN.with_suffix(".txt").read_text().rstrip())
    return job.job_id


def look_alike(bed, state="idle"):
    """A process called claude, with a recorded screen, status file and transcript, so that the real reader runs."""
    script = 'printf "%s" "$(cat "$0")"; exec -a claude sleep 86400'
    pane = bed.backend.open_window(["bash", "-c", script, str(SCREEN.with_suffix(".ansi"))], str(bed.folder))
    pid, session, now_ms = bed.backend.list_panes(pane)[0].pid, str(uuid.uuid4()), time.time() * 1000
    home = bed.folder / "home/.claude"
    project = home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(bed.folder))
    for folder in (project, home / "sessions"):
        folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(TRANSCRIPT, project / f"{session}.jsonl")
    status = {"pid": pid, "sessionId": session, "cwd": str(bed.folder), "status": state}
    (home / f"sessions/{pid}.json").write_text(json.dumps(status | {"startedAt": now_ms, "statusUpdatedAt": now_ms}))
    return pane


def cpu_percent(pids, seconds):
    """Of one core, for these processes and the children that they have waited for."""

    def used():
        return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)

    before, began = used(), time.monotonic()
    time.sleep(seconds)
    return 100 * (used() - before) / (time.monotonic() - began)


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6


def server_pid(bed):
    return int(bed.tmux("display", "-p", "#{pid}"))
