"""One call on a thread of its own. Unlike a pool's, the thread need not keep the process from exiting."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_thread(call: Callable[[], T], name: str, daemon: bool) -> Future[T]:
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as error:  # noqa: BLE001 - whoever collects the result gets it
            result.set_exception(error)

    Thread(target=run, name=name, daemon=daemon).start()
    return result
