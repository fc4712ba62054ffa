"""A follow-up within an attempt."""

import os

from policy.evidence import in_bound_session
from policy.jobs import Job
from watcher.agents.discovery import Agent
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import Refused
from watcher.judging.assessment import void_seal
from watcher.operations import authority
from watcher.operations.jobs import delivery, footer, records
from watcher.registry.workfolder import WorkFolder
from watcher.text import one_line

_START_SECONDS = 2.0
_POLL_SECONDS = 0.05


def say(context: Context, job: Job, text: str, when_idle_seconds: float = delivery.WHEN_IDLE_SECONDS) -> Job:
    """Like any new prompt, it voids a seal that is already there."""
    text, binding = footer.clean_prompt(text), job.binding
    authority.refuse_own_job(context, job, "say")

    def vet(view: View, agent: Agent) -> None:
        if not in_bound_session(job, view.sighting):
            raise Refused(
                f"nothing was sent: {binding.pane} no longer has this job's agent and session. Retry the job."
            )

    _require_running(job, job)
    with delivery.ready_pane(context, binding.address, binding.pane, when_idle_seconds, vet, binding.nonce) as ready:
        view, agent = ready
        _require_running(records.find_job(context, job.job_id), job)
        one_liner = delivery.takes_one_line(context, view, agent)
        pasted = footer.inline(text, agent.profile.input, one_liner) or footer.pointer(_leave_in_folder(job, text))
        place = {"job_id": job.job_id, "attempt_id": job.attempt_id, "pane": binding.pane}
        context.engine.audit.record("say", **place, source=context.source, detail=one_line(text, 2000))
        void_seal(context, job, "new_prompt")
        delivery.keyboard_for(context, job).submit(
            pasted, lambda view: in_bound_session(job, view.sighting) and context.engine.store.read(job.job_id).active
        )
        _await_start(context, job, view)
    return context.engine.store.read(job.job_id)


def _require_running(job: Job, as_asked: Job) -> None:
    if job.status != "running" or job.attempt_id != as_asked.attempt_id:
        raise Refused(f"nothing was sent: job {job.job_id} is {job.status}. See `panewatch explain {job.job_id}`.")


def _leave_in_folder(job: Job, text: str) -> str:
    name = f"followup-{os.urandom(4).hex()}.md"
    with WorkFolder(job.binding.work_dir) as folder:
        folder.write(name, text.encode())
    return os.path.join(job.binding.work_dir, name)


def _await_start(context: Context, job: Job, before: View) -> None:
    """So that a `wait` that follows does not find the pane as idle as it was."""
    began, binding = context.clock.now(), job.binding
    while context.clock.now().since(began) < _START_SECONDS:
        view = context.observer(binding.address).look(binding.pane, binding.nonce)
        if view is None or view.sighting.state != "idle" or view.sighting.history != before.sighting.history:
            return
        context.clock.sleep(_POLL_SECONDS)
