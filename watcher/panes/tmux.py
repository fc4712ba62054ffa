"""The tmux backend: batched reads, and input that tmux itself guards."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from watcher.errors import BadInput, Unreachable
from watcher.panes import tmux_client
from watcher.panes.backend import TIMEOUT_SECONDS, InputRefused, NoSuchPane, Pane, check_pasteable
from watcher.text import has_controls, one_line

# Free text comes last. tmux keeps tabs and newlines out of titles and session names.
_FORMAT = (
    "#{pane_id} #{pid} #{pane_pid} #{pane_dead}#{pane_input_off}#{cursor_flag}#{pane_in_mode} #{window_activity} "
    "#{pane_width}x#{pane_height} #{cursor_x} #{cursor_y} #{pane_tty}\t"
    "#{session_name}:#{window_index}.#{pane_index}\t#{pane_title}"
)
_WINDOW_NAME = "#{s/[\t\n]/ /:window_name}"
"""`new-window -n` lets anything into a name."""
_CLIENT_FORMAT = "#{client_name}\t#{pane_id}\t#{client_activity}\t#{client_flags}"
_POLL_FORMAT = re.sub(r"#\{pane_(?:input_off|in_mode|width|height)\}", "0", _FORMAT)
"""Each variable costs the server time for every pane on every tick, and these matter only for one pane's input."""
_ROW = re.compile(
    r"(%\d{1,9}) (\d{1,9}) (\d{0,9}) ([01])([01])([01])(\d{1,3}) (\d{1,12}) (\S+) (\d{1,9}) (\d{1,9}) "
    r"(\S*)\t(.*?)\t(.*)",
    re.ASCII,
)
_LABELS_ROW = re.compile(r"(%\d+) (@\d+) (\S*) (.*)", re.ASCII)
_KEY_NAME = re.compile(r"[A-Za-z0-9-]+")
_PANE_ID = re.compile(r"%\d+", re.ASCII)
# tmux takes a last ";" for the end of the command, and an offset that is no number for "this pane".
_MISREAD_TARGET = re.compile(r";\Z|(?:\A|[:.])[+-](?!(?:[1-9][0-9]{0,8})?(?:\.|\Z))")
_CAPTURES_PER_CALL = 250
_CAPTURES_PER_LISTING = 90
"""These go by the command line, of which tmux takes 16 KB and 1,000 words."""
PANE_OPTION, WINDOW_OPTION = "@panewatch_pane", "@panewatch_window"
"""Two names, since in a format the active pane's option would hide its window's."""
PRESENT_SECONDS = 60
"""After this long with no key, a person is taken to have left."""


class _Client(NamedTuple):
    name: str
    pane: str
    active_at: int
    focused: bool


