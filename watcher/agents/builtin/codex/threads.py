"""Which Codex thread a pane is showing. Under the shared daemon, no process says so."""

import contextlib
import functools
import os
import re

import msgspec
import psutil
from msgspec import Struct

from watcher.agents.builtin.codex.rollout import THREAD_ID
from watcher.agents.records.jsonlines import Followed, changed_since, stamp
from watcher.agents.records.reader import NONCE, AgentProcess, ReaderInput

_ID_IN_TITLE = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4,12}")
_ACTIVITY = re.compile(r"^(?:[\u2800-\u28ff] |\[ . \] Action Required \| )")
_LOCK = re.compile(rf"/thread-writer-locks/({THREAD_ID.pattern})\.lock")
_KEPT = 4096


class _Typed(Struct):
    session_id: str
    text: str


class _Named(Struct):
    id: str
    thread_name: str


class _Nonces(dict[str, str]):
    """From `history.jsonl`, the thread that first took each nonce."""

    def take(self, line: bytes) -> None:
        if b"pw-" in line:
            typed = msgspec.json.decode(line, type=_Typed)
            for nonce in NONCE.findall(typed.text) if THREAD_ID.fullmatch(typed.session_id) else ():
                self.setdefault(nonce, typed.session_id)
            _trim(self)


class _Names(dict[str, str]):
    """From `session_index.jsonl`, each thread's present name."""

    def take(self, line: bytes) -> None:
        named = msgspec.json.decode(line, type=_Named)
        self.pop(named.id, None)
        self[named.id] = named.thread_name
        _trim(self)


class ThreadFinder:
    """By the id in the title (`panewatch run`, `panewatch setup`); else by the name there; else by the job's nonce."""

    def __init__(self, codex_home: str) -> None:
        self._locks = os.path.join(codex_home, "thread-writer-locks")
        self._nonces, self._names = _indexes(codex_home)

    def inputs(self, reader_input: ReaderInput) -> object:
        """Equal for as long as the answers below are."""
        if _ID_IN_TITLE.search(reader_input.title):
            return reader_input.title, stamp(self._locks)
        return (
            reader_input,
            stamp(self._locks),
            stamp(self._names.path),
            reader_input.nonce and stamp(self._nonces.path),
        )

    def shown_by_id(self, title: str) -> str | None:
        """Codex cuts the id short in the title."""
        found = _ID_IN_TITLE.search(title)
        matching = [thread for thread in self._loaded() if found and thread.startswith(found[0])]
        return matching[0] if len(matching) == 1 else None

    def shown_by_name(self, title: str) -> list[str]:
        """The loaded threads whose name is in the title. Names need not be unique."""
        self._names.refresh()
        names = self._names.parser
        return [thread for thread in self._loaded() if names.get(thread) and _shows(title, names[thread])]

    def is_named(self, thread_id: str) -> bool:
        return bool(self._names.parser.get(thread_id))

    def prompted_with(self, nonce: str | None) -> str | None:
        if nonce is None:
            return None
        self._nonces.refresh()
        return self._nonces.parser.get(nonce)

    def loaded_since(self, at: float) -> set[str]:
        return {thread for thread in self._loaded() if changed_since(os.path.join(self._locks, f"{thread}.lock"), at)}

    def _loaded(self) -> list[str]:
        try:
            names = os.listdir(self._locks)
        except OSError:
            return []
        return [thread for name in names if THREAD_ID.fullmatch(thread := name.removesuffix(".lock"))]


def names_another(title: str, thread_id: str) -> bool:
    found = _ID_IN_TITLE.search(title)
    return found is not None and not thread_id.startswith(found[0])


def held_locks(process: AgentProcess) -> dict[str, int]:
    """By thread, the pid. Without the daemon, the pane's own process holds its threads' locks."""
    held: dict[str, int] = {}
    for pid in process.family():
        with contextlib.suppress(psutil.Error):
            locks = (_LOCK.search(file.path) for file in psutil.Process(pid).open_files())
            held |= {lock[1]: pid for lock in locks if lock}
    return held


def _shows(title: str, name: str) -> bool:
    """The default title is `[activity] name | project`, with a long name cut short by dots."""
    shown = _ACTIVITY.sub("", title).rpartition(" | ")[0]
    return shown == name or (shown.endswith("...") and name.startswith(shown.removesuffix("...")))


@functools.lru_cache(maxsize=16)
def _indexes(codex_home: str) -> tuple[Followed[_Nonces], Followed[_Names]]:
    """Every pane of one user shares these files, so they are read once for all."""
    return (
        Followed(os.path.join(codex_home, "history.jsonl"), _Nonces),
        Followed(os.path.join(codex_home, "session_index.jsonl"), _Names),
    )


def _trim(index: dict[str, str]) -> None:
    while len(index) > _KEPT:
        del index[next(iter(index))]
