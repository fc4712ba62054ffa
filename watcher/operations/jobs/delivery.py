"""Getting an attempt into a pane: wait for it, bind to it, type, and watch for the ack."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from policy import learning
from policy.attribution import same_session
from policy.jobs import Binding, Facts, Job, Traits
from policy.requests import Request
from watcher.agents.discovery import Agent
from watcher.agents.keyboard import Keyboard, NotSubmitted, PaneBusy, check_agent, check_ready
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import PanewatchError, Refused, StorageError, Unreachable
from watcher.files import locked, write_whole
from watcher.judging import presence
from watcher.judging.assessment import learn, recording
from watcher.operations.authority import refuse_own_pane, session_variable
from watcher.operations.jobs import footer, records
from watcher.panes.backend import InputRefused
from watcher.registry import archive, workfolder
from watcher.registry.workfolder import Ticket
from watcher.reports.stabiliser import Stabiliser
from watcher.text import has_controls

WHEN_IDLE_SECONDS = 10.0
FINISHING_TURN_SECONDS = 600.0
"""A worker says `completed` before its turn ends, so the pane of a job that just ended gets longer."""
_IDLE_POLL_SECONDS = 0.15
_ACK_POLL_SECONDS = 0.04
_ANCHOR_SECONDS = 1.5

Register = Callable[[Binding, Callable[[Job], None]], Job]
"""Writes the record for this binding, calling `prepare` on the job-to-be first. Runs under the dispatch lock."""


@contextmanager
def ready_pane(
    context: Context,
    address: str,
    pane_id: str,
    seconds: float | None,
    vet: Callable[[View, Agent], None],
    nonce: str | None = None,
) -> Iterator[tuple[View, Agent]]:
    """Holds the pane's lock over an idle agent. The lock is free while we wait, so a dialog can be answered."""
    observer, began = context.observer(address), context.clock.now()
    while True:
        view = None
        with context.pane_lock(address, pane_id):
            try:
                view, agent = check_agent(observer.look(pane_id, nonce), pane_id)
                vet(view, agent)
                check_ready(view, agent)
            except PaneBusy:
                if seconds is None:
                    seconds = FINISHING_TURN_SECONDS if _just_ended(context, address, view) else WHEN_IDLE_SECONDS
                if context.clock.now().since(began) >= seconds:
                    raise
            else:
                yield view, agent
                return
        context.clock.sleep(_IDLE_POLL_SECONDS)


def _just_ended(context: Context, address: str, view: View | None) -> bool:
    if view is None or view.sighting.state != "working":
        return False
    with suppress(OSError, ValueError, PanewatchError):
        job = context.engine.store.read(context.pane_file(context.root.state, address, view.pane.id).read_text())
        ended_seconds = context.clock.now().wall - job.updated_at
        prompted = any(entry.kind == "prompt" and entry.at > job.updated_at for entry in view.sighting.history or ())
        same_agent = job.binding.generation == view.sighting.generation
        return same_agent and not job.active and not prompted and ended_seconds < FINISHING_TURN_SECONDS
    return False


def deliver(
    context: Context,
    address: str,
    pane_id: str,
    attempt: tuple[str, int],
    prompt: str,
    when_idle_seconds: float | None,
    register: Register,
) -> Job:
    """Returns the job as it then stands: still `pending` if nothing shows that the agent took it."""

    def vet(view: View, agent: Agent) -> None:
        refuse_own_pane(context, view, agent, "dispatch")
        _refuse_if_taken(context, view, attempt[0])

    with ready_pane(context, address, pane_id, when_idle_seconds, vet) as (view, agent):
        with locked(context.root.locks / "dispatch"):
            _refuse_if_taken(context, view, attempt[0])
            binding = _bind(context, address, view, agent, *attempt)
            job = register(binding, lambda job: _prepare(context, job, prompt))
        with suppress(StorageError):
            write_whole(context.pane_file(context.root.state, address, pane_id), job.job_id.encode(), durable=False)
        if binding.session.id is None and not binding.session.awaits_prompt:
            context.tell(
                f"the gate can never approve this job, because the agent has no session id: {binding.session.reason}. "
                "Its own `event completed` still works; next time, start it with `panewatch run`."
            )
        entered = _type(context, job, view, agent, prompt)
    return _await_ack(context, job) if entered else context.engine.store.read(job.job_id)


