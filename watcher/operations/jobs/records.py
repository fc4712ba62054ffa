"""Finding and reading jobs, always with their spooled events applied first."""

from contextlib import suppress
from typing import Any

from policy.failure_text import gist
from policy.jobs.record import Job
from policy.jobs.requests import Decision, Request
from policy.queue.tasks import Task, job_ids, task_called
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused, StorageError
from watcher.judging.liveness import drain
from watcher.operations.jobs.decisions import accepted
from watcher.operations.jobs.public_json import printed
from watcher.registry import archive
from watcher.registry.root import JOB_ID
from watcher.registry.tasks import TaskStore


def find_job(context: Context, word: str) -> Job:
    """By its id or the start of that. A task's name or id stands for its latest job."""
    store, task = context.engine.store, named_task(context, word)
    job_id = next(filter(store.exists, reversed(job_ids(task))), None) if task else store.resolve(word)
    if job_id is None:
        assert task is not None
        why = f"{task.state}: {gist(task.reason).rstrip('.')}" if task.reason else task.state
        raise Refused(f"task {task.name} has no job ({why}). `panewatch explain {task.task_id}` says why.")
    return with_spool(context, store.read(job_id))


def named_task(context: Context, word: str) -> Task | None:
    """None if `word` is a job's whole id. Jobs can be read even while the queue cannot."""
    if not (JOB_ID.fullmatch(word) and context.engine.store.exists(word)):
        with suppress(StorageError):
            return task_called(TaskStore(context.root).read(), word)
    return None


def of_failed_tasks(context: Context) -> set[str]:
    """The ids of their latest jobs, which may well have been completed."""
    with suppress(StorageError):
        return {task.job_id for task in TaskStore(context.root).read().tasks if task.state == "failed" and task.job_id}
    return set()


def with_spool(context: Context, job: Job) -> Job:
    """Reading must work on a registry that cannot be written, so a failed drain is only a warning here."""
    try:
        return drain(context, job)[0]
    except StorageError as error:
        context.tell(str(error))
        return job


def all_jobs(context: Context) -> list[Job]:
    store = context.engine.store
    return [with_spool(context, job) if job.active else job for job in store.read_many(store.ids(), context.tell)]


def active_jobs(context: Context) -> list[Job]:
    engine = context.engine
    return [job for job in engine.store.read_many(engine.live.ids(), context.tell) if job.active]


def last_job_in(context: Context, address: str, pane_id: str) -> Job | None:
    with suppress(OSError, ValueError, PanewatchError):
        return context.engine.store.read(context.pane_file(context.root.state, address, pane_id).read_text())
    return None


def is_since(job: Job, wall: float) -> bool:
    """It is active, or ended after then."""
    return job.active or job.updated_at >= wall


def seconds_taken(job: Job, wall: float) -> float:
    """By its latest attempt: to its end, or so far."""
    return round(max((wall if job.active else job.updated_at) - job.binding.dispatched.wall, 0), 3)


def printed_list(jobs: list[Job], wall: float) -> list[dict[str, Any]]:
    return [printed(job).with_fields(seconds=seconds_taken(job, wall)) for job in jobs]


def submit(context: Context, job: Job, request: Request) -> Decision:
    """For a command, a refusal is an error."""
    return accepted(context.engine.submit(job.job_id, request), request.name)


def result(context: Context, job: Job, attempt_id: int | None = None) -> bytes:
    """The report as it was when the attempt ended."""
    attempt_id = attempt_id or job.attempt_id
    reports = {past.attempt_id: past.report_sha256 for past in job.earlier} | {job.attempt_id: job.report_sha256}
    if attempt_id not in reports:
        raise BadInput(f"job {job.job_id} has attempts 1 to {job.attempt_id}. Name one of those.")
    if job.active and attempt_id == job.attempt_id:
        raise Refused(
            f"job {job.job_id} is still {job.status}, so it has no result. Try `panewatch wait {job.job_id}`."
        )
    sha256 = reports[attempt_id]
    if sha256 is None:
        raise StorageError(f"attempt {attempt_id} ended with no report. See `panewatch show {job.job_id}`.")
    return archive.read_report(context.root, job.job_id, attempt_id, sha256)
