"""A prompt that is no dispatch: a follow-up within an attempt, or one for a pane that has no job."""

import os
from collections.abc import Callable
from functools import partial

from policy.gate.evidence import in_bound_session
from policy.jobs.record import Job
from policy.jobs.reports import MANIFEST_NAME
from watcher.agents.confirmation import Confirmation, confirm
from watcher.agents.discovery import Agent
from watcher.agents.keyboard import Keyboard
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import Refused
from watcher.judging.assessment import begin_own_turn, void_seal
from watcher.operations import authority
from watcher.operations.jobs import footer, records, send_prompt
from watcher.registry.workfolder import WorkFolder
from watcher.text import one_line


def say(context: Context, job: Job, text: str, when_idle_seconds: float = send_prompt.WHEN_IDLE_SECONDS) -> Job:
    text, binding = footer.clean_prompt(text), job.binding
    authority.admit_change(context, job, "say")
    place = {"job_id": job.job_id, "attempt_id": job.attempt_id, "pane": binding.pane}
    audit = partial(context.engine.audit.record, "say", **place, source=context.source, detail=one_line(text, 2000))
    send(context, binding.address, binding.pane, text, when_idle_seconds, job=job, before_keys=audit, remind=True)
    return context.engine.store.read(job.job_id)


def send(
    context: Context,
    address: str,
    pane_id: str,
    text: str,
    when_idle_seconds: float,
    *,
    job: Job | None = None,
    before_keys: Callable[[], object] = lambda: None,
    remind: bool = False,
    inline_bytes: int = footer.MAX_INLINE_BYTES,
) -> Confirmation:
    """Type `text` into an idle agent by the guarded path, and confirm that it took those words.

    With `job`, which must be running, the prompt carries its nonce and voids its seal; with `remind`, the model is told
    so. `before_keys` runs under the pane's lock once the pane is ready, and may raise to send nothing.
    Raises Refused if the text was not submitted, and Unconfirmed if it may have been.
    """
    text, nonce = footer.clean_prompt(text), job.binding.nonce if job else None

    def vet(view: View, agent: Agent) -> None:
        if job is None:
            authority.refuse_own_pane(context, view, agent, "say")
        elif not in_bound_session(job, view.observation):
            raise Refused(
                f"nothing was sent: {pane_id} no longer has this job's agent and session. "
                f"See `panewatch explain {job.job_id}`."
            )

    def allowed(view: View) -> bool:
        return job is None or (in_bound_session(job, view.observation) and context.engine.store.read(job.job_id).active)

    if job:
        _require_running(job, job)
    with send_prompt.ready_pane(context, address, pane_id, when_idle_seconds, vet, nonce) as (view, agent):
        one_liner, shape = send_prompt.takes_one_line(context, view, agent), agent.profile.input
        if job is None:
            pasted = footer.whole(text, shape, one_liner)
        else:
            _require_running(records.find_job(context, job.job_id), job)
            pasted = footer.inline(text, shape, one_liner, inline_bytes) or footer.pointer(_leave_in_folder(job, text))
            # A program with no input box may be a script, which takes the text as it stands.
            if remind and shape.has_box and os.path.lexists(os.path.join(job.binding.work_dir, MANIFEST_NAME)):
                pasted = footer.with_steps_again(job, pasted, shape)
        before_keys()
        if job:
            void_seal(context, job, "new_prompt")
        observer, generation = context.observer(address), view.observation.generation
        assert generation is not None
        Keyboard(observer, context.clock, pane_id, generation, nonce).submit(pasted, allowed)
        taken = confirm(partial(observer.look, pane_id, nonce), context.clock, view, pasted, shape.ack_seconds)
        if job and not job.binding.capabilities.records_prompts:
            begin_own_turn(context, job)
        return taken


def _require_running(job: Job, as_asked: Job) -> None:
    if job.status != "running" or job.attempt_id != as_asked.attempt_id:
        raise Refused(f"nothing was sent: job {job.job_id} is {job.status}. See `panewatch explain {job.job_id}`.")


def _leave_in_folder(job: Job, text: str) -> str:
    name = f"followup-{os.urandom(4).hex()}.md"
    with WorkFolder(job.binding.work_dir) as folder:
        folder.write(name, text.encode())
    return os.path.join(job.binding.work_dir, name)
