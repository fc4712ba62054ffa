"""Ties a process to one session's file, and follows it.

Three things tie them: a claim that names the process; the dispatched prompt, in exactly one file; the id that
`panewatch run` passed. The last two say only where the process once was. So they lapse when the screen shows a new
session, or when another file has been written since, unless a job's neighbour could have written it.
"""

import math
import time
from collections.abc import Collection

from msgspec.structs import replace

from watcher.agents.profile import Log
from watcher.agents.records.described.places import Places
from watcher.agents.records.described.transcript import Transcript
from watcher.agents.records.jsonlines import Followed, Stamp, changed_at, changed_since, stamp
from watcher.agents.records.neighbours import copies, group_of
from watcher.agents.records.reader import AgentProcess, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ToolCall
from watcher.agents.records.turns import unnamed, unreadable

_NO_PROMPT, _AMBIGUOUS = unnamed("no_prompt_yet"), unnamed("session_ambiguous")
_SETTLE_SECONDS = 2.0
"""A new session's files appear one by one, and in folders that are not watched."""


class DescribedReader:
    def __init__(self, log: Log, programs: Collection[str], process: AgentProcess) -> None:
        self._log, self._programs, self._process = log, programs, process
        self._places = Places(log, process)
        self._since = process.writes_since
        self._watched = [self._places.listing(log.claim or log.file)]
        self._seen: tuple[ReaderInput, list[Stamp | None]] | None = None
        self._unsettled_until = self._searched_at = 0.0
        self._files: dict[str, Followed[Transcript]] = {}
        self._tied: str | None = None
        """The path of the session in which the process was last known to be."""
        self._left: tuple[str, Stamp | None] | None = None
        self._awaits_nonce = False
        self._holds_several = False
        """A switch between them leaves no trace, so a new job's session is bound only by its prompt."""
        self._session_id = ""
        self._file: Followed[Transcript] | None = None
        self._expires_at = math.inf
        self._record_state = _NO_PROMPT

    def read(self, reader_input: ReaderInput) -> RecordState:
        if self._places.folder is None:
            return unreadable(f"none of {', '.join(self._log.folders)} has its variables set for this process")
        now, seen = time.time(), (reader_input, [stamp(path) for path in self._watched])
        if seen != self._seen:
            self._seen, self._unsettled_until = seen, now + _SETTLE_SECONDS
        changed = self._file is not None and self._file.refresh()
        # A new session's file may appear at any time with no other sign, and a job must not stay tied to the old one.
        is_due = reader_input.nonce is not None and abs(now - self._searched_at) >= _SETTLE_SECONDS
        moved = now < self._unsettled_until or self._awaits_nonce or ((changed or is_due) and not self._log.claim)
        if moved:
            self._searched_at = now
            self._follow_claim(self._log.claim) if self._log.claim else self._follow_prompt(reader_input)
        if (file := self._file) and (moved or changed or now >= self._expires_at):
            file.refresh()
            self._expires_at = file.parser.expires_at
            self._record_state = file.parser.record_state(self._session_id, file.problem)
            if self._holds_several and reader_input.nonce is None:
                self._record_state = replace(self._record_state, session=_AMBIGUOUS.session)
        return self._record_state

    def open_calls(self) -> tuple[ToolCall, ...]:
        return self._file.parser.open_calls() if self._file else ()

    def _follow_claim(self, template: str) -> None:
        """Of several sessions that the process holds, it is in the one that it last opened or was prompted in."""
        found = (self._places.find(template, pid).items() for pid in self._process.family())
        claims = {path: session for items in found for path, session in items if changed_since(path, self._since)}
        self._watched[1:], self._holds_several = claims, len(claims) > 1
        files = {}
        for claim, session in claims.items():
            files[claim] = self._open(self._places.of_session(self._log.file, session))
        self._files = {file.path: file for file in files.values()}
        latest = max(files, key=lambda claim: max(changed_at(claim), files[claim].parser.prompted_at), default=None)
        self._file, self._session_id = (files[latest], claims[latest]) if latest else (None, "")
        if latest is None:
            self._record_state = _NO_PROMPT

    def _follow_prompt(self, reader_input: ReaderInput) -> None:
        sessions = {p: s for p, s in self._places.find(self._log.file).items() if changed_since(p, self._since)}
        if reader_input.screen_rule in self._log.new_session_rules:
            self._left = (self._tied, stamp(self._tied)) if self._tied else self._left
            self._tied, sessions = None, {}
        elif self._left and stamp(self._left[0]) == self._left[1]:
            sessions.pop(self._left[0], None)
        takers = self._takers(sessions, reader_input.nonce) if reader_input.nonce else []
        self._awaits_nonce = reader_input.nonce is not None and not takers
        launched = (path for path, session in sessions.items() if session == self._process.launch_uuid)
        self._tied = takers[0] if len(takers) == 1 else self._tied or next(launched, None)
        tied = self._tied if self._tied in sessions else None
        if tied and any(changed_at(path) > changed_at(tied) for path in sessions):
            tied = tied if tied in takers and self._has_neighbour() else None
        if tied is None:
            self._file, self._record_state = None, _AMBIGUOUS if sessions else _NO_PROMPT
        else:
            self._file, self._session_id = self._open(tied), sessions[tied]
        if not self._awaits_nonce:
            self._files = {path: file for path, file in self._files.items() if path in (self._tied, *takers)}

    def _takers(self, paths: Collection[str], nonce: str) -> list[str]:
        if self._tied and self._tied in paths and nonce in self._open(self._tied).parser.nonces:
            return [self._tied]
        return [path for path in paths if nonce in self._open(path).parser.nonces]

    def _has_neighbour(self) -> bool:
        own, cwd = group_of(self._process.id.pid), self._process.cwd
        by_folder = "{cwd" in self._log.file
        others = (copy for program in self._programs for copy in copies(program) if copy.group != own)
        return any(copy.cwd == cwd or not by_folder for copy in others)

    def _open(self, path: str) -> Followed[Transcript]:
        if path not in self._files:
            zone = self._process.environ.get("TZ")
            self._files[path] = Followed(path, lambda: Transcript(self._log, self._since, zone))
        self._files[path].refresh()
        return self._files[path]
