"""Starting an attempt: a new job, a retry, or the next iteration of a loop."""

import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from policy.jobs import Binding, Job, JobType
from policy.requests import Request
from policy.transitions import decide
from watcher.checks.requirements import parse_requirement
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.judging import presence
from watcher.operations import authority
from watcher.operations.jobs import delivery, records, stopping
from watcher.operations.jobs.footer import clean_prompt
from watcher.registry import archive
from watcher.registry.root import JOB_ID
from watcher.text import one_line

DEFAULT_TIMEOUT_SECONDS = 4 * 3600.0
MAX_REQUIREMENTS = 32
_SUMMARY_CHARS = 120


def dispatch(
    context: Context,
    target: str,
    prompt: str,
    *,
    job_id: str | None = None,
    job_type: JobType = "direct",
    max_iterations: int | None = None,
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    require: Sequence[str] = (),
    allow_background: bool = False,
    when_idle_seconds: float | None = None,
) -> Job:
    """The job is still `pending` afterwards if nothing shows that the agent took it."""
    prompt = clean_prompt(prompt)
    required = tuple(dict.fromkeys(parse_requirement(text).text for text in require))
    if len(required) > MAX_REQUIREMENTS:
        raise BadInput(f"a job takes at most {MAX_REQUIREMENTS} of --require. Put them in one command.")
    if max_iterations is not None and job_type == "direct":
        raise BadInput("--max-iterations is for jobs that repeat. Add --type loop or --type discuss.")
    new_id = os.urandom(4).hex() if job_id is None else job_id.lower()
    if not JOB_ID.fullmatch(new_id):
        raise BadInput(f"--id {new_id[:60]!r} is no job id. Give 8 hex digits or a UUID.")
    store = context.engine.store

    def register(binding: Binding, prepare: Callable[[Job], None]) -> Job:
        if store.exists(new_id):
            raise Refused(f"job {new_id} exists already. See `panewatch show {new_id}`.")
        job = Job(
            job_id=new_id,
            summary=one_line(prompt, _SUMMARY_CHARS),
            type=job_type,
            max_iterations=max_iterations,
            require=required,
            allow_background=allow_background,
            timeout_seconds=timeout_seconds,
            created_at=binding.dispatched.wall,
            updated_at=binding.dispatched.wall,
            binding=binding,
        )
        prepare(job)
        context.engine.create(job, context.source)
        return job

    if job_id is None or not store.exists(new_id):
        pane_id = context.observer().backend.resolve(target)
        try:
            return delivery.deliver(context, context.address, pane_id, (new_id, 1), prompt, when_idle_seconds, register)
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


def retry(context: Context, job: Job, target: str | None = None, when_idle_seconds: float | None = None) -> Job:
    """The same prompt again, to whatever agent is in the pane now."""
    authority.refuse_own_job(context, job, "retry")
    job, problem = presence.drain(context, job)
    if problem and job.active:
        raise Refused(f"job {job.job_id} was not retried. {problem.sentence} Mend that, or cancel the job.")
    why_not = presence.not_stopped(context, job, presence.look(context, job)) if job.active else None
    if why_not:
        context.engine.submit(job.job_id, Request("retry", context.source, job.attempt_id))
        raise Refused(
            f"job {job.job_id} was not retried, because it is not confirmed stopped: {why_not}. Wait, or cancel it."
        )
    request = Request("retry", context.source, job.attempt_id, stopped=True)
    if job.active:
        stopping.clear_our_text(context, job)
    return _next_attempt(context, job, request, archive.read_prompt(context.root, job), target, when_idle_seconds)


def redispatch(
    context: Context,
    job: Job,
    iteration: int,
    prompt: str | None = None,
    target: str | None = None,
    when_idle_seconds: float | None = None,
) -> Job:
    authority.refuse_own_job(context, job, "redispatch")
    prompt = archive.read_prompt(context.root, job) if prompt is None else clean_prompt(prompt)
    summary = one_line(prompt, _SUMMARY_CHARS)
    request = Request("redispatch", context.source, job.attempt_id, iteration=iteration, summary=summary)
    return _next_attempt(context, job, request, prompt, target, when_idle_seconds)


def _next_attempt(
    context: Context, job: Job, request: Request, prompt: str, target: str | None, when_idle_seconds: float | None
) -> Job:
    def vetted(job: Job, binding: Binding) -> Job:
        """The job as it would be. A request that is bound to fail is submitted at once, to be refused and audited."""
        trial = decide(job, replace(request, binding=binding), context.clock.now())
        if trial.refusal:
            records.submit(context, job, replace(request, stopped=False))
        return trial.job

    def register(binding: Binding, prepare: Callable[[Job], None]) -> Job:
        current = presence.drain(context, context.engine.store.read(job.job_id))[0]
        prepare(vetted(current, binding))
        current = presence.drain(context, current)[0]
        return records.submit(context, current, replace(request, binding=binding)).job

    vetted(job, job.binding)
    address = context.address if target else job.binding.address
    pane_id = context.observer().backend.resolve(target) if target else _same_pane(context, job)
    attempt = job.job_id, job.attempt_id + 1
    return delivery.deliver(context, address, pane_id, attempt, prompt, when_idle_seconds, register)


def _same_pane(context: Context, job: Job) -> str:
    """After a restart of the multiplexer, the same id names a stranger's pane."""
    binding = job.binding
    view = context.observer(binding.address).look(binding.pane)
    server = context.kernel.state(view.pane.server_pid) if view else None
    if server is None or server.id != binding.generation.server:
        raise Refused(f"nothing was sent: pane {binding.pane} of job {job.job_id} is gone. Name another with --pane.")
    return binding.pane
