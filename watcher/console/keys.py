"""What each key does, given what is on display and whether text is being typed."""

import asyncio
from collections.abc import Awaitable, Callable

from shadow.attempts import Key
from watcher.console.action_runner import ActionRunner
from watcher.console.actions import ACTIONS, JUMP, LABELS, KeyAction
from watcher.console.body import Body
from watcher.console.composer import Composer, Draft, purpose_of
from watcher.console.cursor import RowCursor
from watcher.console.editor import MAX_CHARS
from watcher.console.key_guard import KeyGuard
from watcher.console.navigation import navigate, type_filter
from watcher.console.rows import Row
from watcher.context import Context
from watcher.operations.opening import mark_opened
from watcher.operations.panes.jump import mark_read


class Keys:
    def __init__(
        self, context: Context, body: Body, follow: Callable[[Awaitable[None]], None], leave_on_jump: bool
    ) -> None:
        """`follow` awaits something in the background, and then draws again."""
        self._context, self._body, self._follow, self._leave_on_jump = context, body, follow, leave_on_jump
        self.pane_cursor, self.queue_cursor, self.guard = RowCursor(), RowCursor(), KeyGuard()
        self.composer, self.action_runner = Composer(), ActionRunner(context)
        self.reviewing = self.filtering = self.leaving = False
        self.labelled: set[Key] = set()
        self.last_command: str | None = None
        """For another host. It is printed on leaving, in one piece, so that it can be copied."""
        self._tell = self.action_runner.tell

    @property
    def cursor(self) -> RowCursor:
        return self.queue_cursor if self.reviewing else self.pane_cursor

    def press(self, key: str, pressed_at: float) -> None:
        self._tell("")
        self.leaving = False
        self._mark_read(pressed_at)
        if draft := self.composer.draft:
            self._write(draft, key, pressed_at)
        elif self.filtering:
            self.filtering = type_filter(key, self.cursor)
        elif self._body.helping and key not in (" ", "b"):
            self._body.helping = False
        elif purpose := purpose_of(key, self.cursor.row):
            # It opens on any row, since the words that are on their way must not be taken for keys that act.
            draft = self.composer.open(purpose, self.cursor.row or Row(key="", where="no row"))
            if draft.hopeless:
                self._tell(f"Nothing can be sent: {draft.hopeless}. Esc goes back.", True)
        elif key in ACTIONS:
            self._run_action(ACTIONS[key], self.guard.fire(pressed_at))
        elif key == "enter":
            self._run_action(JUMP, steady=True)
        else:
            self._switch(key)

    def paste(self, text: str) -> None:
        """Only ever text."""
        if (draft := self.composer.draft) and not draft.editor.insert(text):
            self._tell(f"That is over {MAX_CHARS} characters. Put it in a file, and name the file.", True)

    def _mark_read(self, pressed_at: float) -> None:
        """A key shows that somebody is there to see the selected turn. A console that is left open reads nothing."""
        row = self.cursor.row
        if row and row.pane and row.unread and pressed_at >= self.guard.steady_at:
            mark_read(self._context, row.pane)
        if row and row.unopened and pressed_at >= self.guard.steady_at:
            mark_opened(self._context, row.unopened)

    def _switch(self, key: str) -> None:
        match key:
            case "r":
                self.reviewing, self._body.view = not self.reviewing, "facts"
            case "/":
                self.filtering = True
            case "q":
                self.leaving = True
                self._tell("Leaving once your last key has been carried out. Any other key stays.")
            case _:
                navigate(key, self.cursor, self._body)

    def _write(self, draft: Draft, key: str, pressed_at: float) -> None:
        if key == "escape":
            self.composer.put_aside(draft)
        elif key == "enter":
            if why_not := draft.why_not(self.cursor.row):
                self._tell(f"Nothing was sent: {why_not}.", True)
            elif self._run_action(draft.action, self.guard.fire(pressed_at), draft):
                self.composer.draft = None
        elif len(key) == 1 or key == "ctrl+j":
            self.paste("\n" if key == "ctrl+j" else key)
        else:
            draft.editor.edit(key)

    def _run_action(self, action: KeyAction, steady: bool, draft: Draft | None = None) -> bool:
        """True if it was begun."""
        row = self.cursor.row
        if row is None:
            self._tell("No row is selected. Choose one with j or k.", True)
        elif row.remote:
            command = (action is not JUMP and row.remote.act) or row.remote.look
            self.last_command = command
            self._tell(f"That is on {row.remote.host}. Run: {command}" if command else f"{row.where}: {row.note}")
        elif not action.applies(row):
            self._tell(f"Nothing was done to {row.where}: {action.lacking}.", True)
        elif not steady:
            self._tell("Nothing was done: that had only just come up. Read it, then press again.", True)
        elif action.consents and not self._body.has_shown_headline(row):
            self._body.show_more_of_headline()
            what = "dialog" if row.dialog else "text"
            self._tell(f"Nothing was done: here is more of the {what}. Read it, then press again.", True)
        elif action is not JUMP and self.action_runner.is_busy_with(row):
            self._tell(f"Nothing was done: the last key for {row.where} is still being carried out.", True)
        else:
            self._follow(self._see_through(action, row, self.action_runner.start(action, row), draft))
            return True
        return False

    async def _see_through(
        self, action: KeyAction, row: Row, started: "asyncio.Future[str]", draft: Draft | None
    ) -> None:
        if not await self.action_runner.finish(action, row, started):
            self.leaving = False
            if draft:
                self.composer.put_aside(draft)
        elif action is JUMP:
            self.leaving = self.leaving or self._leave_on_jump
        elif action in LABELS.values() and row.job_id and row.attempt_id:
            self.labelled.add((row.job_id, row.attempt_id))
            if (selected := self.queue_cursor.row) and selected.key == row.key:
                self.queue_cursor.move(1)
