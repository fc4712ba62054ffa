"""One Vibe session: the latest snapshot, and a journal of the changes since. Times there are in milliseconds."""

import os
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct, field

from watcher.agents.records.documents import Document, UnreadableDocumentError, load
from watcher.agents.records.jsonlines import Followed
from watcher.agents.records.tool_calls import ToolCall

Name = Annotated[str, Meta(pattern=r"^[\w-]+$")]


class _Text(Struct):
    text: str = ""


class _Outcome(Struct, rename="camel"):
    status: str = ""
    approval_source: str | None = None
    decision: str | None = None


class Entry(Struct, rename="camel"):
    id: str
    type: str
    created_at: float
    updated_at: float
    role: str | None = None
    source: str | None = None
    title: str | None = None
    content: list[_Text] | None = None
    state: _Outcome = field(default_factory=_Outcome)


class Failure(Struct):
    message: str
    details: Any = None


class Turn(Struct, rename="camel"):
    id: str
    status: Literal["in_progress", "completed", "failed", "interrupted"]
    started_at: float
    completed_at: float | None = None
    stop_reason: str | None = None
    error: Failure | None = None


class Process(Struct):
    process_id: str
    command: str
    status: str
    created_at: datetime


class _History(Struct):
    entries: list[Entry]


class _Envelope(Struct, rename="camel"):
    latest_turn: Turn | None
    history: _History


class _Change(Struct):
    op: Literal["append_entry", "replace_entry", "remove_entry", "set_envelope", "set_history_entries"]
    id: str = ""
    entry: Entry | None = None
    entries: list[Entry] = []
    state: _Envelope | None = None


class _Effect(Struct, rename="camel"):
    tool_name: str
    input: dict[str, object]


class _Request(Struct):
    effect: _Effect


class _Routing(Struct):
    detail: _Request


class _Payload(Struct):
    routing: Raw = Raw(b"null")
    delta: list[_Change] = []
    callback_id: str = ""
    state: str = "pending"
    process: Process | None = None


class _Line(Struct):
    type: str
    payload: Raw


class _Pointer(Struct):
    store_format: Literal["mistral.vibe.unified-session-store/v1"]
    generation: Name
    snapshot_sequence: int


class _Stored(Struct):
    chunks: list[Name] | None = None


class _Manifest(Struct):
    projection_state: _Stored


class _Projection(Struct):
    snapshot: _Envelope


class _Runtime(Struct):
    callbacks: list[_Payload]
    processes: list[Process]


class State:
    def __init__(self, entries: list[Entry], turn: Turn | None, runtime: _Runtime) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.turn = turn
        self.asked = [callback.callback_id for callback in runtime.callbacks if callback.state == "pending"]
        self._routings = {callback.callback_id: callback.routing for callback in runtime.callbacks}
        self.processes = {process.process_id: process for process in runtime.processes}

    def open_calls(self) -> list[ToolCall]:
        """Raises `msgspec.DecodeError` if anything but a tool call waits for an answer."""
        effects = (msgspec.json.decode(self._routings[name], type=_Routing).detail.effect for name in self.asked)
        return [ToolCall(effect.tool_name, effect.input) for effect in effects]

    def take(self, line: bytes) -> None:
        row = msgspec.json.decode(line, type=_Line)
        if row.type not in ("projection_delta", "callback_registered", "callback_resolved", "process_state_changed"):
            return
        payload = msgspec.json.decode(row.payload, type=_Payload)
        if payload.callback_id:
            others = [name for name in self.asked if name != payload.callback_id]
            self.asked = [*others, payload.callback_id] if row.type == "callback_registered" else others
            self._routings = {name: self._routings.get(name, payload.routing) for name in self.asked}
        if payload.process:
            self.processes[payload.process.process_id] = payload.process
        for change in payload.delta:
            if change.entry:
                self.entries[change.entry.id] = change.entry
            elif change.state:
                self.turn = change.state.latest_turn
            elif change.op == "remove_entry":
                self.entries.pop(change.id, None)
            else:
                self.entries = {entry.id: entry for entry in change.entries}


class SessionFolder:
    """It appears with the session's first prompt."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._pointer = Document(os.path.join(folder, "CURRENT"), _Pointer)
        self._chunks: dict[str, list[Entry]] = {}
        self.journal: Followed[State] | None = None
        self._snapshot_problem: str | None = None

    @property
    def problem(self) -> str | None:
        return self._pointer.problem or self._snapshot_problem or (self.journal.problem if self.journal else None)

    def refresh(self) -> bool:
        moved = self._pointer.refresh()
        if moved and self._pointer.value:
            try:
                self.journal, self._snapshot_problem = self._open(self._pointer.value), None
            except UnreadableDocumentError as error:
                self._snapshot_problem = str(error)
        return (self.journal is not None and self.journal.refresh()) or moved

    def _open(self, pointer: _Pointer) -> Followed[State]:
        folder = os.path.join(self._folder, "generations", pointer.generation)
        names = load(os.path.join(folder, "manifest.json"), _Manifest).projection_state.chunks or []
        snapshot = load(os.path.join(folder, "projection-state.json"), _Projection).snapshot
        runtime = load(os.path.join(folder, "runtime-state.json"), _Runtime)
        # A chunk is named by its hash, so it never changes.
        self._chunks = {
            name: self._chunks.get(name) or load(os.path.join(self._folder, "chunks", f"{name}.json"), list[Entry])
            for name in names
        }
        entries = [*(entry for name in names for entry in self._chunks[name]), *snapshot.history.entries]
        journal = os.path.join(self._folder, "journal", f"{pointer.snapshot_sequence + 1:016}.jsonl")
        return Followed(journal, lambda: State(entries, snapshot.latest_turn, runtime))
