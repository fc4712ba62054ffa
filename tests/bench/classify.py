"""CPU time to classify one screen, over every recorded screen with its styles."""

import time
from statistics import median

from fixtures.screens import PROFILES, recorded
from watcher.agents.classifier import classify

ROUNDS = 9


def measure() -> dict[str, float]:
    """Milliseconds for the median screen and for the worst. A screen's figure is the median of its rounds."""
    costs = []
    for shot in recorded():
        profile, screen = PROFILES[shot.agent], shot.screen()
        rounds = []
        for _ in range(ROUNDS):
            started = time.thread_time()
            classify(profile, screen)
            rounds.append(time.thread_time() - started)
        costs.append(median(rounds) * 1000)
    return {"median_ms": median(costs), "worst_ms": max(costs)}


if __name__ == "__main__":
    print(measure())
