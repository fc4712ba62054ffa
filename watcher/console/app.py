"""The console: it keeps its rows fresh, and does what each key asks."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from shadow.attempts import Key
from watcher.console import bars
from watcher.console.actions import ACTIONS, JUMP, LABELS, Action
from watcher.console.body import Body
from watcher.console.cursor import RowCursor
from watcher.console.details import Details, Inspector
from watcher.console.key_guard import KeyGuard
from watcher.console.panels import Panel
from watcher.console.rows import Row
from watcher.console.survey import Listing, PaneSurvey, ReviewSurvey
from watcher.context import Context
from watcher.errors import PanewatchError

if TYPE_CHECKING:
    from watcher.operations.admin.fleet import LiveFleet

POLL_SECONDS = 0.5
REVIEW_POLL_SECONDS = 3.0
MESSAGE_SECONDS = 15.0


class Console(App[None], inherit_bindings=False):
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit")]

    def __init__(self, context: Context, fleet: "LiveFleet | None" = None, leave_on_jump: bool = False) -> None:
        # The terminal's own colours, so that it suits a light one too, and panes look as they do in tmux.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.fault: BaseException | None = None
        self.last_command: str | None = None
        """For another host. It is printed on leaving, in one piece, so that it can be copied."""
        self._operating, self._leave_on_jump = context, leave_on_jump
        self._pane_survey, self._review_survey = PaneSurvey(context, fleet), ReviewSurvey(context)
        self._inspector, self._details = Inspector(context), Details("")
        self._panes, self._queue = Listing([], mode="starting"), Listing([])
        self._pane_cursor, self._queue_cursor, self._guard = RowCursor(), RowCursor(), KeyGuard()
        self._reviewing = self._typing = False
        self._message, self._message_at = ("", False), 0.0
        self._busy: set[str] = set()
        self._labelled: set[Key] = set()
        self._wake_details, self._wake_queue = asyncio.Event(), asyncio.Event()
        self._body = Body(lambda: context.clock.now().wall)
        self._header, self._notice, self._footer = Panel("header"), Panel("notice"), Panel("footer")

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._body
        yield self._notice
        yield self._footer

    def on_mount(self) -> None:
        self.run_worker(_poll(self._read_panes, POLL_SECONDS, asyncio.Event()))
        self.run_worker(_poll(self._read_details, POLL_SECONDS, self._wake_details))
        self.run_worker(_poll(self._read_queue, REVIEW_POLL_SECONDS, self._wake_queue))

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def close(self) -> None:
        """Once `run` has returned, and no thread is reading."""
        self._inspector.close()
        self._review_survey.close()

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback. The command reports the fault as it does any other."""
        self.fault = self.fault or getattr(error, "error", error)
        self.exit()

    @property
    def cursor(self) -> RowCursor:
        return self._queue_cursor if self._reviewing else self._pane_cursor

    @property
    def steady(self) -> bool:
        """A key pressed now would act on the selected row."""
        return monotonic() >= self._guard.steady_at

    def tell(self, text: str, is_failure: bool = False) -> None:
        self._message, self._message_at = (text, is_failure), monotonic()

    async def _read_panes(self) -> None:
        self._panes = await asyncio.to_thread(self._pane_survey.read)
        self._take_rows(self._pane_cursor, self._panes)

    async def _read_queue(self) -> None:
        self._queue = await asyncio.to_thread(self._review_survey.read, frozenset(self._labelled))
        self._take_rows(self._queue_cursor, self._queue)

    def _take_rows(self, cursor: RowCursor, listing: Listing) -> None:
        if cursor.update(listing.rows) and cursor is self.cursor:
            self._guard.shuffled(monotonic())
        self._draw()

    async def _read_details(self) -> None:
        if row := self.cursor.row:
            details = await asyncio.to_thread(self._inspector.read, row)
            if details != self._details:
                self._details = details
                self._draw()

    def _draw(self, asked: bool = False) -> None:
        cursor, row = self.cursor, self.cursor.row
        details = self._details if row and row.key == self._details.key else Details("")
        subject = (row.subject, self._body.helping) if row else None
        if self._guard.point(subject, asked, monotonic()):
            self._body.rewind()
            self._wake_details.set()
        # A label is about the report, so the wait begins when that is up.
        if row and not self._body.helping and (details.key or not row.reviewed):
            self.call_after_refresh(self._drawn, subject)
        self._body.show(row, details)
        self._header.show(bars.header, self._panes, self._queue, self._reviewing)
        self._body.table.show(cursor, self._why_empty())
        self._notice.show(bars.message, *self._standing_message())
        if self._body.helping:
            self._footer.show(bars.message, "Any key goes back.", False)
        else:
            self._footer.show(bars.footer, row, self.steady, self._reviewing, cursor.filter if self._typing else None)

    def _drawn(self, subject: object) -> None:
        if self._guard.drawn(subject, monotonic()):
            self.set_timer(self._guard.steady_at - monotonic(), self._draw)

    def _why_empty(self) -> str:
        if self.cursor.filter:
            return f"No row matches {self.cursor.filter!r}. Esc shows them all."
        if self._reviewing:
            return "Nothing to review. `panewatch shadow stats` has the totals."
        waiting = self._panes.mode == "starting"
        return "Looking…" if waiting else "No pane has an agent. Start one with `panewatch run -- claude`."

    def _standing_message(self) -> tuple[str, bool]:
        cursor = self.cursor
        if self._message[0] and monotonic() - self._message_at < MESSAGE_SECONDS:
            return self._message
        if cursor.rows and not cursor.row:
            return "The selected row has gone. Choose another with j or k.", False
        return (
            f"Only rows that match {cursor.filter!r}. Esc shows all." if cursor.filter and not self._typing else "",
            False,
        )

    def on_key(self, event: events.Key) -> None:
        key = event.character if event.is_printable and event.character else event.key
        if key == "ctrl+c":
            return
        event.stop()
        event.prevent_default()
        self.tell("")
        if self._typing:
            self._type(key)
        elif self._body.helping and key not in (" ", "b"):
            self._body.helping = False
        elif key in ACTIONS:
            self._act(ACTIONS[key], self._guard.fire(event.time))
        elif key == "enter":
            self._act(JUMP, steady=True)
        else:
            self._navigate(key)
        self._draw(asked=True)

    def _type(self, key: str) -> None:
        typed = self.cursor.filter
        self._typing = key not in ("enter", "escape")
        self.cursor.narrow(typed + key if len(key) == 1 else {"escape": "", "backspace": typed[:-1]}.get(key, typed))

    def _navigate(self, key: str) -> None:
        cursor, page, end = self.cursor, self._body.table.page, len(self.cursor.rows) + 1
        steps = {"j": 1, "down": 1, "k": -1, "up": -1, "pagedown": page, "pageup": -page}
        steps |= {"g": -end, "home": -end, "G": end, "end": end}
        match key:
            case _ if key in steps:
                cursor.move(steps[key])
            case "n":
                cursor.go_to_next_waiting()
            case " " | "b":
                self._body.turn(1 if key == " " else -1)
            case "tab":
                self._body.zoomed = not self._body.zoomed
            case "r":
                self._reviewing, self._body.zoomed = not self._reviewing, False
                self._wake_queue.set()
            case "/":
                self._typing = True
            case "escape":
                cursor.narrow("")
            case "?":
                self._body.helping = True
            case "q":
                self.exit()

    def _act(self, action: Action, steady: bool) -> None:
        row = self.cursor.row
        if row is None:
            self.tell("No row is selected. Choose one with j or k.", True)
        elif row.remote:
            command = (action is not JUMP and row.remote.act) or row.remote.look
            self.last_command = command
            self.tell(f"That is on {row.remote.host}. Run: {command}" if command else f"{row.where}: {row.note}")
        elif not action.applies(row):
            self.tell(f"Nothing was done to {row.where}: {action.lacking}.", True)
        elif not steady:
            self.tell("Nothing was done: that had only just come up. Read it, then press again.", True)
        elif action.consents and not self._body.has_shown_dialog(row):
            self._body.show_more_of_dialog()
            self.tell("Nothing was done: here is more of the dialog. Read it, then press again.", True)
        elif row.key in self._busy:
            self.tell(f"Nothing was done: the last key for {row.where} is still being carried out.", True)
        else:
            self._busy.add(row.key)
            self.tell(f"{row.where}: {action.name}…")
            self.run_worker(self._perform(action, row))

    async def _perform(self, action: Action, row: Row) -> None:
        remarks: list[str] = []
        context = replace(self._operating, tell=remarks.append)
        try:
            self.tell(" ".join([await asyncio.to_thread(action.run, context, row), *remarks]))
        except (PanewatchError, OSError) as error:
            self.tell(f"{row.where}: {error}", True)
        else:
            self._follow_up(action, row)
        self._busy.discard(row.key)
        self._draw(asked=True)

    def _follow_up(self, action: Action, row: Row) -> None:
        if action is JUMP and self._leave_on_jump:
            self.exit()
        if action in LABELS.values() and row.job_id and row.attempt_id:
            self._labelled.add((row.job_id, row.attempt_id))
            self._wake_queue.set()
            if (selected := self._queue_cursor.row) and selected.key == row.key:
                self._queue_cursor.move(1)


async def _poll(read: Callable[[], Awaitable[None]], seconds: float, wake: asyncio.Event) -> None:
    while True:
        wake.clear()
        await read()
        with suppress(TimeoutError):
            await asyncio.wait_for(wake.wait(), seconds)
