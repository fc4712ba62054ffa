"""Where a described record's files are, for one process."""

import glob
import hashlib
import os
import re
from string import Template

from watcher.agents.profile import Log
from watcher.agents.records.reader import AgentProcess

PLACEHOLDER = re.compile(r"\{(\w*)\}")
_GLOB_PARTS = {"*": "[^/]*", "?": "[^/]"}


class Places:
    def __init__(self, log: Log, process: AgentProcess) -> None:
        environ = {name: value for name, value in process.environ.items() if value} | {"HOME": process.home}
        folders = (Template(folder) for folder in log.folders)
        chosen = next((f for f in folders if environ.keys() >= set(f.get_identifiers())), None)
        folder = re.sub("^~", lambda _: process.home, chosen.substitute(environ)) if chosen else None
        self.folder = folder and os.path.join(process.cwd, folder)
        self._values = folder_values(process.cwd)

    def find(self, template: str, pid: int | None = None) -> dict[str, str]:
        """The paths that fit, each with its session's id."""
        if self.folder is None:
            return {}
        before, _, after = self._filled(template, pid).partition("{session}")
        shape = re.compile(f"{_as_pattern(before)}([^/]+){_as_pattern(after)}")
        names = glob.glob(f"{before}*{after}", root_dir=self.folder, include_hidden=True)
        return {os.path.join(self.folder, name): found[1] for name in names if (found := shape.fullmatch(name))}

    def of_session(self, template: str, session: str) -> str:
        """Where that session's file is, or will be."""
        name = self._filled(template, None).replace("{session}", glob.escape(session))
        found = glob.glob(name, root_dir=self.folder, include_hidden=True)
        return os.path.join(self.folder or "", found[0] if found else name)

    def listing(self, template: str) -> str:
        """The deepest folder that holds every path that fits."""
        return os.path.join(self.folder or "", os.path.dirname(re.split(r"[*?{]", template)[0]))

    def _filled(self, template: str, pid: int | None) -> str:
        values = self._values | {"pid": str(pid)}
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def folder_values(cwd: str) -> dict[str, str]:
    """Each agent has its own way to make a name of a path, so `{cwd}` leaves open all but letters and digits."""
    return {
        "cwd": re.sub("[^a-zA-Z0-9]", "?", cwd.strip("/")),
        "cwd_hash": hashlib.sha256(os.fsencode(cwd)).hexdigest()[:12],
    }


def _as_pattern(wildcards: str) -> str:
    """The shortest match, so that the id keeps any separator that it has in it."""
    return "".join(f"{_GLOB_PARTS[c]}{'?' * (c == '*')}" if c in _GLOB_PARTS else re.escape(c) for c in wildcards)
