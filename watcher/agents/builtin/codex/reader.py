"""Codex: finds the thread that the pane shows, and reads that session."""

import os
import time
from itertools import pairwise

from msgspec.structs import replace

from policy.panes.identity import Session
from watcher.agents.builtin.codex.calls import WaitingCalls
from watcher.agents.builtin.codex.session import CodexSession
from watcher.agents.builtin.codex.threads import ThreadFinder, held_locks, names_another
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall

LONGEST_START_SECONDS = 60.0
SWITCH_SECONDS = 1.0
_ASIDE_RULE = "aside"
_SWITCHING = RecordState(Session(None, "native", "it is changing"), problem="the pane is moving to another thread")
_UNCERTAIN = "a new Codex thread may be this pane's or another's; `panewatch setup codex` tells them apart"
_ONE_TURN_COMMANDS = ("exec", "e", "review")
_FLAGS_WITH_A_VALUE = (
    "-a", "--ask-for-approval", "-C", "--cd", "-c", "--config", "-i", "--image", "-m", "--model", "-p", "--profile",
    "-s", "--sandbox", "--add-dir", "--disable", "--enable", "--local-provider", "--remote",
)  # fmt: skip


def open_reader(process: AgentProcess) -> Reader:
    return _OneTurnReader() if _subcommand(process.argv) in _ONE_TURN_COMMANDS else _CodexReader(process)


def _subcommand(argv: tuple[str, ...]) -> str | None:
    words = [word for before, word in pairwise(("", *argv)) if word[:1] != "-" and before not in _FLAGS_WITH_A_VALUE]
    after_the_program = (word for before, word in pairwise(words) if "codex" in os.path.basename(before))
    return next(after_the_program, None)


class _OneTurnReader:
    """`codex exec` has no input box. It works for as long as it lives."""

    _RECORD_STATE = RecordState(
        Session(None, "native", "`codex exec` runs one turn and takes no prompt"), status="working"
    )

    def read(self, reader_input: ReaderInput) -> RecordState:
        return self._RECORD_STATE


class _CodexReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process = process
        environ = process.environ
        folder = environ.get("CODEX_HOME") or os.path.join(process.home, ".codex")
        self._home = os.path.join(process.cwd, folder)
        self._finder = ThreadFinder(self._home)
        self._inputs: object = None
        self._session: CodexSession | None = None
        self._waiting = WaitingCalls()
        self._locks_seen: object = None
        self._left_at: float | None = None
        self._set_shared("--no-daemon" not in process.argv)
        self._record_state = self._unnamed
        self._session_record_state: RecordState | None = None

    def _set_shared(self, shared: bool) -> None:
        self._unnamed = RecordState(Session(None, "native", "awaits_prompt", True), history=(), shared_daemon=shared)
        self._starting = replace(self._unnamed, status="working")
        self._uncertain = RecordState(Session(None, "native", _UNCERTAIN), shared_daemon=shared)

    def _notice_own_threads(self) -> None:
        """Older releases have no daemon, and some flags turn it off."""
        if self._unnamed.shared_daemon and (loaded := self._finder.loaded_since(0)) != self._locks_seen:
            self._locks_seen = loaded
            self._set_shared(not held_locks(self._process))

    def read(self, reader_input: ReaderInput) -> RecordState:
        if reader_input.screen_rule == _ASIDE_RULE and (of_the_job := self._finder.prompted_with(reader_input.nonce)):
            self._inputs, self._left_at = None, None
            return self._follow(of_the_job, reader_input.nonce)
        if self._is_switching(reader_input):
            return _SWITCHING
        young = self._session is None and time.time() - self._process.started_at < LONGEST_START_SECONDS
        inputs = self._finder.inputs(reader_input), young
        session_record_state = self._session.read(reader_input.nonce) if self._session else None
        if inputs != self._inputs or session_record_state is not self._session_record_state:
            self._inputs = inputs
            self._record_state = self._find(reader_input, young)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        threads = (self._session.main, *self._session.children.values()) if self._session else ()
        return self._waiting.of(thread.file.path for thread in threads)

    def _is_switching(self, reader_input: ReaderInput) -> bool:
        """The title can name a side conversation a moment before the screen shows it, and a moment after."""
        if not (reader_input.nonce and self._session and names_another(reader_input.title, self._session.main.id)):
            self._left_at = None
            return False
        self._left_at = self._left_at or time.monotonic()
        was_the_jobs = self._session.main.id == self._finder.prompted_with(reader_input.nonce)
        return was_the_jobs and time.monotonic() - self._left_at < SWITCH_SECONDS

    def _find(self, reader_input: ReaderInput, young: bool) -> RecordState:
        finder = self._finder
        if shown := finder.shown_by_id(reader_input.title):
            return self._follow(shown, reader_input.nonce)
        self._notice_own_threads()
        named, prompted = finder.shown_by_name(reader_input.title), finder.prompted_with(reader_input.nonce)
        if len(named) == 1:
            return self._follow(named[0], reader_input.nonce)
        if prompted is None:
            self._session = self._session_record_state = None
            return self._starting if young and not self._has_thread() else self._unnamed
        record_state = self._follow(prompted, reader_input.nonce)
        successors = self._successors(named)
        if not successors:
            return record_state
        # The default title has lost the thread's name, so the one new thread is this pane's.
        cleared = len(successors) == 1 and finder.is_named(prompted) and " | " not in reader_input.title
        return replace(self._uncertain, session=Session(successors.pop(), "native")) if cleared else self._uncertain

    def _has_thread(self) -> bool:
        """Codex draws its input box seconds before it has one. Until then it may print over what is typed there."""
        if self._unnamed.shared_daemon:
            return bool(self._finder.loaded_since(self._process.started_at))
        return bool(held_locks(self._process))

    def _successors(self, named: list[str]) -> set[str]:
        """The threads that the pane may have moved to. `/clear` and `/new` work only between turns."""
        session = self._session
        if session is None or (named and session.main.id not in named):
            return set(named)
        rollout = session.main.file.parser
        if rollout.turn_started_at is not None or not session.main.file.exists:
            return set()
        newer = self._finder.loaded_since(rollout.turn_ended_at) - {session.main.id, *session.children}
        return newer.intersection(named) if named else newer

    def _follow(self, thread_id: str, nonce: str | None) -> RecordState:
        if self._session is None or self._session.main.id != thread_id:
            self._session = CodexSession(self._process, self._home, thread_id, nonce)
        self._session_record_state = self._session.read(nonce)
        return self._session_record_state
