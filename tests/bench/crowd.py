"""Many panes with agents' screens. Four in five pass for Claude Code; the fifth is a puppet with an active job."""

import itertools
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import psutil

from policy.jobs.options import JobOptions
from tests.support.bed import PUPPET, Puppet, until
from tests.support.look_alike import FIXTURES, WORKING, LookAlike
from watcher.operations.jobs.dispatch import dispatch

SCREEN = FIXTURES / "screens/claude/idle__after_turn__120x40"
IDLE_WATCHER_SECONDS = 120
"""The kernel counts CPU in steps of 10 ms, and an idle watcher uses less than one a second."""


def crowd(bed, size, spare=0):
    """Returns the puppets, each working on a job. It leaves room for `spare` panes of the caller's own."""
    bed.tmux("set", "-g", "default-size", "120x40")
    puppets = [quick_puppet(bed, number) for number in range(size // 5)]
    for _ in range(size - len(puppets) - spare):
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
    job = dispatch(
        replace(bed.context), puppet.pane, "Do the work.", JobOptions(require=("report",)), when_idle_seconds=60
    )
    puppet.order(state="working", text=SCREEN.with_suffix(".txt").read_text().rstrip())
    return job.job_id


def look_alike(bed, state="idle"):
    return LookAlike(bed, state).pane


@contextmanager
def at_work(agents):
    """Each redraws a line ten times a second and adds 2 KB to its transcript twice a second."""
    done = threading.Event()

    def work():
        for beat in itertools.takewhile(lambda _: not done.wait(0.1), itertools.count()):
            for agent in agents:
                agent.print(f"\0337\033[2;1H{beat} words so far\0338")
                if beat % 5 == 0:
                    agent.say("word " * 400)

    for agent in agents:
        agent.draw(WORKING)
        agent.record("busy")
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        try:
            yield
        finally:
            done.set()
            working.result()


def cpu_percent(pids, seconds):
    """Of one core, for these processes and the children that they have waited for."""

    def used():
        return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)

    before, began = used(), time.monotonic()
    time.sleep(seconds)
    return 100 * (used() - before) / (time.monotonic() - began)


def cpu_growth(base, other):
    """How much more CPU one idle watcher uses than another, measured at once so that both meet the same noise."""
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda watcher: cpu_percent([watcher.pid], IDLE_WATCHER_SECONDS), (base, other))
    return second / first - 1


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6


def server_pid(bed):
    return int(bed.tmux("display", "-p", "#{pid}"))
