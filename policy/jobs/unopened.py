"""Errors and exits, which need a person until someone has opened them."""

from typing import Literal

from msgspec import Struct

from policy.failure_text import gist
from policy.jobs.record import Job


class Unopened(Struct, frozen=True):
    """A job's error or an agent's exit, which stays on the list until a person has opened it."""

    kind: Literal["error", "exited"]
    id: str
    """Of the job, or of the pane."""
    at: float
    sentence: str
    pane_is_gone: bool = False


def job_error(job: Job) -> Unopened | None:
    """None unless it has ended in one. A task's job is told of by its task."""
    if job.status != "error" or job.task_id:
        return None
    sentence = f"The job ended in an error: {gist(job.detail)}" if job.detail else "The job ended in an error."
    return Unopened("error", job.job_id, job.updated_at, sentence)


def agent_exit(pane: str, agent: str | None, cwd: str | None, pane_is_gone: bool, wall: float) -> Unopened:
    how = "exited while it was working, and its pane is gone" if pane_is_gone else "has exited"
    return Unopened("exited", pane, wall, f"{agent or 'The agent'}{f' in {cwd}' if cwd else ''} {how}.", pane_is_gone)
