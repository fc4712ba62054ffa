"""Mistral Vibe: a lease names the server that the pane's client started, and so its session."""

import glob
import math
import os
import time
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from policy.panes.identity import Session
from policy.panes.observations import Background
from watcher.agents.builtin.vibe.store import Entry, Name, SessionFolder, State, Turn
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.documents import UnreadableDocumentError, load
from watcher.agents.records.jsonlines import Stamp, changed_at, stamp
from watcher.agents.records.reader import WORK_NAME_CHARS, AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import Turns, redrawn_at, unreadable

_NO_LEASE = unreadable("Vibe has no session open for this pane", "no_status_file")
_SETTLE_SECONDS = 2.0
"""A lease is created empty and then written, which leaves its folder's time as it was."""


class _Lease(Struct):
    session_id: Name
    process_id: int
    acquired_at: datetime


class _Meta(Struct):
    parent_session_id: str | None = None


def open_reader(process: AgentProcess) -> Reader:
    return _VibeReader(process)


class _VibeReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process, self._since = process, process.writes_since
        top = (process.environ.get("VIBE_HOME") or "~/.vibe").replace("~/", f"{process.home}/", 1)
        self._folder = os.path.join(process.cwd, top, "logs", "session")
        self._leases_seen: Stamp | None = None
        self._stores: dict[str, SessionFolder] = {}
        """The pane's own session first, then its sub-agents'."""
        self._again_at = math.inf
        self._record_state = _NO_LEASE

    def read(self, reader_input: ReaderInput) -> RecordState:
        seen, now = stamp(os.path.join(self._folder, "active")), time.time()
        moved = seen != self._leases_seen or (seen is not None and abs(now - seen[2] / 1e9) < _SETTLE_SECONDS)
        if moved:
            self._leases_seen = seen
            self._stores = {name: self._stores.get(name) or SessionFolder(self._path(name)) for name in self._leased()}
        changed = sum(store.refresh() for store in self._stores.values())
        if moved or changed or now >= self._again_at:
            self._record_state = self._interpret()
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        states = (store.journal.parser for store in self._stores.values() if store.journal)
        return tuple(call for state in states if _is_at_work(state, self._since) for call in state.open_calls())

    def _path(self, session_id: str) -> str:
        return os.path.join(self._folder, "unified", session_id)

    def _leased(self) -> list[str]:
        """A killed Vibe leaves its lease behind, and its pid is used again."""
        family, leases = self._process.family(), []
        for path in glob.glob(os.path.join(glob.escape(self._folder), "active", "*.lock.json")):
            with suppress(UnreadableDocumentError, OSError):
                lease = load(path, _Lease)
                server = self._process.kernel.state(lease.process_id)
                if server and server.parent in family and lease.acquired_at.timestamp() >= self._since:
                    leases.append(lease)
        newest_first = [lease.session_id for lease in sorted(leases, key=lambda one: one.acquired_at, reverse=True)]
        return sorted(newest_first, key=self._is_subagent)

    def _is_subagent(self, session_id: str) -> bool:
        try:
            return load(os.path.join(self._path(session_id), "meta.json"), _Meta).parent_session_id is not None
        except UnreadableDocumentError:
            return False

    def _interpret(self) -> RecordState:
        self._again_at = math.inf
        if not self._stores:
            return _NO_LEASE
        (session_id, store), *others = self._stores.items()
        if store.journal is None:
            return RecordState(session=Session(session_id, "native"), history=(), problem=store.problem)
        state = store.journal.parser
        turns = _turns(state, self._since, self._process.environ.get("TZ"))
        subagents = {name: other.journal.parser for name, other in others if other.journal}
        record_state = turns.record_state(session_id, _background(state, subagents, self._since), store.problem)
        is_open = _is_at_work(state, self._since)
        if not state.asked:
            self._again_at = redrawn_at(changed_at(store.journal.path))
        return replace(
            record_state,
            status="idle" if not is_open else "blocked" if state.asked else "working",
            dialog_mark=state.asked[0] if is_open and state.asked else None,
            redrawing=self._again_at < math.inf,
        )


def _is_at_work(state: State, since: float) -> bool:
    return state.turn is not None and state.turn.status == "in_progress" and state.turn.started_at / 1000 >= since


def _background(state: State, subagents: dict[str, State], since: float) -> tuple[Background, ...]:
    shells = (
        Background("shell", process.command[:WORK_NAME_CHARS], process.created_at.timestamp())
        for process in state.processes.values()
        if process.status == "running" and process.created_at.timestamp() >= since
    )
    return *shells, *(Background("subagent", name) for name, other in subagents.items() if _is_at_work(other, since))


def _turns(state: State, since: float, zone: str | None) -> Turns:
    """Only the latest turn's end is kept."""
    turns = Turns()
    for entry in state.entries.values():
        if entry.created_at / 1000 >= since:
            _take_entry(turns, entry)
    if state.turn and state.turn.completed_at and state.turn.started_at / 1000 >= since:
        _take_end(turns, state.turn, state.turn.completed_at / 1000, zone)
    return turns


def _take_entry(turns: Turns, entry: Entry) -> None:
    at, text = entry.created_at / 1000, "\n".join(part.text for part in entry.content or ())
    if entry.role == "user" and entry.source != "harness":
        turns.prompt(text, at)
    elif entry.role == "assistant" or entry.type == "effect":
        turns.output(at)
        turns.said(text)
    was_answered = (entry.title or "").endswith("ask_user_question") and entry.state.status == "completed"
    if entry.state.approval_source == "user" and entry.state.decision == "skip":
        turns.fail("denied", entry.updated_at / 1000, asked_at=at)
    elif entry.state.approval_source == "user" or was_answered:
        turns.call_ran(at, entry.updated_at / 1000)


def _take_end(turns: Turns, turn: Turn, at: float, zone: str | None) -> None:
    if turn.error:
        status = turn.error.details.get("httpStatus") if isinstance(turn.error.details, dict) else None
        turns.end_in(api_failure(status if isinstance(status, int) else None, turn.error.message, at, zone))
    elif turn.status == "interrupted":
        turns.fail("interrupted", at)
    elif turn.status == "failed" or turn.stop_reason:  # out of tokens, or of turns
        turns.fail("error", at)
    else:
        turns.reply(at)
