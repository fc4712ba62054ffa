"""Carrying out what keys ask for, off the screen's thread, and the line that says what came of it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import monotonic

from watcher.console.actions import JUMP, KeyAction
from watcher.console.rows import Row
from watcher.context import Context
from watcher.errors import PanewatchError

MESSAGE_SECONDS = 15.0
_MAX_AT_ONCE = 32


class ActionRunner:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Its own threads: checks can take minutes, and the loaders must not queue up behind them.
        self._threads = ThreadPoolExecutor(_MAX_AT_ONCE)
        self._busy: dict[str, tuple[str, list[str]]] = {}
        self._message, self._message_at = ("", False), 0.0

    def tell(self, text: str, is_failure: bool = False) -> None:
        self._message, self._message_at = (text, is_failure), monotonic()

    @property
    def message(self) -> tuple[str, bool] | None:
        """The latest news, or else what is still under way."""
        if self._message[0] and monotonic() - self._message_at < MESSAGE_SECONDS:
            return self._message
        under_way = [" ".join([doing, *remarks[-1:]]) for doing, remarks in self._busy.values()]
        return (" · ".join(under_way), False) if under_way else None

    @property
    def is_busy(self) -> bool:
        return bool(self._busy)

    def is_busy_with(self, row: Row) -> bool:
        return row.key in self._busy

    def start(self, action: KeyAction, row: Row) -> "asyncio.Future[str]":
        """The row is busy from now until `finish`. A jump waits for nothing, and nothing waits for it."""
        remarks: list[str] = []
        if action is not JUMP:
            self._busy[row.key] = f"{row.where}: {action.name}…", remarks

        def run() -> str:
            said = action.run(replace(self._context, tell=remarks.append), row)
            kept = [] if action.tells_progress else remarks
            return " ".join([said, *(remark[:1].upper() + remark[1:] for remark in kept)])

        return asyncio.wrap_future(self._threads.submit(run))

    async def finish(self, action: KeyAction, row: Row, started: "asyncio.Future[str]") -> bool:
        """True if it was done."""
        try:
            self.tell(await started)
        except (PanewatchError, OSError) as error:
            self.tell(f"{row.where}: {error}", True)
            return False
        finally:
            if action is not JUMP:
                del self._busy[row.key]
        return True

    def close(self) -> None:
        self._threads.shutdown()
