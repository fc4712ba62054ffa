"""A long list on agents that take no time. Late tasks may cost no more than early ones.

LIST_TASKS sets how many tasks.
"""

import os
import subprocess
import time
from typing import NamedTuple

import psutil

from tests.bench.crowd import megabytes
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from tests.support.scripted_list import ScriptedList

AGENTS, MOST_MEGABYTES, MOST_GROWTH = 3, 80, 1.25
"""The growth allows for noise, and for the one file that each task adds to every later tree."""


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    kilobytes: int


def kilobytes(project):
    """Of all that stays: the root, the clean tree and the repository. The trees of running tasks come and go."""
    folders = project.bed.root.path, project.trees.with_name("clean"), project.top
    sizes = subprocess.run(["du", "-sk", *folders], capture_output=True, text=True).stdout
    return sum(int(line.split()[0]) for line in sizes.splitlines())


def measure():
    size, marks, memory = int(os.environ.get("LIST_TASKS", 200)), [], []
    with make_bed() as bed:
        project = ScriptedList(bed)
        watcher = psutil.Process(bed.watch().pid)
        project.load([""] * size, AGENTS)

        def ended():
            memory.append(megabytes(watcher.pid))
            return sum(not task.is_open for task in project.tasks())

        for count in (size * tenths // 10 for tenths in (1, 3, 7, 9)):
            until(lambda count=count: ended() >= count, project.story, seconds=30 * size)
            marks.append(Sample(time.monotonic(), sum(watcher.cpu_times()[:4]), kilobytes(project)))
        until(lambda: ended() and project.is_over(), project.story, seconds=30 * size)
        commits, left = len(project.subjects()), len(project.leftovers())
    rows = [
        Row(f"a list of {size}: commits on the branch", str(commits), str(size), commits == size),
        Row("trees and windows that are left", str(left), "0", not left),
        Row("the watcher's memory at its highest", f"{max(memory):.0f} MB", "80 MB", max(memory) < MOST_MEGABYTES),
    ]
    for what, values in zip(("seconds", "CPU seconds", "KB on disk"), zip(*marks, strict=True), strict=True):
        early, late = ((values[first + 1] - values[first]) / (size / 5) for first in (0, 2))
        is_flat = late <= MOST_GROWTH * early
        rows.append(Row(f"{what} a task, early -> late", f"{early:.2f} -> {late:.2f}", f"{MOST_GROWTH} times", is_flat))
    return rows
