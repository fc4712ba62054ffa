"""CPU time to classify one screen, over every recorded screen with its styles."""

import time
from statistics import median

from fixtures.screens import PROFILES, recorded
from tests.bench.table import Row
from watcher.agents.screen.classifier import classify

ROUNDS = 9


def milliseconds(profile, screen):
    started = time.thread_time()
    classify(profile, screen)
    return (time.thread_time() - started) * 1000


def measure() -> list[Row]:
    """A screen's figure is the median of its rounds. Each round takes all screens, so a slow moment spoils only one."""
    screens = [(PROFILES[shot.agent], shot.screen()) for shot in recorded()]
    rounds = [[milliseconds(*one) for one in screens] for _ in range(ROUNDS)]
    costs = [median(times) for times in zip(*rounds, strict=True)]
    value = f"median {median(costs):.2f} ms, worst {max(costs):.2f} ms"
    return [Row(f"classifying one of {len(costs)} recorded screens", value, "under 1 ms", max(costs) < 1)]
