"""Keeping each agent's state where the multiplexer's own window list can show it."""

from contextlib import suppress
from typing import Literal, get_args

from policy.attention import AttentionItem
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.overview import attention_in
from watcher.registry.state import PaneRow, Snapshot

Label = Literal["waiting", "failed", "unread", "working", "unknown", "idle"]
"""Most urgent first."""


class WindowLabels:
    def __init__(self, context: Context) -> None:
        self._backend = context.connect(context.address)
        self._seen: tuple[tuple[PaneRow, ...], set[str]] | None = None
        self._set: list[tuple[str, str, Label]] | None = None

    def after_tick(self, snapshot: Snapshot, _seconds: float) -> None:
        needy = snapshot.needy_job_ids
        if snapshot.trouble:
            self._seen = self._set = None
        elif (snapshot.panes, needy) != self._seen:
            items = {item.pane: item for item in attention_in(snapshot)}
            # With the location, since a pane that moves takes its label to another window.
            wanted = [(row.pane, row.location, label) for row in snapshot.panes if (label := _label(row, items))]
            wanted.sort(key=lambda one: get_args(Label).index(one[2]))
            with suppress(PanewatchError):  # the next tick tries again, or says that it cannot see
                if wanted != self._set:
                    self._backend.label({pane: label for pane, _, label in wanted})
                self._seen, self._set = (snapshot.panes, needy), wanted

    def close(self) -> None:
        """With no watcher, no label stays true."""
        if self._set:
            with suppress(PanewatchError):
                self._backend.label({})


def _label(row: PaneRow, items: dict[str | None, AttentionItem]) -> Label | None:
    if item := items.get(row.pane):
        return "waiting" if item.waits else "failed" if item.kind == "check_failed" else "unread"
    return None if row.state == "exited" else "unknown" if row.state == "blocked" else row.state
