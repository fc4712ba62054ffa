"""One tool call: its own context, its caller, and its end when the client gives up. Runs on a worker thread."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from anyio.from_thread import check_cancelled
from mcp.server.mcpserver import Context as McpContext

from watcher.agents.keyboard import PaneBusy, PaneUnclear
from watcher.clock import SystemClock
from watcher.context import Context
from watcher.errors import Refused
from watcher.mcp.results import Result
from watcher.operations.authority import with_stated_sessions
from watcher.text import printable

T = TypeVar("T")
R = TypeVar("R", bound=Result)
Request = McpContext[Any, Any]

# Codex gives its servers no session id in the environment, but sends these with each call. For a sub-agent they differ.
_SESSION_KEYS = ("threadId", "sessionId")
_BUSY_POLL_SECONDS = 0.25


class _CancellableClock(SystemClock):
    def sleep(self, seconds: float) -> None:
        super().sleep(seconds)
        check_cancelled()


class Call:
    def __init__(self, base: Context, request: Request) -> None:
        meta: Mapping[str, object] = request.request_context.meta or {}
        sessions = [value for key in _SESSION_KEYS if isinstance(value := meta.get(key), str)]
        self.notes: list[str] = []
        """What a command would say on stderr."""
        self.context = dataclasses.replace(
            base,
            tell=lambda message: self.notes.append(printable(message)),
            caller_environ=with_stated_sessions(base.caller_environ, sessions),
        )

    def noted(self, result: R) -> R:
        result.notes = list(dict.fromkeys(self.notes))
        return result

    def cancellable(self) -> Context:
        """Only for work that types nothing: a prompt must never be left between its paste and its Enter."""
        return dataclasses.replace(self.context, clock=_CancellableClock())

    def when_idle(self, seconds: float, send: Callable[[], T]) -> T:
        """Waits for a busy pane here, not in the operation, so that a call which was cancelled sends nothing later."""
        clock = _CancellableClock()
        began = clock.now()
        while True:
            try:
                return send()
            except PaneBusy as busy:
                if clock.now().since(began) >= seconds:
                    if isinstance(busy, PaneUnclear):
                        raise
                    cause = str(busy).partition(". ")[0]
                    raise Refused(f"{cause}. Call this tool again, or see `panes` for another agent.") from busy
            clock.sleep(_BUSY_POLL_SECONDS)
