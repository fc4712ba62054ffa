"""Slow work off the loop. A tick starts it, and a later tick collects it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from watcher.context import Context
from watcher.files import LOCK_TIMEOUT_SECONDS

_THREAD_NAME = "errand"

Errand = Future[None]
StartErrand = Callable[[Callable[[], object]], Errand]


def errand_context(context: Context) -> Context:
    """For one errand's thread. It acts for the operator, may wait for locks, and is no agent's child."""
    return replace(context, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS, caller_pid=1, caller_environ={})


def await_errands() -> None:
    """Before the root is given up, or the next watcher would take their work for cut short."""
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join()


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

    threading.Thread(target=run, name=_THREAD_NAME).start()
    return errand