class Tmux:
    def __init__(self, socket_path: str) -> None:
        self._socket = socket_path
        self._parsed: dict[str, Pane] = {}

    @property
    def address(self) -> str:
        return f"tmux:{self._socket}"

    def list_panes(self, only: str | None = None) -> list[Pane]:
        scope = ("-t", only) if only else ("-a",)
        output, error = tmux_client.run(self._socket, "list-panes", *scope, "-F", f"{_FORMAT}\t{_WINDOW_NAME}")
        rows = (row.rpartition("\t") for row in _rows(output, error))
        return _once_each(replace(parse_row(row or window), window=window) for row, _, window in rows)

    def list_and_capture(self, busy: Sequence[str], /) -> tuple[list[Pane], dict[str, str]]:
        """Starting a client costs more than 20 captures do. A vanished pane drops the captures after it."""
        mark = _new_mark()
        commands = ["list-panes", "-a", "-F", _POLL_FORMAT, ";", "display", "-p", mark]
        commands += [";", "list-clients", "-F", _CLIENT_FORMAT, ";", "display", "-p", mark]
        for pane in busy[:_CAPTURES_PER_LISTING]:
            commands += [";", "capture-pane", "-p", "-e", "-t", _id(pane), ";", "display", "-p", f"{mark} {pane[1:]}"]
        output, error = tmux_client.run(self._socket, *commands)
        listing, listed, rest = output.partition(f"{mark}\n")
        clients, _, captures = rest.partition(f"{mark}\n")
        rows = _rows(listing, "" if listed else error or "its reply was cut short")
        # An unchanged row gives the very same object, which lets callers skip their own work.
        self._parsed = {row: self._parsed.get(row) or parse_row(row) for row in rows}
        viewed = _in_focus(_parse_clients(clients))
        self._parsed |= {
            row: replace(pane, viewed=not pane.viewed)
            for row, pane in self._parsed.items()
            if pane.viewed != (pane.id in viewed)
        }
        return _once_each(self._parsed.values()), split_captures(captures, mark)

    def capture(self, pane_ids: Sequence[str]) -> dict[str, str]:
        screens = {}
        for first in range(0, len(pane_ids), _CAPTURES_PER_CALL):
            mark, batch = _new_mark(), pane_ids[first : first + _CAPTURES_PER_CALL]
            # One line a pane: an error drops the rest of its own line only.
            script = "".join(f"capture-pane -p -e -t {_id(pane)} ; display -p '{mark} {pane[1:]}'\n" for pane in batch)
            output, _ = tmux_client.run(self._socket, "source-file", "-", stdin=script.encode())
            screens.update(split_captures(output, mark))
        return screens

    def paste(self, pane: Pane, text: str) -> None:
        check_pasteable(text)
        buffer = f"panewatch-{os.urandom(8).hex()}"
        action = f"paste-buffer -p -d -b {buffer} -t {_id(pane.id)}"
        self._guarded(pane, action, ("load-buffer", "-b", buffer, "-", ";"), f"delete-buffer -b {buffer} ; ", text)

    def press(self, pane: Pane, keys: Sequence[str]) -> None:
        if not keys or not all(_KEY_NAME.fullmatch(key) for key in keys):
            raise BadInput(f"{list(keys)} are not tmux key names. Correct them in the agent's profile.")
        target = f"-t {_id(pane.id)}"
        send = f"send-keys {target} -- {' '.join(keys)}"
        # send-keys also reaches synchronized siblings, so that option is off for this one command.
        option = f"set -p {target} synchronize-panes"
        restore = f"set -pu {target} synchronize-panes ; if -F {target} '#{{pane_synchronized}}' {{}} {{ {option} on }}"
        alone = f"if -F {target} '#{{pane_synchronized}}' {{ {option} off ; {send} ; {restore} }} {{ {send} }}"
        self._guarded(pane, alone)

    def _guarded(
        self, pane: Pane, action: str, before: Sequence[str] = (), undo: str = "", text: str | None = None
    ) -> None:
        """Test the pane in the very command that writes to it: a paste into a dead pane can kill the server."""
        state = "#{pid}/#{pane_id}/#{pane_pid}/#{pane_dead}#{pane_in_mode}#{pane_input_off}"
        same = f"#{{==:{state},{pane.server_pid}/{pane.id}/{pane.pid}/000}}"
        # A frozen server runs this when it thaws, long after we looked at the screen. `T;l:%s` is its own clock.
        # That counts whole seconds, so only a strict "less" ends before we report the time-out.
        in_time = f"#{{e|<:#{{T;l:%s}},{int(time.time() + TIMEOUT_SECONDS)}}}"
        guard = f"#{{&&:{same},{in_time}}}"
        branches = f"{action} ; display -p SENT", f"{undo}display -p REFUSED"
        stdin = None if text is None else text.encode()
        output, error = tmux_client.run(self._socket, *before, "if", "-F", "-t", pane.id, guard, *branches, stdin=stdin)
        if output.strip() != "SENT":
            cause = one_line(error) or "it was replaced, is dead, is in copy mode or has input off, or tmux lagged"
            raise InputRefused(f"nothing was sent to pane {pane.id}: {cause}. Look at the pane, then try again.")

    def resolve(self, target: str) -> str:
        pane_id = self._find(target)
        if pane_id is None:
            raise NoSuchPane(f"tmux has no pane {target!r}. `panewatch panes --all` lists them.")
        return pane_id

    def also_meant(self, target: str, pane_id: str, /) -> list[str]:
        meant = [f"%{int(target)}"] if re.fullmatch(r"[0-9]{1,9}", target) else []
        if scope := self._scope(target, pane_id):
            meant += _rows(*tmux_client.run(self._socket, "list-panes", *scope, "-F", "#{pane_id}"))
        return [other for other in dict.fromkeys(meant) if other != pane_id]

    def _scope(self, target: str, pane_id: str) -> tuple[str, ...]:
        """The flags that list the window or session that `target` names. None are needed if it names a pane."""
        session, colon, rest = target.partition(":")
        window, dot, pane = (rest if colon else target).partition(".")
        if pane or target in ("~", "{marked}") or _PANE_ID.fullmatch(target):
            return ()
        if colon or dot:
            return ("-t", pane_id) if window else ("-s", "-t", f"{session if colon else ''}:")
        # tmux tries a bare word as a pane of the current window, then as a window, then as a session.
        if target[0] not in "@$" and self._find(f".{target}") == pane_id:
            return ()
        if target[0] == "@" or (target[0] != "$" and self._find(f":{target}") == pane_id):
            return ("-t", pane_id)
        return ("-s", "-t", f"{target}:")

    def _find(self, target: str) -> str | None:
        if _PANE_ID.fullmatch(target):
            found = [pane.id for pane in self.list_panes(target) if pane.id == target]
        elif target and not _MISREAD_TARGET.search(target) and not has_controls(target):
            # `display` alone would fall back to the current pane, so a strict command goes first.
            strict = ("has-session", "-t", target, ";") if ":" in target else ()
            probe = ("capture-pane", "-p", "-S", "0", "-E", "0", "-t", target, ";")
            found = self._command(*strict, *probe, "display", "-p", "-t", target, "#{pane_id}")[0][-1:]
        else:
            found = []
        return found[0] if found and _PANE_ID.fullmatch(found[0]) else None

    def viewed(self) -> set[str]:
        return _in_focus(self._clients())

    def announce(self, text: str) -> None:
        # Unescaped, tmux would run `#(…)` and expand `%H`. The last space keeps a final ";" from ending the command.
        message = "-d", "4000", "--", one_line(text).replace("#", "##").replace("%", "%%") + " "
        for client in self._clients():
            _, error = tmux_client.run(self._socket, "display-message", "-c", client.name, *message)
            if "usage:" in error:
                # 3.2a cannot name a client. It picks the latest one of the session that the caller is in.
                tmux_client.run(self._socket, "display-message", *message, from_pane=client.pane)

    def label(self, labels: Mapping[str, str], /) -> None:
        """Compared with what tmux holds, so that it also clears what a killed watcher left."""
        fields = f"#{{pane_id}} #{{window_id}} #{{{PANE_OPTION}}} #{{{WINDOW_OPTION}}}"
        listing = _rows(*tmux_client.run(self._socket, "list-panes", "-a", "-F", fields))
        held = {row[1]: row.groups()[1:] for row in map(_LABELS_ROW.fullmatch, listing) if row}
        windows = {held[pane][0]: label for pane, label in reversed(list(labels.items())) if pane in held}
        changes = {}
        for pane, (window, on_pane, on_window) in held.items():
            if labels.get(pane, "") != on_pane:
                changes[f"-p -t {pane} {PANE_OPTION}"] = labels.get(pane)
            if windows.get(window, "") != on_window:
                changes[f"-w -t {window} {WINDOW_OPTION}"] = windows.get(window)
        lines = (f"set {option} {label}\n" if label else f"set -u {option}\n" for option, label in changes.items())
        if script := "".join(lines):
            tmux_client.run(self._socket, "source-file", "-", stdin=script.encode())

    def prefix_bindings(self) -> dict[str, str]:
        """By key, the command that it runs after the prefix."""
        listing, _ = tmux_client.run(self._socket, "list-keys", "-T", "prefix")
        return dict(re.findall(r"-T prefix +(\S+) +(.*)", listing))

    def version(self) -> str:
        """The server's, which stays as it was when the program is upgraded."""
        return tmux_client.run(self._socket, "display", "-p", "#{version}")[0].strip()

    def _clients(self) -> list[_Client]:
        return _parse_clients(tmux_client.run(self._socket, "list-clients", "-F", _CLIENT_FORMAT)[0])

    def focus(self, pane_id: str) -> None:
        target = ("-t", _id(pane_id))
        # With nobody attached the last command fails, and the first two have chosen what the next attach shows.
        commands = ("select-window", *target, ";", "select-pane", *target, ";", "switch-client", *target)
        _, error = tmux_client.run(self._socket, *commands)
        if error.startswith("can't find"):
            raise NoSuchPane(f"tmux has no pane {pane_id!r}. `panewatch panes --all` lists them.")

    def typed_at(self) -> dict[str, int]:
        return {
            client.pane: client.active_at for client in sorted(self._clients(), key=lambda client: client.active_at)
        }

    def close_pane(self, pane: Pane) -> None:
        self._guarded(pane, f"kill-pane -t {_id(pane.id)}")

    def open_window(self, argv: Sequence[str], cwd: str, name: str | None = None) -> str:
        # tmux expands formats in the folder, and takes an argument that ends in ";" for the end of the command.
        words = [f"{word[:-1]}\\;" if word.endswith(";") else word for word in (cwd.replace("#", "##"), *argv)]
        # A command of one word would be given to a shell.
        command = words[1:] if len(argv) > 1 else ["/bin/sh", "-c", 'exec "$0"', *words[1:]]
        named = ("-n", one_line(name).replace("#", "##").rstrip(";")) if name else ()
        made, error = self._command(
            "new-window", "-d", *named, "-P", "-F", "#{pane_id}", "-c", words[0], "--", *command
        )
        if not made:
            advice = "Shorten it." if "command" in error else "It needs a session: check it with `tmux ls`."
            raise Unreachable(f"tmux opened no window: {one_line(error)}. {advice}")
        return made[0]

    def _command(self, *args: str) -> tuple[list[str], str]:
        """A one-shot command through libtmux: its lines, or else why tmux turned it down."""
        import libtmux

        self.list_panes("%0")  # Gives the proper error when there is no tmux or no server.
        server = libtmux.Server(socket_path=self._socket)
        done = tmux_client.bounded(self._socket, lambda: server.cmd(*args))
        return ([], " ".join(done.stderr)) if done.stderr else (done.stdout, "")