def _refuse_if_taken(context: Context, view: View, job_id: str) -> None:
    seen = view.sighting
    for job in records.active_jobs(context):
        same_process = seen.generation is not None and job.binding.generation.agent == seen.generation.agent
        shares = same_process or (seen.session is not None and same_session(job.session, seen.session))
        if shares and job.job_id != job_id and records.with_spool(context, job).active:
            raise Refused(
                f"nothing was sent: this agent has the active job {job.job_id}. "
                f"See `panewatch explain {job.job_id}`, or cancel it."
            )


def _bind(context: Context, address: str, view: View, agent: Agent, job_id: str, attempt_id: int) -> Binding:
    generation, session, profile = view.sighting.generation, view.sighting.session, agent.profile
    assert generation is not None and session is not None
    cwd = context.kernel.cwd(agent.process.id.pid)
    if cwd is None or has_controls(cwd) or "\n" in cwd or "\t" in cwd:
        raise Refused("the agent's folder cannot be read, or has control characters in its name. Start it in another.")
    return Binding(
        address=address,
        pane=view.pane.id,
        agent=profile.name,
        cwd=cwd,
        work_dir=workfolder.work_dir(cwd, job_id, attempt_id),
        generation=generation,
        session=session,
        nonce=f"pw-{os.urandom(6).hex()}",
        dispatched=context.clock.now(),
        traits=Traits(
            records_prompts=profile.records.prompts,
            records_decisions=profile.records.decisions,
            decision_lag_seconds=profile.records.decision_lag_seconds,
            ack_seconds=profile.input.ack_seconds,
            shared_daemon=bool(view.signals and view.signals.shared_daemon),
            session_env=session_variable(view, agent),
        ),
    )


def _prepare(context: Context, job: Job, prompt: str) -> None:
    ticket = Ticket(
        root=str(context.root.path),
        job_id=job.job_id,
        attempt_id=job.attempt_id,
        cwd=job.binding.cwd,
        session_env=job.binding.traits.session_env,
        require=job.require,
    )
    workfolder.create(ticket, context.engine.keys.attempt(job, job.attempt_id), prompt)
    archive.keep_prompt(context.root, job.job_id, job.attempt_id, prompt)


def keyboard_for(context: Context, job: Job) -> Keyboard:
    binding = job.binding
    return Keyboard(context.observer(binding.address), context.clock, binding.pane, binding.generation, binding.nonce)


def takes_one_line(context: Context, view: View, agent: Agent) -> bool:
    """A second line could answer a dialog that the first has raised."""
    return not agent.profile.input.has_box and context.kernel.reads_lines(view.pane.tty)


def _type(context: Context, job: Job, view: View, agent: Agent, prompt: str) -> bool:
    """False when our text may be in the pane without its Enter."""
    engine = context.engine
    try:
        text = footer.job_text(job, prompt, agent.profile.input, takes_one_line(context, view, agent))
        pasted = Request("observed", "watcher", job.attempt_id, facts=Facts(pasted=True))
        keyboard_for(context, job).submit(
            text, lambda _: engine.store.read(job.job_id).active, lambda: engine.submit(job.job_id, pasted)
        )
    except (NotSubmitted, Unreachable) as error:
        context.tell(str(error))
        return False
    except InputRefused as error:
        never_sent = Request("cancelled", context.source, job.attempt_id, detail=f"not delivered: {error}")
        engine.submit(job.job_id, never_sent)
        raise
    return True


def _await_ack(context: Context, job: Job) -> Job:
    """Sample fast, since a short turn can fit between two ticks of the watcher."""
    entered, stabiliser, attempt_id = context.clock.now(), Stabiliser(job.binding.work_dir), job.attempt_id
    facts, timing = Facts(entered_at=entered.wall), context.config.timing
    while True:
        job = records.with_spool(context, context.engine.store.read(job.job_id))
        if not job.active or job.attempt_id != attempt_id:
            return job
        sighting, now = presence.look(context, job), context.clock.now()
        known = replace(job, facts=replace(job.facts, entered_at=facts.entered_at))
        facts = learning.new_facts(known, sighting, stabiliser.read(), None, timing, now)
        job, _ = learn(job, facts, sighting, now, recording(context))
        if job.status == "pending":
            over = now.since(entered) > job.binding.traits.ack_seconds or sighting.state == "exited"
        else:
            over = bool(job.facts.anchor_at or job.blocked_reason) or now.wall - job.updated_at > _ANCHOR_SECONDS
        if over or now.since(entered) > job.binding.traits.ack_seconds + _ANCHOR_SECONDS:
            return job
        context.clock.sleep(_ACK_POLL_SECONDS)
