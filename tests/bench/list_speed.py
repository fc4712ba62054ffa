"""A list on three agents, against the time that their work and the quiet window alone would take.

LIST_TASKS sets how many tasks.
"""

import math
import os
import time

from policy.gate.watch_state import Timing
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from tests.support.scripted_list import ScriptedList

AGENTS, WORK_SECONDS, TEST_SECONDS, QUIET_SECONDS, SLACK = 3, 10, 2, Timing().quiet_seconds, 1.15


def measure():
    size = int(os.environ.get("LIST_TASKS", 24))
    least = math.ceil(size / AGENTS) * (WORK_SECONDS + QUIET_SECONDS)
    with make_bed() as bed:
        project = ScriptedList(bed, f"sleep {TEST_SECONDS}\n")
        bed.watch(quiet=QUIET_SECONDS)
        began = time.time()
        project.load([""] * size, AGENTS, WORK_SECONDS)
        until(project.is_over, project.story, seconds=5 * least)
        tasks, commits = project.tasks(), len(project.subjects())
    seconds = max(task.ended_at for task in tasks) - began
    trial = min(task.started_at for task in tasks) - began
    value = f"{seconds:.0f} s, {seconds / least:.2f} times {least:g} s; {trial:.1f} s of it before the first task"
    return [
        Row(f"a list of {size}: commits on the branch", str(commits), str(size), commits == size),
        Row("from `queue load` to its last commit", value, f"{SLACK * least:.0f} s", seconds <= SLACK * least),
    ]
