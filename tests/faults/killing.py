"""Killing the watcher at random moments."""

import os
import subprocess
from contextlib import suppress

ROUNDS = int(os.environ.get("STRESS_ROUNDS", 12))


def kill_at_random(process, chance, seconds):
    with suppress(subprocess.TimeoutExpired):
        process.wait(chance.uniform(0, seconds))
    process.kill()
    process.communicate()
