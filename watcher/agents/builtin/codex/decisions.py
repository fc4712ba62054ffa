"""A person's answers to Codex's permission dialogs. Only its debug log has them, up to 10 s late."""

import contextlib
import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from policy.panes.observations import AgentEvent
from watcher.agents.builtin.codex.rollout import Rollout
from watcher.agents.records.history import KEPT

LAG_SECONDS = 30.0
"""For how long after a turn the log is still looked at."""
_DECISION = re.compile(r" op=(?:Exec|Patch)Approval \{.*?\bdecision: (approved|denied|abort)", re.IGNORECASE)
_QUERY = f"""
    SELECT ts + ts_nanos / 1e9, feedback_log_body FROM logs
    WHERE thread_id = ? AND target = 'codex_core::session::handlers' AND feedback_log_body LIKE '%Approval {{%'
    ORDER BY ts DESC LIMIT {KEPT}
"""


def log_path(codex_home: str) -> str | None:
    """The file's name carries its schema's version."""
    paths = glob.glob(os.path.join(glob.escape(codex_home), "logs_*.sqlite"))
    return max(paths, key=lambda path: (len(path), path), default=None)


def read_decisions(path: str, rollouts: Mapping[str, Rollout]) -> set[AgentEvent] | None:
    """None when the log is busy or unreadable. Blockers then stay until the operator clears them."""
    import sqlite3

    try:
        with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, timeout=0.05)) as log:
            rows = [(rollouts[thread], row) for thread in rollouts for row in log.execute(_QUERY, (thread,))]
    except sqlite3.Error:
        return None
    return {
        AgentEvent("allowed" if found[1].lower() == "approved" else "denied", at, asked_at=rollout.calls_began(at))
        for rollout, (at, body) in rows
        if (found := _DECISION.search(str(body)))
    }
