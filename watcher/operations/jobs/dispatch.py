"""Starting an attempt: a new job, a retry, or the next iteration of a loop."""

import os

from msgspec.structs import replace

from policy.jobs.options import JobOptions
from policy.jobs.record import Job
from policy.jobs.requests import Request
from watcher.checks.requirements import parse_requirement, spelled
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.judging import liveness
from watcher.operations import authority
from watcher.operations.daemon import require_same_version
from watcher.operations.jobs import records, send_prompt, stopping
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.registration import Declarer, NewJob, NextAttempt, as_renewed, summary_of
from watcher.operations.targets import pane_to_type_in
from watcher.registry import archive
from watcher.registry.root import JOB_ID

MAX_REQUIREMENTS = 32


def vetted_job_options(job_options: JobOptions) -> JobOptions:
    required = tuple(dict.fromkeys(parse_requirement(text).text for text in job_options.require))
    if len(required) > MAX_REQUIREMENTS:
        raise BadInput(f"a job takes at most {MAX_REQUIREMENTS} of --require. Put them in one command.")
    if job_options.max_iterations is not None and job_options.type == "direct":
        raise BadInput("--max-iterations is for jobs that repeat. Add --type loop or --type discuss.")
    return replace(job_options, require=required, without=tuple(dict.fromkeys(map(spelled, job_options.without))))


def refuse_agents_without(context: Context, *job_options: JobOptions) -> None:
    """Only the operator may leave one of the project's checks out."""
    if any(one.without for one in job_options):
        authority.refuse_agents(context, "--without")


def dispatch(
    context: Context,
    target: str,
    prompt: str,
    job_options: JobOptions,
    job_id: str | None = None,
    when_idle_seconds: float | None = None,
    declarer: Declarer = "caller",
) -> Job:
    """The job is still `pending` afterwards if nothing shows that the agent took it."""
    refuse_agents_without(context, job_options)
    new_id, store = os.urandom(4).hex() if job_id is None else job_id.lower(), context.engine.store
    order = NewJob(new_id, clean_prompt(prompt), vetted_job_options(job_options), declarer)
    if not JOB_ID.fullmatch(new_id):
        raise BadInput(f"--id {new_id[:60]!r} is not a valid job id. Give 8 hex digits or a UUID.")
    if job_id is None or not store.exists(new_id):
        pane_id = pane_to_type_in(context, target)
        require_same_version(context)
        try:
            return send_prompt.deliver(context, context.address, pane_id, order, when_idle_seconds)
        except Refused:
            # A twin with the same --id may have got there first.
            if job_id is None or not store.exists(new_id) or not store.read(new_id).facts.entered_at:
                raise
    return _dispatched_before(context, records.find_job(context, new_id))


def _dispatched_before(context: Context, job: Job) -> Job:
    if job.status == "cancelled" and job.facts.entered_at is None and job.facts.ack_at is None:
        raise Refused(f"job {job.job_id} was cancelled before it reached its agent. Dispatch it under another --id.")
    context.tell(f"job {job.job_id} was dispatched before, so nothing was sent.")
    return job


def retry(
    context: Context, job: Job, target: str | None = None, when_idle_seconds: float | None = None, preamble: str = ""
) -> Job:
    """The same prompt again, to whatever agent is in the pane now."""
    authority.admit_change(context, job, "retry")
    job, problem = liveness.drain(context, job)
    if problem and job.active:
        raise Refused(f"job {job.job_id} was not retried. {problem.sentence} Fix that, or cancel the job.")
    why_not = liveness.not_stopped(context, job, liveness.look(context, job)) if job.active else None
    if why_not:
        context.engine.submit(job.job_id, Request("retry", context.source, job.attempt_id))
        raise Refused(
            f"job {job.job_id} was not retried, because it may still be running: {why_not}. Wait, or cancel it."
        )
    request = Request("retry", context.source, job.attempt_id, stopped=True)
    if job.active:
        stopping.clear_our_text(context, job)
    order = NextAttempt(job.job_id, preamble + archive.read_prompt(context.root, job).removeprefix(preamble), request)
    return _next_attempt(context, job, order, target, when_idle_seconds)


def redispatch(
    context: Context,
    job: Job,
    iteration: int,
    prompt: str | None = None,
    target: str | None = None,
    when_idle_seconds: float | None = None,
    declarer: Declarer = "caller",
) -> Job:
    authority.admit_change(context, job, "redispatch")
    prompt = archive.read_prompt(context.root, job) if prompt is None else clean_prompt(prompt)
    request = Request("redispatch", context.source, job.attempt_id, iteration=iteration, summary=summary_of(prompt))
    return _next_attempt(context, job, NextAttempt(job.job_id, prompt, request, declarer), target, when_idle_seconds)


def _next_attempt(
    context: Context, job: Job, order: NextAttempt, target: str | None, when_idle_seconds: float | None
) -> Job:
    as_renewed(context, job, replace(order.request, binding=job.binding))
    address = context.address if target else job.binding.address
    pane_id = pane_to_type_in(context, target) if target else _same_pane(context, job)
    return send_prompt.deliver(context, address, pane_id, order, when_idle_seconds)


def _same_pane(context: Context, job: Job) -> str:
    """After a restart of the multiplexer, the same id names a stranger's pane."""
    binding = job.binding
    view = context.observer(binding.address).look(binding.pane)
    server = context.kernel.state(view.pane.server_pid) if view else None
    if server is None or server.id != binding.generation.server:
        raise Refused(f"nothing was sent: pane {binding.pane} of job {job.job_id} is gone. Name another with --pane.")
    return binding.pane
