"""Waiting on a condition, never for a fixed time."""

import time

PATIENCE_SECONDS = 60


def until(condition, what="the condition", seconds=PATIENCE_SECONDS):
    """Poll until `condition()` is true, and return its value."""
    give_up = (began := time.monotonic()) + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"timed out waiting for {what() if callable(what) else what}"
        # A costly condition must leave the CPU to what it waits for.
        time.sleep(min(max(0.03, time.monotonic() - began), 0.5))
        began = time.monotonic()
    return value
