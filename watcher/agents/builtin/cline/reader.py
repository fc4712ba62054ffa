"""Cline: its session files, of which a pane's is known by the prompt in the terminal's title.

Most sessions run in a hub that all panes share, and then their files name the hub's process and not the pane's.
"""

import math
import os
import re
import time

from msgspec.structs import replace

from watcher.agents.builtin.cline.session import SessionFiles
from watcher.agents.records.jsonlines import changed_since
from watcher.agents.records.neighbours import copies, group_of
from watcher.agents.records.reader import NONCE, AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import unnamed

_START_TITLE = "Cline"
"""Shown before a session's first prompt, so also after `/new`."""
_PROMPT_TITLE = "> "
_NOT_TYPED = re.compile(r"\[Image \d+\]|\[|\.\.\..*")
"""A paste shows as its start in brackets, and a long prompt is cut off."""
_NO_PROMPT = replace(unnamed("no_prompt_yet"), status="idle", shared_daemon=True)
"""Until a session's file names its process, it may be the hub's."""
_TITLE_LEAD_SECONDS = 5.0
"""The title shows a prompt before the session says that it runs."""
_SCAN_SECONDS = 0.5


def open_reader(process: AgentProcess) -> Reader:
    return _ClineReader(process)


class _ClineReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process, self._since = process, process.writes_since
        self._folder = _sessions_folder(process)
        self._title: str | None = None
        self._titled_at = self._scan_at = 0.0
        self._again_at = math.inf
        self._candidates: dict[str, SessionFiles] = {}
        self._session: SessionFiles | None = None
        self._is_confirmed = self._is_shared = False
        """Confirmed: under the present title, the session has been seen to be the pane's."""
        self._record_state = _NO_PROMPT

    def read(self, reader_input: ReaderInput) -> RecordState:
        title, now = reader_input.title.strip(), time.time()
        if title != self._title:
            self._title, self._titled_at, self._is_confirmed, self._scan_at = title, now, False, 0.0
        if title == _START_TITLE:
            self._session, self._candidates = None, {}
            return _NO_PROMPT
        changed = self._session is not None and self._session.refresh()
        if not self._is_confirmed and (changed or now >= self._scan_at):
            self._tie(title, now)
        elif not changed and now < self._again_at:
            return self._record_state
        self._record_state = self._interpret(title)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        """A sub-agent's calls are not seen, so while one may be at work the dialog could be about anything."""
        calls = self._session.open_calls() if self._session else ()
        return () if any(call.tool.startswith(("spawn_", "team_")) for call in calls) else calls

    def _interpret(self, title: str) -> RecordState:
        session = self._session
        self._again_at = session.settles_at if session else math.inf
        if session is None:
            at_rest = self._candidates and not any(other.is_busy for other in self._candidates.values())
            return replace(unnamed("session_ambiguous"), status="idle" if at_rest else None, shared_daemon=True)
        record_state = session.record_state(self._since, self._process.environ.get("TZ"), title, _fits(title, session))
        return replace(record_state, shared_daemon=self._is_shared)

    def _tie(self, title: str, now: float) -> None:
        held = self._session
        if held and (held.is_busy or _fits(title, held)):
            self._is_confirmed = True
            return
        is_new = now - self._titled_at < _TITLE_LEAD_SECONDS
        self._scan_at = now + (0 if is_new else _SCAN_SECONDS)
        candidates, group = self._scan(), group_of(self._process.id.pid)
        groups = {one.id: group_of(one.manifest.value.pid) for one in candidates if one.manifest.value}
        own = [one for one in candidates if groups[one.id] == group]
        chosen = [one for one in candidates if NONCE.search(title) and _fits(title, one)]
        if not chosen and held and is_new:
            return
        if not chosen and candidates:
            others = {copy.group for copy in copies("cline") if copy.cwd == self._process.cwd}
            possible = own if others - {group, *groups.values()} or own else candidates
            chosen = [one for one in possible if _fits(title, one)] or [one for one in possible if one.is_busy]
        self._session = max(chosen, key=lambda one: one.manifest.written_at, default=None)
        if self._session:
            self._is_confirmed, self._is_shared, self._candidates = True, self._session not in own, {}

    def _scan(self) -> list[SessionFiles]:
        """The sessions that a person has used in this folder since the process started."""
        known = self._candidates | ({self._session.id: self._session} if self._session else {})
        self._candidates = {}
        for name in os.listdir(self._folder) if os.path.isdir(self._folder) else ():
            session = known.get(name) or SessionFiles(self._folder, name)
            if changed_since(session.manifest.path, self._since):
                session.refresh()
                manifest = session.manifest.value
                if manifest and manifest.interactive and manifest.cwd == self._process.cwd:
                    self._candidates[name] = session
        return list(self._candidates.values())


def _fits(title: str, session: SessionFiles) -> bool:
    """Whether the title could be that of the session's latest prompt."""
    prompt = "".join((session.last_prompt or "").split())
    pieces = _NOT_TYPED.split(title.removeprefix(_PROMPT_TITLE)) if title.startswith(_PROMPT_TITLE) else ()
    return all("".join(piece.split()) in prompt for piece in pieces)


def _sessions_folder(process: AgentProcess) -> str:
    environ = process.environ
    top = environ.get("CLINE_DIR") or os.path.join(process.home, ".cline")
    data = environ.get("CLINE_DATA_DIR") or os.path.join(top, "data")
    return os.path.join(process.cwd, environ.get("CLINE_SESSION_DATA_DIR") or os.path.join(data, "sessions"))