def is_too_old(version: str) -> bool:
    """Builds that name no release, such as OpenBSD's, get the benefit of the doubt."""
    release = re.match(r"(\d+)\.(\d+)([a-z]?)", version)
    return release is not None and (int(release[1]), int(release[2]), release[3]) < (3, 2, "a")


def _parse_clients(listing: str) -> list[_Client]:
    rows = [row for line in listing.splitlines() if len(row := line.split("\t")) == 4 and row[2].isdecimal()]
    people = [row for row in rows if "control-mode" not in row[3]]
    return [_Client(name, pane, int(activity), "focused" in flags) for name, pane, activity, flags in people]


def _in_focus(clients: Iterable[_Client]) -> set[str]:
    # A terminal keeps its focus when its owner leaves the desk.
    lately = time.time() - PRESENT_SECONDS
    return {client.pane for client in clients if client.focused and client.active_at >= lately}


def _new_mark() -> str:
    """No pane can print it, so none can forge another's screen."""
    return f"pw{os.urandom(8).hex()}"


def _rows(listing: str, error: str) -> list[str]:
    if error.startswith(("can't find", "no current target")):
        return []
    if error:
        raise Unreachable(f"tmux could not list its panes: {one_line(error)}. Check it with `tmux ls`.")
    return [row for row in listing.split("\n") if row]


