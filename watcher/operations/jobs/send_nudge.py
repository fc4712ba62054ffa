"""Typing a nudge, by the guarded path. The watcher does it, off its loop."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from policy.jobs.record import Job, SentNudge
from policy.jobs.requests import Request
from policy.panes.observations import Observation
from policy.recovery.remedies import Nudge
from watcher.agents.keyboard import check_agent
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.judging import liveness
from watcher.judging.assessment import observed_request
from watcher.operations.in_use import why_in_use
from watcher.operations.jobs import followup, footer
from watcher.registry.workfolder import WorkFolder

_INLINE_BYTES = 12_000
_AUTOMATIC = "This is an automatic message from panewatch. It answers no question of yours, and grants no permission."


class PaneInUse(Refused):
    """The message is why. Nothing was recorded or sent."""


def nudge(context: Context, job: Job, observation: Observation, remedy: Nudge) -> None:
    """Only if the job and its agent are still as `job` and `observation` have them."""
    binding = job.binding
    view = context.observer(binding.address).look(binding.pane, binding.nonce)
    if view and (why := why_in_use(context, binding.address, view)):
        raise PaneInUse(why)
    _, agent = check_agent(view, binding.pane, binding.generation)
    sent = SentNudge(remedy.kind, context.clock.now().wall, job.facts.follow_ups + 1)

    def write_down() -> None:
        current, problem = liveness.drain(context, job)
        unchanged = (
            not problem
            and current.version == job.version
            and observation.shows_the_same_as(liveness.look(context, job))
        )
        request = observed_request(job, nudge=sent, detail=remedy.kind)
        if not unchanged or context.engine.submit(job.job_id, request).outcome != "accepted":
            raise Refused("the job changed meanwhile.")

    lines = [
        _AUTOMATIC,
        remedy.text,
        *_copy_of_output(job, remedy),
        footer.where_the_job_is(job),
        *footer.closing_steps(job, agent.profile.input),
    ]
    text = "\n".join(lines)
    followup.send(
        context, binding.address, binding.pane, text, 0, job=job, before_keys=write_down, inline_bytes=_INLINE_BYTES
    )
    if context.engine.store.read(job.job_id).active:
        context.engine.submit(
            job.job_id, Request("observed", "watcher", job.attempt_id, nudge=replace(sent, delivered=True))
        )


def _copy_of_output(job: Job, remedy: Nudge) -> list[str]:
    """In the work folder, since a sandboxed agent may be unable to read the root."""
    name = f"check-output-{len(job.nudges) + 1}.log"
    if remedy.log:
        with suppress(OSError, PanewatchError), WorkFolder(job.binding.work_dir) as folder:
            folder.write(name, Path(remedy.log).read_bytes())
            return [f"All of its output is in: {os.path.join(job.binding.work_dir, name)}"]
    return []
