"""What panewatch needs from a terminal multiplexer. Nothing outside this package knows which one it is."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from watcher.errors import BadInput, Refused, Unreachable
from watcher.text import has_controls

TIMEOUT_SECONDS = 3.0


class Pane(Struct, frozen=True, kw_only=True):
    id: str
    location: str = ""
    """Where a person would look for it."""
    server_pid: int
    pid: int
    """Of the pane's first process, usually a shell. It may be 0 in a dead pane."""
    tty: str = ""
    title: str = ""
    dead: bool = False
    closed_to_input: str | None = None
    """Why a key would not reach the program, such as "it is in copy mode"."""
    activity: int | None = None
    """Wall second of the latest output. None where the multiplexer cannot tell, so the pane is always read."""
    size: str = ""
    cursor: tuple[int, int, bool] | None = None
    """Column, row, and whether it is visible."""
    window: str = ""
    """The name of its window."""
    viewed: bool = False
    """A person has it in focus. Only a listing tells."""


class NoSuchPane(BadInput):
    pass


class InputRefused(Refused):
    """Nothing was sent."""


def check_pasteable(text: str) -> None:
    if has_controls(text):
        raise InputRefused("text with control characters is never pasted. Remove them.")


def sandboxed(multiplexer: str, socket_path: str) -> Unreachable:
    return Unreachable(
        f"a sandbox refuses the {multiplexer} socket {socket_path}. Run this outside the sandbox, or give the agent "
        "`panewatch mcp` as an MCP server, which runs outside it: `panewatch setup claude` or `codex` does that."
    )


class Backend(Protocol):
    """Every call has a timeout. One that fails raises Unreachable, or NoServer when nothing listens."""

    @property
    def address(self) -> str:
        """`<kind>:<socket path>`, which `connect` turns back into this backend."""

    def list_panes(self, only: str | None = None) -> list[Pane]:
        """With `only`, the list has that pane if it exists, and may have others."""

    def list_and_capture(self, busy: Sequence[str], /) -> tuple[list[Pane], dict[str, str]]:
        """Every pane, and the screens of those among `busy` that can be had in the same call.

        It runs on every tick, so `size`, `window` and `closed_to_input` need not be true.
        """

    def capture(self, pane_ids: Sequence[str]) -> dict[str, str]:
        """Visible rows, with SGR escapes. A pane that has vanished is left out."""

    def resolve(self, target: str) -> str:
        """The id of the pane that a person named. Raises NoSuchPane."""

    def also_meant(self, target: str, pane_id: str, /) -> list[str]:
        """The other panes that a person may have meant by `target`, which resolved to `pane_id`."""

    def paste(self, pane: Pane, text: str) -> None:
        """To this pane alone, and only if it still has this pid and takes input. Raises InputRefused."""

    def press(self, pane: Pane, keys: Sequence[str]) -> None:
        """Keys by their tmux names, under the same guard as `paste`."""

    def viewed(self) -> set[str]:
        """The panes that a person has in focus."""

    def announce(self, text: str) -> None:
        """Show one line to every attached person."""

    def label(self, labels: Mapping[str, str], /) -> None:
        """Give these panes a word each, and each window that of its first pane here. Take all others away."""

    def focus(self, pane_id: str) -> None:
        """Bring the pane before the person who asked."""

    def typed_at(self) -> dict[str, int]:
        """For each pane that a person has before them, the wall second of their latest key."""

    def close_pane(self, pane: Pane) -> None:
        """Under the same guard as `paste`."""

    def open_window(self, argv: Sequence[str], cwd: str, name: str | None = None) -> str:
        """Run a command in a new window, without moving anyone's focus, and return its pane's id."""