def _once_each(panes: Iterable[Pane]) -> list[Pane]:
    """A window that is linked into several sessions is listed once for each."""
    return list({pane.id: pane for pane in panes}.values())


def parse_row(row: str) -> Pane:
    match = _ROW.fullmatch(row)
    if match is None:
        # Leaving the row out would read as "this pane is gone".
        raise Unreachable(f"tmux gave a reply that makes no sense: {one_line(row, 80)!r}. It must be 3.2a or later.")
    pane, server, pid, dead, input_off, visible, mode, activity, size, x, y, tty, location, title = match.groups()
    closed = "its input is off" if input_off == "1" else "it is in copy mode" if mode != "0" else None
    return Pane(
        id=pane,
        location=location,
        server_pid=int(server),
        pid=int(pid or 0),
        tty=tty,
        title=title,
        # After 3.7, tmux gives no pid for a pane that is dead or empty.
        dead=dead == "1" or not pid,
        closed_to_input=closed,
        activity=int(activity),
        size=size,
        cursor=(int(x), int(y), visible == "1"),
    )


def split_captures(output: str, mark: str) -> dict[str, str]:
    parts = re.split(rf"{mark} (\d+)\n", output)
    return {f"%{number}": screen for screen, number in zip(parts[::2], parts[1::2], strict=False)}


def _id(pane_id: str) -> str:
    if not _PANE_ID.fullmatch(pane_id):
        raise NoSuchPane(f"{pane_id!r} is no tmux pane id. `panewatch panes --all` lists them.")
    return pane_id
