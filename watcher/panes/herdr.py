"""The Herdr backend. It takes panes, screens and pids from Herdr, and none of its opinions on agents."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct

from policy.panes.identity import ProcessId
from watcher.errors import BadInput, PanewatchError
from watcher.panes.backend import InputRefused, NoSuchPane, Pane, check_pasteable
from watcher.panes.herdr_client import Client, TurnedDown
from watcher.panes.kernel import SystemKernel, terminal_of
from watcher.text import has_controls, one_line

T = TypeVar("T")
_KEY = re.compile(r"((?:[CMS]-)*)([A-Za-z0-9]+)")
_MODIFIERS = {"C": "ctrl+", "M": "alt+", "S": "shift+"}
_RENAMED_KEYS = {"Escape": "esc", "BSpace": "backspace", "BTab": "shift+tab"}


class _Scroll(Struct):
    offset_from_bottom: int = 0


class _PaneInfo(Struct):
    terminal_id: str
    """Our id of the pane. Herdr's own changes when the pane moves to another workspace."""
    pane_id: str
    terminal_title: str | None = None
    scroll: _Scroll | None = None

    @property
    def scrolled(self) -> bool:
        return self.scroll is not None and self.scroll.offset_from_bottom > 0


class _Listing(Struct):
    panes: list[_PaneInfo]


class _Found(Struct):
    pane: _PaneInfo


class _Processes(Struct):
    shell_pid: int | None = None


class _ProcessInfo(Struct):
    process_info: _Processes


class _Text(Struct):
    text: str


class _Read(Struct):
    read: _Text


class _Layout(Struct):
    focused_pane_id: str


class _Applied(Struct):
    layout: _Layout


class _Done(Struct):
    type: str


class _Shell(Struct, frozen=True):
    pid: int
    tty: str = ""
    process: ProcessId | None = None


