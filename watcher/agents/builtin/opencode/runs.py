"""OpenCode's log, which all its processes share, for what the database lacks: who ran a session."""

import functools
import re

from watcher.agents.records.jsonlines import Followed

_TURN_IN_LOG = re.compile(rb"\brun=(\w+) message=loop session\.id=(\w+)")


class Runs:
    """Which process ran which sessions' turns. The log names a process by a random id."""

    def __init__(self) -> None:
        self._run_of: dict[str, bytes] = {}
        """By session, the latest to have had a turn last."""

    def take(self, line: bytes) -> None:
        if found := _TURN_IN_LOG.search(line, 0, 200):
            session_id = found[2].decode()
            self._run_of.pop(session_id, None)
            self._run_of[session_id] = found[1]

    def sessions_since(self, session_id: str) -> list[str]:
        """Newest first, the sessions that this one's process has run since, and then this one."""
        names = list(self._run_of)
        later = names[names.index(session_id) + 1 :] if session_id in self._run_of else []
        return [*(name for name in reversed(later) if self._run_of[name] == self._run_of[session_id]), session_id]


@functools.lru_cache(maxsize=4)
def shared_log(path: str) -> Followed[Runs]:
    return Followed(path, Runs)
