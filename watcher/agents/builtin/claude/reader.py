"""Claude Code: its status file, and the transcript of the session named there."""

import os
import time
from typing import Literal

from policy.panes.identity import Handover, Session
from policy.panes.observations import AgentEvent, Background
from watcher.agents.builtin.claude.calls import WaitingCalls
from watcher.agents.builtin.claude.keybindings import Keybindings
from watcher.agents.builtin.claude.menus import asks_nothing
from watcher.agents.builtin.claude.session import SessionFiles
from watcher.agents.builtin.claude.status import (
    NO_FILE,
    Status,
    StatusFiles,
    attached,
    lists_sessions,
    on_display,
    viewer_args,
)
from watcher.agents.builtin.claude.transcript import Transcript
from watcher.agents.records.history import with_decisions
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.shells import Shells
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import unreadable

FLUSH_SECONDS = 1.0
"""The transcript is written in batches, so it may trail the status file by this long."""
_NOTICE_SECONDS = 15.0
"""A notice above the box stays for a while, even through another turn."""
_IN_BACKGROUND = Session(None, "native", "in_background")
_NOT_IDENTIFIED = "Claude Code moved its conversation to the background, and the pane's title names no one session"
_NOT_ATTACHED = "it cannot be told which background session Claude Code shows here. Run `claude attach` with its id"


def open_reader(process: AgentProcess) -> Reader:
    return _ClaudeReader(process)


