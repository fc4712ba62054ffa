"""`say`, `explain` and `result`, when they are given a pane."""

import re

from msgspec import Struct

from policy.jobs.record import Job
from watcher.agents.confirmation import Confirmation
from watcher.agents.keyboard import check_agent
from watcher.context import Context
from watcher.errors import BadInput, NoServer, Refused
from watcher.operations.jobs import followup, footer, records, send_prompt, whole_texts
from watcher.operations.panes.listing import generation_tag, jobs_by_pane, list_panes
from watcher.operations.targets import pane_to_type_in
from watcher.panes.backend import NoSuchPane
from watcher.registry.state import PaneRow
from watcher.text import one_line

_SPARE_BYTES = 20
_JOB_ID = re.compile(r"[0-9a-f]*|[0-9a-f]{8}-[0-9a-f-]*", re.IGNORECASE)


class Said(Struct, frozen=True):
    pane: str
    job_id: str | None
    confirmed: Confirmation | None
    """None for a job, whose own record tells."""


class LastMessage(Struct, frozen=True):
    pane: str
    ended_at: float
    last_words: str


def subject(context: Context, target: str) -> Job | str:
    """The job that `target` names, or that runs in the pane that it names. With no job there, the pane's id."""
    if _JOB_ID.fullmatch(target) or records.named_task(context, target):
        return records.find_job(context, target)
    try:
        pane = context.observer().backend.resolve(target)
    except (NoSuchPane, NoServer) as error:
        raise BadInput(f"{one_line(target, 80)!r} is not a job's id (hex digits), and {error}") from error
    return job_in(context, pane) or pane


def job_to_say_to(context: Context, target: str) -> Job | None:
    """None if `target` names a pane. A running task's name means its job, unless tmux reads it as another pane."""
    task = records.named_task(context, target)
    if _JOB_ID.fullmatch(target):
        return records.find_job(context, target)
    if task is None:
        return None
    try:
        pane = context.observer().backend.resolve(target)
    except (NoSuchPane, NoServer):
        return records.find_job(context, target)
    if task.state != "running":
        return None
    job = records.find_job(context, target)
    if (job.binding.address, job.binding.pane) != (context.address, pane):
        raise Refused(f"nothing was sent: {target!r} could mean task {task.task_id} or pane {pane}. Give one of those.")
    return job


def job_in(context: Context, pane: str) -> Job | None:
    job = jobs_by_pane(records.active_jobs(context), context.address).get(pane)
    job = job and records.with_spool(context, job)
    if job is None or not job.active:
        return None
    # A server that was started anew gives the same ids to other panes.
    servers = {listed.server_pid for listed in context.observer().backend.list_panes(pane)}
    return job if job.binding.generation.server.pid in servers else None


def say(
    context: Context,
    target: str,
    text: str,
    when_idle_seconds: float = send_prompt.WHEN_IDLE_SECONDS,
    generation: str | None = None,
) -> Said:
    """A follow-up if the pane has a job. `generation` is from the row that a person saw: no other agent gets a key."""
    pane = pane_to_type_in(context, target)
    replaced = Refused(f"nothing was sent: the agent in {pane} was replaced. See `panewatch panes`.")
    if job := job_in(context, pane):
        if generation not in (None, generation_tag(job.binding.generation)):
            raise replaced
        followup.say(context, job, text, when_idle_seconds)
        return Said(pane, job.job_id, None)

    def before_keys() -> None:
        view = context.observer().look(pane) if generation else None
        if generation != generation_tag(view.observation.generation if view else None):
            raise replaced
        if job := job_in(context, pane):
            raise Refused(f"nothing was sent: {pane} has just taken job {job.job_id}. Say it again if it is for that.")
        context.engine.audit.record("say", pane=pane, source=context.source, detail=one_line(text, 2000))

    confirmed = followup.send(context, context.address, pane, text, when_idle_seconds, before_keys=before_keys)
    return Said(pane, None, confirmed)


def reply(context: Context, pane: str, text: str, generation: str, turn_ended_at: float | None) -> Said:
    """To the turn that a person was shown. A busy pane is not waited for, since nobody has read what comes next."""
    require_turn(context, pane, turn_ended_at)
    return say(context, pane, text, 0, generation)


def require_turn(context: Context, pane: str, ended_at: float | None) -> None:
    """None if no turn was on display."""
    if ended_at is not None:
        turn = describe(context, pane).turn
        if turn is None or turn.ended_at > ended_at:
            raise Refused(f"nothing was done: the agent in {pane} has begun another turn since. Look again.")


def say_failure(context: Context, pane: str, failure: str, generation: str | None = None) -> Said:
    """As `say`, with no wait. For an agent that takes one line, the output is joined and its middle cut."""
    view, agent = check_agent(context.observer().look(pane), pane)
    if send_prompt.takes_one_line(context, view, agent):
        line, half = " ".join(failure.split()).encode(), footer.MAX_LINE_BYTES // 2 - _SPARE_BYTES
        failure = (line if len(line) <= 2 * half else line[:half] + b" ... " + line[-half:]).decode(errors="ignore")
    return say(context, pane, failure, 0, generation)


def describe(context: Context, pane: str) -> PaneRow:
    row = next((row for row in list_panes(context, everything=True) if row.pane == pane), None)
    if row is None:
        raise NoSuchPane(f"pane {pane} is gone. `panewatch panes` lists the others.")
    return row


def last_message(context: Context, pane: str) -> LastMessage:
    """Longer than a row's `last_words`."""
    row, view = describe(context, pane), context.observer().look(pane)
    if view is None or view.agent is None:
        raise Refused(f"pane {pane} has no agent whose session log could be read. {row.detail or ''}".strip())
    if row.state in ("working", "blocked") and row.turn is None:
        raise Refused(f"the agent in {pane} is still {row.state}. Try `panewatch wait --pane {pane}`.")
    words = view.record_state.last_words if view.record_state else None
    if row.turn is None or not words or words.isspace():
        why = "keeps no session log that can be read" if view.observation.history is None else "has said nothing"
        raise Refused(f"the agent in {pane} {why}. `panewatch jump {pane}` shows its screen.")
    return LastMessage(pane, row.turn.ended_at, words)


def whole_last_words(context: Context, pane: str) -> str:
    return whole_texts.with_cut_marked(last_message(context, pane).last_words, pane)
