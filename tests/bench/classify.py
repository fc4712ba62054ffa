"""CPU time to classify one screen, over every recorded screen with its styles."""

import time
from statistics import median

from fixtures.screens import PROFILES, recorded
from tests.bench.table import Row
from watcher.agents.screen.classifier import classify

ROUNDS = 9


def measure() -> list[Row]:
    """A screen's figure is the median of its rounds."""
    costs = []
    for shot in recorded():
        profile, screen = PROFILES[shot.agent], shot.screen()
        rounds = []
        for _ in range(ROUNDS):
            started = time.thread_time()
            classify(profile, screen)
            rounds.append(time.thread_time() - started)
        costs.append(median(rounds) * 1000)
    value = f"median {median(costs):.2f} ms, worst {max(costs):.2f} ms"
    return [Row(f"classifying one of {len(costs)} recorded screens", value, "under 1 ms", max(costs) < 1)]