class _ClaudeReader:
    def __init__(self, process: AgentProcess) -> None:
        environ = process.environ
        folder = environ.get("CLAUDE_CONFIG_DIR") or os.path.join(process.home, ".claude")
        self._folder, self._zone = os.path.join(process.cwd, folder), environ.get("TZ")
        self._files = StatusFiles(self._folder, process)
        self._keybindings = Keybindings(self._folder)
        self._status: Status | None = None
        """The one that `_record_state` was last made from."""
        self._session: SessionFiles | None = None
        self._kernel, self._pid, self._argv = process.kernel, process.id.pid, process.argv
        self._record_is_off = environ.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true", "yes", "on")
        self._wakeups: tuple[Background, ...] = ()
        self._escaped_at = 0.0
        self._shells = Shells(self._kernel)
        self._settled = True
        self._waiting = WaitingCalls()
        self._record_state = RecordState()

    def read(self, reader_input: ReaderInput) -> RecordState:
        if reader_input.screen_rule == "transcript_off" and not self._record_is_off:
            self._record_is_off, self._status = True, None
        if reader_input.screen_rule == "wakeup_cancelled" and time.time() - self._escaped_at > _NOTICE_SECONDS:
            self._escaped_at = time.time()
        self._record_state = self._read(reader_input.title, reader_input.nonce)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...] | None:
        status, session = self._status, self._session
        if status is None or session is None:
            return ()
        # Until the transcript has caught up, it may still show the call before this one as waiting.
        return self._waiting.of(session.main.path, status.started_at / 1000) if self._settled else None

    def _read(self, title: str, nonce: str | None) -> RecordState:
        own = self._files.own()
        if own == NO_FILE and viewer_args(self._argv):
            return self._read_attached(title, nonce)
        if isinstance(own, str):
            self._status = None
            return unreadable(own, "no_status_file")
        if own.parked_job_id is None:
            return self._follow(own, own, nonce)
        sessions = self._files.in_background()
        if shown := on_display(own.parked_job_id, sessions, title):
            return self._follow(shown, own, nonce)
        self._status = None
        moved = next((session for session in sessions if session.job_id == own.parked_job_id), None)
        if lists_sessions(title):
            session = Session(moved.session_id, "native") if moved else _IN_BACKGROUND
            handover = Handover(own.session_id, "background")
            return RecordState(session=session, handover=handover, status="blocked", asks_nothing=True)
        return RecordState(session=_IN_BACKGROUND, problem=_NOT_IDENTIFIED)

    def _read_attached(self, title: str, nonce: str | None) -> RecordState:
        # Left makes `claude attach` into `claude agents`, in the same process.
        details = self._kernel.details(self._pid)
        args = viewer_args(details.argv) if details else ()
        if args and (shown := attached(args, self._files.in_background(), title)):
            return self._follow(shown, None, nonce)
        self._status = None
        if lists_sessions(title):
            return RecordState(session=_IN_BACKGROUND, status="blocked", asks_nothing=True)
        return RecordState(session=_IN_BACKGROUND, problem=_NOT_ATTACHED)

    def _follow(self, status: Status, own: Status | None, nonce: str | None) -> RecordState:
        changed, self._status = status is not self._status, status
        if self._session is None or self._session.id != status.session_id:
            started_at = status.started_at / 1000
            self._session = SessionFiles(self._folder, status.session_id, status.cwd, started_at, self._zone)
        session = self._session
        if changed or not self._settled:
            session.locate()
        changed |= session.refresh(nonce) | self._shells.prune() | self._keybindings.refresh()
        wakeups = self._pending_wakeups(status, session.main.parser)
        changed, self._wakeups = changed or wakeups != self._wakeups, wakeups
        if changed or not self._settled:
            limit = session.main.parser.limit
            moments = (status.since, limit.at) if limit else (status.since,)
            self._settled = all(abs(time.time() - moment) > FLUSH_SECONDS for moment in moments)
            return self._interpret(status, own, session)
        return self._record_state

    def _pending_wakeups(self, status: Status, transcript: Transcript) -> tuple[Background, ...]:
        now = time.time()
        transcript.wakeups.escaped(self._escaped_at)
        idle_since = status.since if status.resting else now
        return transcript.wakeups.pending(status.started_at / 1000, idle_since, now, status.status != "idle")

    def _interpret(self, status: Status, own: Status | None, session: SessionFiles) -> RecordState:
        transcript = session.main.parser
        missing = status.prompted_at is not None and not session.main.exists and self._settled
        waited_out = _waited_out(status, transcript)
        # An answered dialog lingers on screen, and the command that opened a menu is written down a moment late.
        in_flux = not self._settled and (status.status != "waiting" or status.waiting_for == "dialog open")
        return RecordState(
            session=Session(status.session_id, "native"),
            handover=_handover(status, own or status, transcript),
            status=self._state(status, transcript),
            background=self._background(status, session),
            history=None if missing or self._record_is_off else self._history(status, session),
            resets_at=waited_out.resets_at if waited_out else None,
            last_prompt=transcript.last_prompt,
            last_words=transcript.last_words,
            dialog_mark=str(status.status_updated_at) if status.status == "waiting" else None,
            asks_nothing=asks_nothing(status, self._folder, transcript.past_command_at),
            redrawing=in_flux,
            shared_daemon=status is not own,
            submit_keys=self._keybindings.submit_keys,
            record_is_off=self._record_is_off,
            cwd=None if status is own else status.cwd,
            session_pid=None if status is own else status.pid,
            problem=session.main.problem,
            status_file=self._files.path_of(status.pid),
            working_stamp=self._files.own_stamp if status is own and status.status == "busy" else None,
        )

    def _background(self, status: Status, session: SessionFiles) -> tuple[Background, ...]:
        subagents = () if status.resting else session.subagents()
        if status.status == "idle":
            self._shells = Shells(self._kernel)
        elif status.resting or (subagents and not session.main.parser.turn_open):
            self._shells.scan([status.pid], lambda environ: environ.get("CLAUDE_PID") == str(status.pid))
        shells = self._shells.running
        if status.status == "shell" and not shells:
            shells = (Background("shell", "a background command"),)
        return (*shells, *subagents, *self._wakeups)

    def _state(self, status: Status, transcript: Transcript) -> Literal["idle", "working", "blocked"]:
        if status.status == "waiting":
            return "blocked"
        if self._may_go_on(status, transcript):
            return "working"
        recorded_end = not transcript.turn_open and transcript.turn_ended_at * 1000 >= (status.prompted_at or 0)
        if status.status == "busy":
            return "idle" if recorded_end and transcript.pending_subagents else "working"
        # Wait for the transcript to say how the turn ended.
        return "idle" if recorded_end or self._settled else "working"

    def _may_go_on(self, status: Status, transcript: Transcript) -> bool:
        """After a usage limit. Claude says that it will in a row of its own, which may not be written yet."""
        return transcript.limit is not None and (not self._settled or _waited_out(status, transcript) is not None)

    def _history(self, status: Status, session: SessionFiles) -> tuple[AgentEvent, ...]:
        transcript = session.main.parser
        entries = transcript.history.entries
        if transcript.limit:
            entries += () if self._may_go_on(status, transcript) else (transcript.limit,)
        elif status.resting and self._settled and entries and entries[-1].kind == "prompt":
            # Esc before any output leaves no row.
            entries += (AgentEvent("interrupted", max(status.since, entries[-1].at)),)
        elif status.status == "busy":
            # An approval is recorded only with the command's result. Until then, it shows as a call that
            # began to run just as Claude left `waiting`.
            began = [
                AgentEvent("allowed", at, asked_at=transcript.requested_calls.get(call))
                for call, at in transcript.running_calls.items()
                if 0 <= status.since - at < FLUSH_SECONDS
            ]
            entries += tuple(began[-1:])
        return with_decisions(entries, session.subagent_decisions())


def _handover(status: Status, own: Status, transcript: Transcript) -> Handover | None:
    if own.parked_job_id is not None:
        return Handover(own.session_id, "background") if status.job_id == own.parked_job_id else None
    return Handover(transcript.planned_in, "plan") if transcript.planned_in else None


def _waited_out(status: Status, transcript: Transcript) -> AgentEvent | None:
    """The usage limit after which Claude will go on by itself. A relaunch forgets that it meant to."""
    promised_at = transcript.promised_to_go_on_at
    return transcript.limit if promised_at and promised_at * 1000 >= status.started_at else None