class Herdr:
    def __init__(self, socket_path: str) -> None:
        self._socket, self._client, self._kernel = socket_path, Client(socket_path), SystemKernel()
        self._shells: dict[str, _Shell] = {}
        self._parsed: dict[str, Pane] = {}

    @property
    def address(self) -> str:
        return f"herdr:{self._socket}"

    def list_panes(self, only: str | None = None) -> list[Pane]:
        listing = self._listing()
        self._shells = {pane_id: shell for pane_id, shell in self._shells.items() if pane_id in listing}
        panes = [self._pane(info, afresh=bool(only)) for info in listing.values() if only in (None, info.terminal_id)]
        # An unchanged pane is the very same object, which lets callers skip their own work.
        panes = [known if (known := self._parsed.get(pane.id)) and known == pane else pane for pane in panes]
        if not only:
            self._parsed = {pane.id: pane for pane in panes}
        return panes

    def list_and_capture(self, _busy: Sequence[str], /) -> tuple[list[Pane], dict[str, str]]:
        return self.list_panes(), {}

    def _listing(self) -> dict[str, _PaneInfo]:
        return {info.terminal_id: info for info in self._client.ask("pane.list", {}, _Listing).panes}

    def _pane(self, info: _PaneInfo, afresh: bool) -> Pane:
        shell = self._shell(info, afresh)
        return Pane(
            id=info.terminal_id,
            location=info.pane_id,
            server_pid=self._client.server_pid,
            pid=shell.pid if shell else 0,
            tty=shell.tty if shell else "",
            title=info.terminal_title or "",
            dead=shell is None,
            closed_to_input="it is scrolled back" if info.scrolled else None,
        )

    def _shell(self, info: _PaneInfo, afresh: bool) -> _Shell | None:
        """Asking costs a request for each pane, so in a poll the answer stands for as long as that process lives."""
        known = self._shells.get(info.terminal_id)
        if known and not afresh and known.process and self._process(known.pid) == known.process:
            return known
        answer = self._about(info.pane_id, "pane.process_info", _ProcessInfo)
        if answer is None:
            return known  # It has just moved or closed. The next listing says which.
        pid = answer.process_info.shell_pid
        if not pid:
            return None
        process = self._process(pid)
        if known is None or known.process != process or known.pid != pid:
            known = self._shells[info.terminal_id] = _Shell(pid, terminal_of(pid), process)
        return known

    def _process(self, pid: int) -> ProcessId | None:
        with suppress(OSError):
            return state.id if (state := self._kernel.state(pid)) else None
        return None

    def _about(self, herdr_id: str, method: str, result: type[T], **params: object) -> T | None:
        """None when there is no such pane."""
        try:
            return self._client.ask(method, {"pane_id": herdr_id, **params}, result)
        except TurnedDown as error:
            if error.no_such_pane:
                return None
            raise

    def capture(self, pane_ids: Sequence[str]) -> dict[str, str]:
        if not pane_ids:
            return {}
        before, screens = self._listing(), {}
        for info in (before[pane_id] for pane_id in pane_ids if pane_id in before):
            # `visible` follows a person who scrolls back. `detection` is always the live screen, but has no styles.
            source = "detection" if info.scrolled else "visible"
            if found := self._about(info.pane_id, "pane.read", _Read, source=source, format="ansi", strip_ansi=False):
                screens[info.terminal_id] = found.read.text.replace("\r\n", "\n")
        # A pane that moved or scrolled meanwhile may have given another's screen, or an old one.
        after = {pane_id: (info.pane_id, info.scrolled) for pane_id, info in self._listing().items()}
        return {id: text for id, text in screens.items() if after.get(id) == (before[id].pane_id, before[id].scrolled)}

    def resolve(self, target: str) -> str:
        if target in self._listing():
            return target
        found = self._about(target, "pane.get", _Found) if target and not has_controls(target) else None
        if found is None:
            raise NoSuchPane(f"Herdr has no pane {target!r}. `panewatch panes --all` lists them.")
        return found.pane.terminal_id

    def also_meant(self, _target: str, _pane_id: str, /) -> list[str]:
        """Herdr's targets name one pane each."""
        return []

    def protocol(self) -> int:
        return self._client.protocol()

    def paste(self, pane: Pane, text: str) -> None:
        check_pasteable(text)
        self._send(pane, "pane.send_input", {"text": text})

    def press(self, pane: Pane, keys: Sequence[str]) -> None:
        parts = [found for key in keys if (found := _KEY.fullmatch(key))]
        if not keys or len(parts) != len(keys):
            raise BadInput(f"{list(keys)} are not tmux key names. Correct them in the agent's profile.")
        self._send(pane, "pane.send_keys", {"keys": [_key_name(*found.groups()) for found in parts]})

    def _send(self, pane: Pane, method: str, params: Mapping[str, object]) -> None:
        """Herdr has no conditional write, so the pane is tested just before it. Only the server is tested with it."""
        now = next(iter(self.list_panes(pane.id)), None)
        if now is None or now.dead or now.pid != pane.pid or now.closed_to_input:
            cause = (now and now.closed_to_input) or "it was replaced or is gone"
            raise InputRefused(f"nothing was sent to pane {pane.id}: {cause}. Look at the pane, then try again.")
        try:
            self._client.ask(method, {"pane_id": now.location, **params}, _Done, only_from=pane.server_pid)
        except TurnedDown as error:
            raise InputRefused(f"nothing was sent to pane {pane.id}. {error}") from error

    def viewed(self) -> set[str]:
        """Herdr has a focused pane even when nobody is attached, and to trust that would silence alerts."""
        return set()

    def announce(self, text: str) -> None:
        with suppress(TurnedDown):
            self._client.ask("notification.show", {"title": one_line(text)}, _Done)

    def label(self, _labels: Mapping[str, str], /) -> None:
        """Herdr shows its agents' states by itself."""

    def focus(self, pane_id: str) -> None:
        info = self._listing().get(pane_id)
        if info is None or self._about(info.pane_id, "pane.focus", _Done) is None:
            raise NoSuchPane(f"Herdr has no pane {pane_id!r}. `panewatch panes --all` lists them.")

    def typed_at(self) -> dict[str, int]:
        """Herdr does not tell."""
        return {}

    def close_pane(self, pane: Pane) -> None:
        if info := self._listing().get(pane.id):
            self._about(info.pane_id, "pane.close", _Done)

    def open_window(self, argv: Sequence[str], cwd: str, name: str | None = None) -> str:
        if any(re.search("[\0\ud800-\udfff]", word) for word in (*argv, cwd)):
            raise BadInput("Herdr takes a command and its folder only as UTF-8 text. Rename what is not.")
        tab = {"root": {"type": "pane", "command": list(argv), "cwd": cwd}, "focus": False} | (
            {"tab_label": name} if name else {}
        )
        found = self._about(self._client.ask("layout.apply", tab, _Applied).layout.focused_pane_id, "pane.get", _Found)
        if found is None:
            raise PanewatchError("the command in the new tab ended at once. Try it in a shell.")
        return found.pane.terminal_id


def _key_name(modifiers: str, key: str) -> str:
    name = _RENAMED_KEYS.get(key) or (key.lower() if len(key) > 1 else key)
    return "".join(_MODIFIERS[letter] for letter in modifiers[::2]) + name
