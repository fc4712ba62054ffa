"""Where a Codex thread's rollout files are. Rewinding a conversation starts another, in that day's folder."""

import functools
import glob
import os
import re
import time

from watcher.agents.builtin.codex.rollout import THREAD_ID, Rollout
from watcher.agents.records.jsonlines import Followed, Stamp, stamp

_NAME = re.compile(rf"rollout-.{{19}}-({THREAD_ID.pattern})(_.*)?\.jsonl")
_HOUR = 3600


class _Index:
    def __init__(self, codex_home: str) -> None:
        self._sessions = os.path.join(codex_home, "sessions")
        self._paths: dict[str, tuple[str, ...]] = {}
        self._hour = 0.0
        self._today: dict[str, Stamp | None] = {}

    def paths(self, thread_id: str) -> tuple[str, ...]:
        """Oldest first."""
        now = time.time()
        if now // _HOUR != self._hour:
            self._hour = now // _HOUR
            # Folders are named in Codex's time zone, which need not be ours.
            days = {time.strftime("%Y/%m/%d", time.gmtime(now + hours * _HOUR)) for hours in (-12, 0, 15)}
            self._today = {os.path.join(self._sessions, day): None for day in days}
            self._add(os.path.join(glob.escape(self._sessions), "*", "*", "*"))
        for folder, seen in self._today.items():
            if (current := stamp(folder)) != seen:
                self._today[folder] = current
                self._add(glob.escape(folder))
        return self._paths.get(thread_id, ())

    def _add(self, folders: str) -> None:
        for path in glob.iglob(os.path.join(folders, "rollout-*.jsonl")):
            if (named := _NAME.fullmatch(os.path.basename(path))) and path not in self._paths.get(named[1], ()):
                # A later file's name has a second id, and ids sort by time.
                paths = (*self._paths.get(named[1], ()), path)
                self._paths[named[1]] = tuple(sorted(paths, key=lambda path: os.path.basename(path).partition("_")[2]))


_shared_index = functools.lru_cache(maxsize=16)(_Index)


class Thread:
    """Follows one thread's newest rollout. There is none before its first prompt."""

    def __init__(self, codex_home: str, thread_id: str, zone: str | None = None, is_child: bool = False) -> None:
        """A sub-agent's thread is read whole, and is never rewound."""
        self.id, self._zone, self._is_child = thread_id, zone, is_child
        self._index = _shared_index(codex_home)
        self._paths: tuple[str, ...] = ()
        self.file = Followed("", Rollout)

    def refresh(self, nonce: str | None = None) -> bool:
        """A sub-agent outlives the turn that started it, so we read back to the first, and to the job's prompt."""
        paths = self._paths if self._is_child and self._paths else self._index.paths(self.id)
        back_to = ('"SubAgentActivity"', *filter(None, [nonce])) if len(paths) == 1 and not self._is_child else None
        if paths == self._paths:
            return bool(paths) and self.file.refresh(back_to)
        self._paths, earlier = paths, None
        for path in paths:
            self.file = Followed(path, functools.partial(Rollout, earlier, self._zone))
            self.file.refresh(back_to)
            earlier = self.file.parser
        return True
