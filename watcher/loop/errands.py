"""Slow work off the loop. A tick starts it, and a later tick collects it."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

Errand = Future[None]
StartErrand = Callable[[Callable[[], object]], Errand]


def start_thread(work: Callable[[], object], done: Callable[[], None]) -> Errand:
    """The watcher does not exit before it has ended, so it may own processes and be in the middle of typing."""
    errand = Errand()

    def run() -> None:
        try:
            work()
            errand.set_result(None)
        except Exception as error:  # noqa: BLE001 - whoever collects the errand gets it
            errand.set_exception(error)
        done()

    Thread(target=run, name="errand").start()
    return errand
