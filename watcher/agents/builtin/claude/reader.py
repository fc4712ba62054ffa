"""Claude Code: its status file, `sessions/<pid>.json`, and the transcript of the session named there."""

import os
import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from policy.attribution import Session
from policy.sightings import Background, Happening
from watcher.agents.builtin.claude.session import SessionFiles
from watcher.agents.builtin.claude.transcript import Transcript
from watcher.agents.records.history import with_decisions
from watcher.agents.records.jsonlines import Stamp, stamp
from watcher.agents.records.reader import AgentProcess, Clues, Reader, Signals
from watcher.agents.records.shells import Shells

FLUSH_SECONDS = 1.0
"""The transcript is written in batches, so it may trail the status file by this long."""
_START_SLACK_SECONDS = 2.0
_NO_FILE = "Claude Code has written no status file for this process"


class _Status(Struct, rename="camel"):
    pid: int
    session_id: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    cwd: str
    started_at: float
    status: Literal["idle", "busy", "shell", "waiting"]
    """`busy` includes a turn that is over while a sub-agent runs; `shell` is one that left a command running."""
    status_updated_at: float
    prompted_at: float | None = None
    proc_start: str = ""

    @property
    def since(self) -> float:
        return self.status_updated_at / 1000


def open_reader(process: AgentProcess) -> Reader:
    return _ClaudeReader(process)


class _ClaudeReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process = process
        environ = process.environ
        folder = environ.get("CLAUDE_CONFIG_DIR") or os.path.join(environ.get("HOME") or Path.home(), ".claude")
        self._folder = os.path.join(process.cwd, folder)
        self._status_path = self._path_of(process.id.pid)
        self._stamp: Stamp | None = None
        self._folder_stamp: Stamp | None = None
        self._status: _Status | None = None
        self._session: SessionFiles | None = None
        self._shells = Shells()
        self._settled = True
        self._signals = self._unreadable(_NO_FILE)

    def read(self, clues: Clues) -> Signals:
        changed = self._refresh_status()
        status, session = self._status, self._session
        if status is None or session is None:
            return self._signals
        if changed or not self._settled:
            session.locate()
        if session.refresh() | self._shells.prune() or changed or not self._settled:
            self._settled = abs(time.time() - status.since) > FLUSH_SECONDS
            signals = self._interpret(status, session)
            if signals != self._signals:
                self._signals = signals
        return self._signals

    def _refresh_status(self) -> bool:
        if self._status is None:
            self._find_behind_wrapper()
        now = stamp(self._status_path)
        if now == self._stamp:
            return False
        self._stamp, self._status = now, None
        try:
            status = msgspec.json.decode(Path(self._status_path).read_bytes(), type=_Status)
        except OSError:
            self._signals = self._unreadable(_NO_FILE)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            self._signals = self._unreadable(f"Claude Code's status file is in an unknown format: {error}")
        else:
            self._adopt(status)
        return True

    def _find_behind_wrapper(self) -> None:
        """A nested Claude has a process group of its own, so it is never in the family."""
        now = stamp(os.path.join(self._folder, "sessions"))
        if now != self._folder_stamp:
            self._folder_stamp = now
            if stamp(self._status_path) is None:
                paths = map(self._path_of, self._process.family())
                self._status_path = next(filter(stamp, paths), self._status_path)

    def _adopt(self, status: _Status) -> None:
        if self._left_by_dead_process(status):
            self._signals = self._unreadable(_NO_FILE)
            return
        self._status = status
        if self._session is None or self._session.id != status.session_id:
            self._session = SessionFiles(self._folder, status.session_id, status.cwd, status.started_at / 1000)

    def _left_by_dead_process(self, status: _Status) -> bool:
        """A killed Claude leaves its file behind, and its pid is used again."""
        own = self._process.id
        ticks = own.start.rpartition(":")[2]  # a whole number only on Linux
        if status.pid == own.pid and status.proc_start.isdigit() and ticks.isdigit():
            return status.proc_start != ticks
        return status.started_at / 1000 < self._process.started_at - _START_SLACK_SECONDS

    def _interpret(self, status: _Status, session: SessionFiles) -> Signals:
        transcript = session.main.ledger
        resting = status.status in ("idle", "shell")
        subagents = () if resting else session.subagents()
        if status.status == "idle":
            self._shells = Shells()
        elif resting or (subagents and not transcript.turn_open):
            self._shells.scan([status.pid], lambda environ: environ.get("CLAUDE_PID") == str(status.pid))
        shells = self._shells.running
        if status.status == "shell" and not shells:
            shells = (Background("shell", "a background command"),)
        unrecorded = status.prompted_at is not None and not session.main.exists and self._settled
        return Signals(
            session=Session(status.session_id, "native"),
            status=self._state(status, transcript),
            background=(*shells, *subagents),
            history=None if unrecorded else self._history(status, session),
            dialog_mark=str(status.status_updated_at) if status.status == "waiting" else None,
            redrawing=status.status != "waiting" and not self._settled,
            problem=session.main.problem,
            status_folder=os.path.dirname(self._status_path),
        )

    def _state(self, status: _Status, transcript: Transcript) -> Literal["idle", "working", "blocked"]:
        if status.status == "waiting":
            return "blocked"
        recorded_end = not transcript.turn_open and transcript.turn_ended_at * 1000 >= (status.prompted_at or 0)
        if status.status == "busy":
            return "idle" if recorded_end and transcript.pending_subagents else "working"
        # Wait for the transcript to say how the turn ended.
        return "idle" if recorded_end or self._settled else "working"

    def _history(self, status: _Status, session: SessionFiles) -> tuple[Happening, ...]:
        transcript = session.main.ledger
        entries = transcript.history.entries
        if status.status in ("idle", "shell") and self._settled and entries and entries[-1].kind == "prompt":
            # Esc before any output leaves no row.
            entries += (Happening("interrupted", max(status.since, entries[-1].at)),)
        elif status.status == "busy":
            # An approval is recorded only with the command's result. Until then, it shows as a call that
            # began to run just as Claude left `waiting`.
            began = [
                Happening("allowed", at, asked_at=transcript.requested_calls.get(call))
                for call, at in transcript.running_calls.items()
                if 0 <= status.since - at < FLUSH_SECONDS
            ]
            entries += tuple(began[-1:])
        return with_decisions(entries, session.subagent_decisions())

    def _path_of(self, pid: int) -> str:
        return os.path.join(self._folder, "sessions", f"{pid}.json")

    @staticmethod
    def _unreadable(problem: str) -> Signals:
        return Signals(session=Session(None, "native", "no_status_file"), problem=problem)
