"""One Codex session: its main thread, its sub-agents, its commands, and the process that runs them."""

import time
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

from policy.jobs.blockers import REDRAW_SECONDS
from policy.panes.identity import Session
from policy.panes.observations import AgentEvent, Background
from watcher.agents.builtin.codex import decisions as codex_decisions
from watcher.agents.builtin.codex.files import Thread
from watcher.agents.builtin.codex.rollout import Rollout
from watcher.agents.builtin.codex.threads import held_locks
from watcher.agents.records.history import with_decisions
from watcher.agents.records.jsonlines import stamp
from watcher.agents.records.reader import AgentProcess, RecordState
from watcher.agents.records.shells import Shells


class _Host(Struct, frozen=True):
    """The process that runs the turns. One that began before it was cut short, whatever its rollout says."""

    pids: tuple[int, ...]
    started_at: float
    shared: bool


class _Daemon(Struct):
    pid: int


class CodexSession:
    def __init__(self, process: AgentProcess, codex_home: str, thread_id: str, nonce: str | None) -> None:
        self.main = Thread(codex_home, thread_id, process.environ.get("TZ"))
        self.children: dict[str, Thread] = {}
        self._home = codex_home
        self._own_host = _own_host(process)
        self._names: dict[str, str] = {}
        self._shells = Shells(process.kernel)
        self._decisions: set[AgentEvent] = set()
        self._log: str | None = None
        self._log_stamps: object = None
        self._watch_log_until = 0.0
        self.main.refresh(nonce)
        self._catch_up()
        self._refresh_decisions()
        self._record_state = self._interpret()

    def read(self, nonce: str | None) -> RecordState:
        grew = self.main.refresh(nonce)
        for child in self.children.values():
            grew |= child.refresh()
        if grew:
            self._catch_up()
        if grew | self._shells.prune() | self._refresh_decisions() or self._record_state.redrawing:
            record_state = self._interpret()
            if record_state != self._record_state:
                self._record_state = record_state
        return self._record_state

    def _catch_up(self) -> None:
        self._host = self._own_host or _daemon_host(self._home)
        threads = [self.main, *self.children.values()]
        for thread in threads:  # grows as sub-agents are found
            for thread_id, (name, heard_at) in thread.file.parser.subagents.items():
                if thread_id not in self.children and thread_id != self.main.id and heard_at >= self._host.started_at:
                    self.children[thread_id] = Thread(self._home, thread_id, is_child=True)
                    self._names[thread_id] = name
                    self.children[thread_id].refresh()
                    threads.append(self.children[thread_id])
        main = self.main.file.parser
        if main.has_called_tools or self.main.file.is_partial:
            if not self._running(main):
                ids = {thread.id for thread in threads}
                self._shells.scan(
                    self._host.pids, lambda env: "CODEX_TOOL_CALL_ID" in env and env.get("CODEX_THREAD_ID") in ids
                )
            self._log = self._log or codex_decisions.log_path(self._home)
            busy = any(self._running(thread.file.parser) for thread in threads)
            self._watch_log_until = float("inf") if busy else time.time() + codex_decisions.LAG_SECONDS

    def _refresh_decisions(self) -> bool:
        if self._log is None or time.time() > self._watch_log_until:
            return False
        stamps = stamp(self._log), stamp(f"{self._log}-wal"), len(self.children)
        if stamps == self._log_stamps:
            return False
        rollouts = {thread.id: thread.file.parser for thread in (self.main, *self.children.values())}
        found = codex_decisions.read_decisions(self._log, rollouts)
        if found is None:
            return False
        self._log_stamps, self._decisions = stamps, found
        return True

    def _interpret(self) -> RecordState:
        main = self.main.file.parser
        running, threads = self._running(main), (self.main, *self.children.values())
        entries = main.history.entries
        if main.turn_started_at is not None and not running:
            entries += (AgentEvent("interrupted", self._host.started_at),)
        subagents = tuple(
            Background("subagent", self._names[child.id], child.file.parser.turn_started_at)
            for child in self.children.values()
            if self._running(child.file.parser)
        )
        return RecordState(
            session=Session(self.main.id, "native"),
            status="working" if running else "idle" if self.main.file.exists else None,
            # Finding nothing is not proof: a new release may mark its commands in another way.
            background=(*self._shells.running, *subagents) or None,
            history=with_decisions(entries, self._decisions),
            last_prompt=main.last_prompt,
            last_words=main.last_words,
            # With sub-agents at work, the open dialog may belong to any of them.
            dialog_mark=None if subagents else main.dialog_mark,
            redrawing=not subagents and 0 <= time.time() - main.step_ended_at < REDRAW_SECONDS,
            compacting=running and main.compacting,
            shared_daemon=self._host.shared,
            problem=next(filter(None, (thread.file.problem for thread in threads)), None),
        )

    def _running(self, rollout: Rollout) -> bool:
        return rollout.turn_started_at is not None and rollout.turn_started_at >= self._host.started_at


def _own_host(process: AgentProcess) -> _Host | None:
    locks = held_locks(process)
    return _Host(tuple(set(locks.values())), process.started_at, shared=False) if locks else None


def _daemon_host(codex_home: str) -> _Host:
    path = Path(codex_home, "app-server-daemon", "daemon.pid")
    try:
        daemon = psutil.Process(msgspec.json.decode(path.read_bytes(), type=_Daemon).pid)
        return _Host((daemon.pid,), min(daemon.create_time(), path.stat().st_mtime), shared=True)
    except (OSError, ValueError, msgspec.DecodeError, psutil.Error):
        return _Host((), 0.0, shared=True)
