"""Opening a stopped job's session again, after a restart of the multiplexer or the machine. Never automatic."""

import os
import shutil
from typing import Literal

from msgspec import Struct

from policy.gate.evidence import agent_has_left
from policy.jobs.record import Job
from watcher.agents.reopening import reopening_command
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.judging import liveness
from watcher.operations import authority
from watcher.operations.jobs import dispatch, records
from watcher.operations.panes import spawn
from watcher.registry import agent_starts
from watcher.text import printable

_CARRY_ON = (
    "You were stopped in the middle of the job below, and have been started again. See how far you had got, and carry "
    "on from there. Do not redo what is done. The paths for your report have changed.\n\n"
)


class Resumed(Struct, frozen=True):
    job_id: str
    outcome: Literal["resumed", "skipped", "failed"]
    pane: str | None = None
    reason: str | None = None


def stopped_jobs(context: Context) -> list[Job]:
    jobs = (records.with_spool(context, job) for job in records.active_jobs(context))
    return [job for job in jobs if job.active and agent_has_left(job.binding, liveness.look(context, job))]


def resume(context: Context, job: Job) -> Resumed:
    """One job's trouble is a value, so that the others go on."""
    if job.active and job.was_approved:
        how = f"`panewatch explain {job.job_id}` says how to complete it."
        return Resumed(job.job_id, "skipped", reason=f"the gate had approved it, so it is not done again. {how}")
    pane_id = None
    try:
        pane_id = _open(context, job)
        state = spawn.await_start(context, pane_id, job.binding.agent, spawn.START_SECONDS).observation.state
        if state != "idle":
            next_step = f"See to it, then run `panewatch retry {job.job_id} --pane {pane_id}`."
            raise Refused(f"its agent was started in {pane_id}, but is {state}. {next_step}")
        job = dispatch.retry(context, job, pane_id, preamble=_CARRY_ON)
    except PanewatchError as error:
        return Resumed(job.job_id, "failed", pane_id, printable(str(error)))
    unconfirmed = "nothing shows yet that the agent took the prompt." if job.status == "pending" else None
    return Resumed(job.job_id, "resumed", pane_id, unconfirmed)


def _open(context: Context, job: Job) -> str:
    binding, observation = job.binding, liveness.look(context, job)
    authority.admit_change(context, job, "resume")
    if not job.active or not agent_has_left(job.binding, observation):
        raise Refused(f"it is {job.status}, and has not lost its agent. See `panewatch explain {job.job_id}`.")
    if why := liveness.not_stopped(context, job, observation):
        raise Refused(f"it may still be running: {why}. End that, or cancel the job.")
    profile, start = context.profiles.get(binding.agent), agent_starts.read(context.root, job.job_id)
    if profile is None or start is None or job.session.id is None or not profile.resume.args:
        raise Refused(
            f"its {binding.agent} session cannot be opened again. Start an agent in {binding.cwd}, "
            f"then run `panewatch retry {job.job_id} --pane PANE`."
        )
    program, *arguments = reopening_command(profile, start.command, job.session.id)
    path = start.environ.get("PATH")
    found = os.path.join(binding.cwd, program) if "/" in program else shutil.which(program, path=path)
    command, marker = [found or program, *arguments], {agent_starts.RESUME_VARIABLE: job.job_id}
    return spawn.open_agent(context, context.address, command, binding.cwd, binding.agent, path, job.job_id, marker)
