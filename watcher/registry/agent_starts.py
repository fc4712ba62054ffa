"""How each active job's agent was started, for `resume`. Its environment holds secrets, so this goes with the job."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watcher.files import remove_with_parts, write_whole
from watcher.registry.root import JOB_ID, Root

RESUME_VARIABLE = "MAM_RESUME_JOB"
"""Has `run` start the agent in this job's recorded environment, which thus passes through no command line."""


class AgentStart(NamedTuple):
    command: list[str]
    environ: dict[str, str]


def _path(root: Root, job_id: str) -> Path:
    return root.environments / f"agent-{job_id}.json"


def keep(root: Root, job_id: str, start: AgentStart) -> None:
    write_whole(_path(root, job_id), json.dumps({"format": 1, **start._asdict()}).encode())


def read(root: Root, job_id: str) -> AgentStart | None:
    with suppress(OSError, ValueError, KeyError):
        stored = json.loads(_path(root, job_id).read_bytes()) if JOB_ID.fullmatch(job_id) else {}
        return AgentStart(stored["command"], stored["environ"])
    return None


def remove(root: Root, job_id: str) -> None:
    remove_with_parts(_path(root, job_id))
