"""Sending an attempt's first prompt: wait for the pane, register the job, type, and see that the agent took it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from policy.gate import new_facts
from policy.jobs.record import Facts, Job
from policy.jobs.requests import Request
from policy.panes.identity import Generation
from watcher.agents import drafts
from watcher.agents.confirmation import Unconfirmed, check_words, latest_prompt
from watcher.agents.discovery import Agent
from watcher.agents.keyboard import Keyboard, NotSubmitted, PaneBusy, PaneUnclear, check_agent, check_ready
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import StorageError, Unreachable
from watcher.files import write_whole
from watcher.judging import liveness
from watcher.judging.assessment import learn, real_submit
from watcher.operations.authority import refuse_own_pane
from watcher.operations.jobs import footer, records
from watcher.operations.jobs.registration import Order, refuse_if_taken, register
from watcher.panes.backend import InputRefused
from watcher.reports.stabiliser import Stabiliser

WHEN_IDLE_SECONDS = 10.0
FINISHING_TURN_SECONDS = 600.0
"""A worker says `completed` before its turn ends, so the pane of a job that just ended gets longer."""
_IDLE_POLL_SECONDS = 0.15
_ACK_POLL_SECONDS = 0.04
_ANCHOR_SECONDS = 1.5
_NEVER_SENT = "not delivered: "


class PromptMismatch(Unconfirmed):
    """The agent took this job's prompt, but in other words."""

    def __init__(self, message: str, job: Job) -> None:
        super().__init__(message)
        self.job = job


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
                _check_no_draft(context, address, view, nonce)
            except PaneBusy:
                if seconds is None:
                    seconds = FINISHING_TURN_SECONDS if _just_ended(context, address, view) else WHEN_IDLE_SECONDS
                if context.clock.now().since(began) >= seconds:
                    raise
            else:
                yield view, agent
                return
        context.clock.sleep(_IDLE_POLL_SECONDS)


def _check_no_draft(context: Context, address: str, view: View, nonce: str | None) -> None:
    """For a draft that no input box shows plainly. An unsent line of our own is erased."""
    observer, generation = context.observer(address), view.observation.generation
    assert generation is not None
    keyboard = Keyboard(observer, context.clock, view.pane.id, generation, nonce)
    draft = drafts.make_sure(view, lambda: keyboard.look()[0], observer.backend, context.kernel, context.clock)
    if draft and not drafts.is_ours(draft):
        raise PaneUnclear(f"nothing was sent: the input line of {view.pane.id} holds a draft. Send or clear it first.")
    if draft and view.agent and not view.agent.profile.input.has_box:
        keyboard.clear_ours(unseen=True)


def _just_ended(context: Context, address: str, view: View | None) -> bool:
    job = records.last_job_in(context, address, view.pane.id) if view and view.observation.state == "working" else None
    if view is None or job is None or job.active or job.binding.generation != view.observation.generation:
        return False
    prompted = any(entry.kind == "prompt" and entry.at > job.updated_at for entry in view.observation.history or ())
    return not prompted and context.clock.now().wall - job.updated_at < FINISHING_TURN_SECONDS


def deliver(
    context: Context,
    address: str,
    pane_id: str,
    order: Order,
    when_idle_seconds: float | None,
    generation: Generation | None = None,
) -> Job:
    """Returns the job as it then stands: still `pending` if nothing shows that the agent took it."""

    def vet(view: View, agent: Agent) -> None:
        check_agent(view, pane_id, generation)
        refuse_own_pane(context, view, agent, "dispatch")
        refuse_if_taken(context, view, order.job_id)

    with ready_pane(context, address, pane_id, when_idle_seconds, vet) as (view, agent):
        job = register(context, order, address, view, agent)
        with suppress(StorageError):
            write_whole(context.pane_file(context.root.state, address, pane_id), job.job_id.encode(), durable=False)
        if job.session.id is None and not job.session.awaits_prompt:
            context.tell(
                f"the gate can never approve this job, because the agent has no session id: {job.session.reason}. "
                "Its own `event completed` still works; next time, start it with `panewatch run`."
            )
        entered = _type(context, job, view, agent, order.prompt)
    if entered is None:
        return context.engine.store.read(job.job_id)
    job = _await_ack(context, job)
    if job.active and agent.profile.records.reader:
        _check_words(context, job, entered)
    return job


