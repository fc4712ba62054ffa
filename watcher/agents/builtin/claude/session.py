"""The transcripts of one Claude Code session and of its sub-agents, whose dialogs are answered in the same pane."""

import glob
import os
import re
from contextlib import suppress
from functools import partial

from policy.panes.observations import AgentEvent, Background
from watcher.agents.builtin.claude.transcript import Transcript
from watcher.agents.records.jsonlines import Followed, changed_since, refresh_all, stamp
from watcher.files import open_regular

_OPENING_BYTES = 2**18


class SessionFiles:
    def __init__(self, folder: str, session_id: str, cwd: str, process_started_at: float, zone: str | None) -> None:
        self.id = session_id
        self._process_started_at = process_started_at
        self._new_parser = partial(Transcript, zone)
        self._projects = os.path.join(folder, "projects")
        project = re.sub(r"[^a-zA-Z0-9]", "-", cwd)
        self.main = Followed(os.path.join(self._projects, project, f"{self.id}.jsonl"), self._new_parser)
        self._children: dict[str, Followed[Transcript]] = {}
        self._opens_with_a_plan = False

    def locate(self) -> None:
        """A long path is shortened in the project's name, and a resumed session may come from another project."""
        if stamp(self.main.path) is None:
            for path in glob.glob(os.path.join(glob.escape(self._projects), "*", f"{self.id}.jsonl"))[:1]:
                self.main = Followed(path, self._new_parser)
        with suppress(OSError), open_regular(self.main.path) as file:
            self._opens_with_a_plan = b'"planContent"' in file.read(_OPENING_BYTES)

    def refresh(self, nonce: str | None) -> bool:
        """A job's prompt, or the plan made from it, may be any number of turns back. Else only the latest matter."""
        back_to = None if self._opens_with_a_plan else (nonce,) if nonce else ()
        changed = self.main.refresh(back_to)
        if self.main.parser.turn_open or self.main.parser.pending_subagents:
            changed |= refresh_all(self._children.values())
        return changed

    def subagents(self) -> tuple[Background, ...]:
        transcript = self.main.parser
        known = [work for work in transcript.subagents.values() if (work.started_at or 0) >= self._process_started_at]
        unnamed = [Background("subagent", "sub-agent")] * (transcript.pending_subagents - len(known))
        return (*known, *unnamed)

    def subagent_decisions(self) -> list[AgentEvent]:
        """Only since the latest job began: a long session has hundreds of these transcripts."""
        prompts = [entry for entry in self.main.parser.history.entries if entry.nonces]
        if not prompts:
            return []
        since = min(entry.at for entry in prompts if entry.nonces == prompts[-1].nonces)
        folder = os.path.join(self.main.path.removesuffix(".jsonl"), "subagents")
        paths = glob.glob(os.path.join(glob.escape(folder), "agent-*.jsonl"))
        recent = (path for path in paths if changed_since(path, since))
        self._children = {path: self._children.get(path) or Followed(path, Transcript) for path in recent}
        refresh_all(self._children.values())
        entries = (entry for child in self._children.values() for entry in child.parser.history.entries)
        return [entry for entry in entries if entry.kind in ("allowed", "denied") and entry.at >= since]
