"""The console: it keeps what is on display fresh, and hands each key to `Keys`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType

from watcher.console import bars
from watcher.console.body import Body
from watcher.console.composer import draft_lines
from watcher.console.cursor import RowCursor
from watcher.console.details import Details, Inspector
from watcher.console.diffs import Changes, read_changes
from watcher.console.keys import Keys
from watcher.console.loading import Listing, PaneLoader, ReviewLoader
from watcher.console.panels import Panel
from watcher.console.whole_text import WholeText, read_whole_text
from watcher.context import Context

if TYPE_CHECKING:
    from watcher.operations.admin.fleet import LiveFleet

POLL_SECONDS = 0.5
SLOW_POLL_SECONDS = 3.0


class Console(App[None], inherit_bindings=False):
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit")]

    def __init__(self, context: Context, fleet: "LiveFleet | None" = None, leave_on_jump: bool = False) -> None:
        # The terminal's own colours, so that it suits a light one too, and panes look as they do in tmux.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.fault: BaseException | None = None
        self._reading, self._body = context, Body(lambda: context.clock.now().wall)
        self.keys = Keys(context, self._body, self._follow, leave_on_jump)
        self._guard, self.tell = self.keys.guard, self.keys.action_runner.tell
        self._pane_loader, self._review_loader = PaneLoader(context, fleet), ReviewLoader(context)
        self._inspector, self._details, self._changes = Inspector(context), Details(""), Changes()
        self._whole = WholeText()
        self._panes, self._queue = Listing([], mode="starting"), Listing([])
        self._wake_details, self._wake_queue, self._wake_diff = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._header, self._draft, self._notice, self._footer = map(Panel, ("header", "draft", "notice", "footer"))

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._body
        yield self._draft
        yield self._notice
        yield self._footer

    def on_mount(self) -> None:
        self.run_worker(_poll(self._read_panes, POLL_SECONDS, asyncio.Event()))
        self.run_worker(_poll(self._read_details, POLL_SECONDS, self._wake_details))
        self.run_worker(_poll(self._read_queue, SLOW_POLL_SECONDS, self._wake_queue))
        self.run_worker(_poll(self._read_diff, SLOW_POLL_SECONDS, self._wake_diff))

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def close(self) -> None:
        """Once `run` has returned, and no thread is reading."""
        self.keys.action_runner.close()
        self._inspector.close()
        self._review_loader.close()

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback. The command reports the fault as it does any other."""
        self.fault = self.fault or getattr(error, "error", error)
        self.exit()

    @property
    def cursor(self) -> RowCursor:
        return self.keys.cursor

    @property
    def steady(self) -> bool:
        """A key pressed now would act on the selected row."""
        return monotonic() >= self._guard.steady_at

    async def _read_panes(self) -> None:
        self._panes = await asyncio.to_thread(self._pane_loader.read)
        self._take_rows(self.keys.pane_cursor, self._panes)

    async def _read_queue(self) -> None:
        self._queue = await asyncio.to_thread(self._review_loader.read, frozenset(self.keys.labelled))
        self._take_rows(self.keys.queue_cursor, self._queue)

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

    async def _read_diff(self) -> None:
        if (row := self.cursor.row) and self._body.shows_diff(row):
            self._changes = await asyncio.to_thread(read_changes, self._reading, row, self._body.first_file)
            self._draw()
        elif row and self._body.view == "whole":
            self._whole = await asyncio.to_thread(read_whole_text, self._reading, row)
            self._draw()

    def _draw(self, asked: bool = False) -> None:
        keys, row, body = self.keys, self.cursor.row, self._body
        if keys.leaving and not keys.action_runner.is_busy:
            self.exit()
            return
        details = self._details if row and row.key == self._details.key else Details("")
        changes = self._changes if row and row.key == self._changes.key else Changes()
        subject = (row.subject, body.helping) if row else None
        if self._guard.point(subject, asked, monotonic()):
            body.rewind()
            self._wake_details.set()
            self._wake_diff.set()
        # A key on a job is about its report or its diff, so the wait begins when that is up.
        read_for = changes.subject if body.shows_diff(row) else details.subject
        if row and not body.helping and (read_for == row.subject or row.dialog or not row.job_id):
            self.call_after_refresh(self._drawn, subject)
        whole = self._whole if row and row.key == self._whole.key else WholeText()
        is_empty = not (keys.reviewing or self._panes.rows or self._panes.mode == "starting")
        body.show(row, details, changes, whole, is_empty)
        body.table.show(keys.cursor, bars.why_empty(keys.cursor.filter, keys.reviewing, self._panes))
        self._draw_bars()

    def _draw_bars(self) -> None:
        keys, cursor = self.keys, self.cursor
        self._header.show(bars.header, self._panes, self._queue, keys.reviewing)
        self._draft.show(draft_lines, keys.composer.content)
        self._notice.show(bars.message, *keys.action_runner.message or (bars.reminder(cursor, keys.filtering), False))
        if self._body.helping:
            self._footer.show(bars.message, "Any key goes back.", False)
        elif draft := keys.composer.draft:
            self._footer.show(bars.draft_footer, draft.purpose.verb, self.steady)
        else:
            typed = cursor.filter if keys.filtering else None
            self._footer.show(bars.footer, cursor.row, self.steady, keys.reviewing, typed)

    def _drawn(self, subject: object) -> None:
        if self._guard.drawn(subject, monotonic()):
            self.set_timer(self._guard.steady_at - monotonic(), self._draw)

    def on_key(self, event: events.Key) -> None:
        key = event.character if event.is_printable and event.character else event.key
        if key == "ctrl+c":
            return
        event.stop()
        event.prevent_default()
        reviewed, view = self.keys.reviewing, (self._body.view, self._body.first_file)
        self.keys.press(key, event.time)
        if self.keys.reviewing != reviewed:
            self._wake_queue.set()
        if (self._body.view, self._body.first_file) != view:
            self._wake_diff.set()
        self._draw(asked=True)

    def on_paste(self, event: events.Paste) -> None:
        self.keys.paste(event.text)
        self._draw()

    def _follow(self, outcome: Awaitable[None]) -> None:
        async def then_draw() -> None:
            await outcome
            self._wake_queue.set()
            self._draw(asked=True)

        self.run_worker(then_draw())


async def _poll(read: Callable[[], Awaitable[None]], seconds: float, wake: asyncio.Event) -> None:
    while True:
        wake.clear()
        await read()
        with suppress(TimeoutError):
            await asyncio.wait_for(wake.wait(), seconds)
