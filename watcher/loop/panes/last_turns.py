"""The watcher's memory of each pane's last turn: when it ended, whether it was read, and how its check went."""

from collections.abc import Collection

from msgspec.structs import replace

from policy.panes import last_turn
from policy.panes.last_turn import CheckState, LastTurn, TurnId
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import StorageError
from watcher.operations.panes.listing import describe_turn
from watcher.registry.turn_notes import TurnNote, TurnNotes


class LastTurns:
    def __init__(self, context: Context) -> None:
        self._stored, self._warn = TurnNotes(context.root, context.address), context.tell
        self._notes = {pane: note for pane in self._stored.noted() if (note := self._stored.read(pane))}
        self._unread = self._stored.unread()
        self.left_unproven = {pane for pane, note in self._notes.items() if note.check in ("running", "failed")}
        """The panes whose checks had not passed when the last watcher ended."""
        for pane, note in list(self._notes.items()):
            if note.check == "running":  # its watcher is gone
                self.note_check(pane, None)

    def end(self, view: View, wall: float, by_job: bool) -> None:
        pane, observation = view.pane.id, view.observation
        if observation.generation is None:
            return
        self.forget(pane)
        note = TurnNote(turn=TurnId(observation.generation, last_turn.recorded_end(observation) or wall))
        self._keep(pane, note, unread=last_turn.is_unread(True, view.pane.viewed, by_job))

    def follow(self, view: View, has_job: bool) -> LastTurn | None:
        pane = view.pane.id
        note = self._notes.get(pane)
        if note and not last_turn.stands(note.turn, view.observation):
            self.forget(pane)
        elif pane in self._unread and not last_turn.is_unread(True, view.pane.viewed, has_job):
            self._unread.remove(pane)
            self._stored.mark_read(pane)
        return describe_turn(view, self._notes.get(pane), pane in self._unread)

    def note_check(self, pane: str, check: CheckState | None, failure: str | None = None) -> None:
        if note := self._notes.get(pane):
            self._keep(pane, replace(note, check=check, failure=failure))

    def read_elsewhere(self) -> set[str]:
        """The panes whose mark another command has taken away since the last call."""
        read = self._unread - self._stored.unread() if self._unread else set()
        self._unread -= read
        return read

    def keep_only(self, panes: Collection[str]) -> None:
        for pane in self._notes.keys() - panes:
            self.forget(pane)

    def forget(self, pane: str) -> None:
        if self._notes.pop(pane, None):
            self._unread.discard(pane)
            self._stored.forget(pane)

    def _keep(self, pane: str, note: TurnNote, unread: bool = False) -> None:
        self._notes[pane] = note
        try:
            self._stored.write(pane, note)
            if unread:
                self._stored.mark_unread(pane)
                self._unread.add(pane)
        except StorageError as error:
            self._warn(str(error))
