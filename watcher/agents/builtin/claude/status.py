"""Claude Code's status files, `sessions/<pid>.json`: its own, and that of a background session which its pane shows."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import psutil
from msgspec import Meta, Struct

from watcher.agents.records.jsonlines import Stamp, stamp
from watcher.agents.records.reader import AgentProcess

NO_FILE = "Claude Code has written no status file for this process"
_UNNAMED = ("current session", "Claude Code")
"""Titles of a session that has no name yet."""
_START_SLACK_SECONDS = 2.0


class Status(Struct, rename="camel"):
    pid: int
    session_id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    cwd: str
    started_at: float
    status: Literal["idle", "busy", "shell", "waiting"]
    """`busy` includes a turn that is over while a sub-agent runs; `shell` is one that left a command running."""
    status_updated_at: float
    waiting_for: str | None = None
    prompted_at: float | None = None
    proc_start: str = ""
    name: str | None = None
    parked_job_id: str | None = None
    """This process has handed its conversation to that background job. From then on, its `status` stands still."""
    job_id: str | None = None
    """Set in a background session's file."""
    unwatched: bool = False
    """No terminal shows this background session."""

    @property
    def since(self) -> float:
        return self.status_updated_at / 1000

    @property
    def resting(self) -> bool:
        return self.status in ("idle", "shell")


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        self.stamp: Stamp | None = None
        self._content: Status | str = NO_FILE

    def read(self) -> Status | str:
        """The status, or why there is none. The same object until the file changes."""
        now = stamp(self.path)
        if now != self.stamp:
            self.stamp = now
            try:
                self._content = msgspec.json.decode(Path(self.path).read_bytes(), type=Status)
            except OSError:
                self._content = NO_FILE
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                self._content = f"Claude Code's status file is in an unknown format: {error}"
        return self._content


class StatusFiles:
    def __init__(self, config_folder: str, process: AgentProcess) -> None:
        self.folder = os.path.join(config_folder, "sessions")
        self._process = process
        self._own = _File(self.path_of(process.id.pid))
        self._folder_stamp: Stamp | None = None
        self._others: dict[str, _File] = {}

    def own(self) -> Status | str:
        if self._own.read() == NO_FILE:
            self._find_behind_wrapper()
        status = self._own.read()
        return NO_FILE if isinstance(status, Status) and self._left_by_dead_process(status) else status

    @property
    def own_stamp(self) -> Stamp | None:
        """Of the file as `own` last read it."""
        return self._own.stamp

    def in_background(self) -> list[Status]:
        """The live background sessions."""
        paths = glob.glob(os.path.join(glob.escape(self.folder), "*.json"))
        self._others = {path: self._others.get(path) or _File(path) for path in paths}
        found = (file.read() for file in self._others.values())
        return [status for status in found if isinstance(status, Status) and status.job_id and _is_alive(status)]

    def _find_behind_wrapper(self) -> None:
        """A nested Claude has a process group of its own, so it is never in the family."""
        now = stamp(self.folder)
        if now != self._folder_stamp:
            self._folder_stamp = now
            if path := next(filter(stamp, map(self.path_of, self._process.family())), None):
                self._own = _File(path)

    def _left_by_dead_process(self, status: Status) -> bool:
        """A killed Claude leaves its file behind, and its pid is used again."""
        own = self._process.id
        ticks = own.start.rpartition(":")[2]  # a whole number only on Linux
        if status.pid == own.pid and status.proc_start.isdigit() and ticks.isdigit():
            return status.proc_start != ticks
        return status.started_at / 1000 < self._process.started_at - _START_SLACK_SECONDS

    def path_of(self, pid: int) -> str:
        return os.path.join(self.folder, f"{pid}.json")


def lists_sessions(title: str) -> bool:
    return title.endswith("claude agents")


def viewer_args(argv: Sequence[str]) -> Sequence[str]:
    """From `attach` or `agents` on, for a process that has no session of its own and only shows background ones."""
    return next((argv[index:] for index, word in enumerate(argv) if word in ("attach", "agents")), ())


def attached(args: Sequence[str], sessions: list[Status], title: str) -> Status | None:
    """`claude attach` sets no title at first, so the title may be left from another session."""
    if args[0] == "agents":
        return on_display(None, sessions, title)
    wanted = next((word for word in args[1:] if not word.startswith("-")), "")
    watched = [session for session in sessions if not session.unwatched]
    by_id = [session for session in watched if wanted.startswith(str(session.job_id))]
    by_name = [session for session in watched if wanted.lower() in f"{session.job_id} {session.name}".lower()]
    shown = by_id or by_name
    return shown[0] if len(shown) == 1 else None


def on_display(parked_job_id: str | None, sessions: list[Status], title: str) -> Status | None:
    """The background session that this pane shows, if only one can be. A session's name is the pane's title."""

    def fits(session: Status) -> bool:
        if title.endswith(_UNNAMED):
            return session.job_id == parked_job_id
        return session.name in (title, title.partition(" ")[2])

    shown = [session for session in sessions if not session.unwatched and fits(session)]
    return shown[0] if len(shown) == 1 else None


def _is_alive(status: Status) -> bool:
    try:
        return psutil.Process(status.pid).create_time() <= status.started_at / 1000 + _START_SLACK_SECONDS
    except (psutil.Error, ValueError, OverflowError):
        return False
