"""Where things live under the registry root."""

import os
import re
from pathlib import Path

from shadow.journal import Journal
from watcher.errors import BadInput

JOB_ID = re.compile(r"[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?")


class Root:
    """Nothing is created until something is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.agents = path / "agents"
        self.jobs = path / "jobs"
        self.live = path / "live"
        self.keys = path / "keys"
        self.prompts = path / "prompts"
        self.reports = path / "reports"
        self.dialogs = path / "dialogs.json"
        self.launches = path / "launches"
        self.projects = path / "projects"
        self.proofs = path / "proofs"
        self.trees = path / "trees"
        self.environments = path / "environments"
        self.queue = path / "queue"
        self.unopened = path / "unopened"
        self.state = path / "state"
        self.locks = path / "locks"
        self.watcher_lock = self.locks / "watcher"
        self.audit = Journal(path / "audit")
        self.events = Journal(path / "events")
        self.shadow = Journal(path / "shadow")

    @classmethod
    def find(cls, given: str | None = None) -> "Root":
        path = Path(os.path.abspath(os.path.expanduser(given or os.environ.get("MAM_ROOT") or "~/.mam")))
        if os.path.exists(path) and not os.path.isdir(path):
            raise BadInput(f"{path} is not a folder. Name another for panewatch's data with --root or MAM_ROOT.")
        return cls(path)