def keyboard_for(context: Context, job: Job) -> Keyboard:
    binding = job.binding
    return Keyboard(context.observer(binding.address), context.clock, binding.pane, binding.generation, binding.nonce)


def takes_one_line(context: Context, view: View, agent: Agent) -> bool:
    """A second line could answer a dialog that the first has raised."""
    # Behind `script`, the pane's terminal says nothing of the agent's.
    return not agent.profile.input.has_box and (bool(agent.relays) or context.kernel.reads_lines(view.pane.tty))


def _type(context: Context, job: Job, view: View, agent: Agent, prompt: str) -> str | None:
    """Returns the text that was entered. None when it may be in the pane without its Enter."""
    engine = context.engine
    try:
        text = footer.job_text(job, prompt, agent.profile.input, takes_one_line(context, view, agent))
        # Noting the start of a large work tree takes long enough for a person to begin a line.
        line = (
            "" if agent.profile.input.has_box else drafts.on_line(keyboard_for(context, job).look()[0], context.kernel)
        )
        if line and not drafts.is_ours(line):
            raise InputRefused(f"nothing was sent: someone has begun to type in {view.pane.id}. Try again later.")
        pasted = Request("observed", "watcher", job.attempt_id, facts=Facts(pasted=True))
        keyboard_for(context, job).submit(
            text, lambda _: engine.store.read(job.job_id).active, lambda: engine.submit(job.job_id, pasted)
        )
    except (NotSubmitted, Unreachable) as error:
        context.tell(str(error))
        return None
    except InputRefused as error:
        cancel_unsent(context, job, str(error))
        raise
    return text


def cancel_unsent(context: Context, job: Job, why: str) -> None:
    request = Request("cancelled", context.source, job.attempt_id, detail=f"{_NEVER_SENT}{why}")
    context.engine.submit(job.job_id, request)


def was_never_sent(job: Job) -> bool:
    """Its own delivery cancelled it, before its agent had the prompt."""
    return job.status == "cancelled" and job.facts.ack_at is None and (job.detail or "").startswith(_NEVER_SENT)


def _check_words(context: Context, job: Job, text: str) -> None:
    """The nonce is the ack, and it can arrive with other words than ours."""
    binding = job.binding
    with suppress(Unreachable):
        view = context.observer(binding.address).look(binding.pane, binding.nonce)
        prompts = [entry for entry in (view and view.observation.history) or () if binding.nonce in entry.nonces]
        try:
            if view and prompts == [latest_prompt(view)]:
                check_words(view, text)
        except Unconfirmed as error:
            raise PromptMismatch(f"{error} Job {job.job_id} goes on, unless you cancel it.", job) from error


def _await_ack(context: Context, job: Job) -> Job:
    """Sample fast, since a short turn can fit between two ticks of the watcher."""
    entered, stabiliser, attempt_id = context.clock.now(), Stabiliser(job.binding.work_dir), job.attempt_id
    facts, timing = Facts(entered_at=entered.wall), context.config.timing
    while True:
        job = records.with_spool(context, context.engine.store.read(job.job_id))
        if not job.active or job.attempt_id != attempt_id:
            return job
        observation, now = liveness.look(context, job), context.clock.now()
        known = replace(job, facts=replace(job.facts, entered_at=facts.entered_at))
        facts = new_facts.new_facts(known, observation, stabiliser.read(), None, timing, now)
        job, _ = learn(job, facts, observation, now, real_submit(context))
        if job.status == "pending":
            over = now.since(entered) > job.binding.capabilities.ack_seconds or observation.state == "exited"
        else:
            over = bool(job.facts.anchor_at or job.blocked_reason) or now.wall - job.updated_at > _ANCHOR_SECONDS
        if over or now.since(entered) > job.binding.capabilities.ack_seconds + _ANCHOR_SECONDS:
            return job
        context.clock.sleep(_ACK_POLL_SECONDS)
