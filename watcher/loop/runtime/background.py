"""Slow work off the loop. A tick starts it, and a later tick collects it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

from policy.instants import Instant
from policy.recovery.remedies import IN_USE_PATIENCE_SECONDS
from watcher.context import Context
from watcher.files import LOCK_TIMEOUT_SECONDS
from watcher.text import one_line
from watcher.threads import in_thread

_THREAD_NAME = "background call"
_RETRY_SECONDS = 2.0

BackgroundCall = Future[object]
StartBackgroundCall = Callable[[Callable[[], object]], BackgroundCall]


class RetryState(NamedTuple):
    """A background call has failed, time after time."""

    first: Instant
    last: Instant
    why: str

    @classmethod
    def after(cls, earlier: "RetryState | None", error: BaseException, now: Instant) -> "RetryState":
        return cls(earlier.first if earlier else now, now, one_line(str(error) or repr(error), 400).rstrip("."))

    def allows_a_try(self, now: Instant) -> bool:
        return now.since(self.last) >= _RETRY_SECONDS

    def needs_a_person(self, now: Instant) -> bool:
        return now.since(self.first) >= IN_USE_PATIENCE_SECONDS


def background_call_context(context: Context) -> Context:
    """For one background call's thread. It acts for the operator, may wait for locks, and is no agent's child."""
    return replace(context, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS, caller_pid=1, caller_environ={})


def await_background_calls() -> None:
    """Before the root is given up, or the next watcher would take their work for cut short."""
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join()


def start_thread(work: Callable[[], object], done: Callable[[], None] = lambda: None) -> BackgroundCall:
    """The watcher does not exit before it has ended, so it may own processes and be in the middle of typing."""
    background_call = in_thread(work, _THREAD_NAME, daemon=False)
    background_call.add_done_callback(lambda _: done())
    return background_call
