"""A task's whole story: what ran before its job, each job, what ran after it, and its landing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from policy import failure_text
from policy.actions import Action
from policy.jobs.record import Job
from policy.queue import lifecycle, prompts
from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.errors import StorageError
from watcher.operations.jobs import whole_texts
from watcher.operations.jobs.work import check_in_words, checks_of
from watcher.operations.queue.control import find_task
from watcher.operations.queue.listing import PrintedTask, printed_tasks
from watcher.registry.tasks import TaskStore
from watcher.text import printable

_STATES = {"waiting": "is waiting", "running": "is running", "done": "is done", "failed": "failed"}


class DisplayedTask(Struct, frozen=True):
    """Names the try that was on display. Each retry and each follow-up has another job."""

    task_id: str
    job_id: str | None


class StoryStep(Struct, frozen=True):
    result: Literal["pass", "fail", "unknown"]
    title: str
    detail: str | None = None
    job_id: str | None = None


class TaskStory(Struct, frozen=True, kw_only=True):
    task: PrintedTask
    headline: str
    prompt: str
    steps: tuple[StoryStep, ...]
    has_output: bool
    """`whole_output` has more than the reason."""
    shown: DisplayedTask
    can_retry: bool
    needs_note: bool
    can_remove: bool
    next: str
    """`action`, as a command line."""
    action: Action


def task_story(context: Context, word: str) -> TaskStory:
    queue = TaskStore(context.root).read()
    return _story(context, queue, find_task(queue, word))


def story_of_job(context: Context, job: Job) -> TaskStory | None:
    """None unless it is the job of a task that is still in the queue."""
    queue = Queue()
    with suppress(StorageError):  # Jobs can be read even while the queue cannot.
        queue = TaskStore(context.root).read() if job.task_id else queue
    task = queue.task(job.task_id or "")
    return _story(context, queue, task) if task else None


def caveat_of_job(context: Context, job: Job) -> str | None:
    """For whoever shows an ended job by itself, since its task may have failed or be unfinished all the same."""
    story = None if job.active else story_of_job(context, job)
    if story is None or story.task.state == "done":
        return None
    why = (
        f" {failure_text.gist(story.task.reason).rstrip('.')}."
        if story.task.state == "failed" and story.task.reason
        else ""
    )
    return printable(f"{story.headline}{why} See `panewatch explain {story.task.task_id}`.")


def whole_output(context: Context, word: str) -> str:
    """Of the command that made it fail."""
    reason = find_task(TaskStore(context.root).read(), word).reason or ""
    return whole_texts.read_log(context, failure_text.log_in(reason)) or printable(reason)


def _story(context: Context, queue: Queue, task: Task) -> TaskStory:
    [printed], text = printed_tasks(context, queue, [task]), task.summary
    with suppress(StorageError, KeyError):
        text = TaskStore(context.root).prompts(task.declaration)[task.task_id]
    found = {job.job_id: job for job in context.engine.store.read_many(printed.jobs, context.tell)}
    jobs, job = [found[job_id] for job_id in printed.jobs if job_id in found], found.get(task.job_id or "")
    steps = (*_before(task, jobs), *_jobs(context, jobs, text), *_after(task, job), *_now(task, printed, job))
    action = (printed.needs_person.action if printed.needs_person else None) or _next(task, queue)
    return TaskStory(
        task=printed,
        headline=f"Task {printed.label} {_STATES.get(task.state, 'was skipped')}.",
        prompt=printable(text),
        steps=steps,
        has_output=whole_texts.is_log(context, failure_text.log_in(task.reason or "")),
        shown=DisplayedTask(task.task_id, printed.job_id),
        can_retry=not task.is_open,
        needs_note=task.state == "done",
        can_remove=lifecycle.may_remove(task, job),
        next=action.command,
        action=action,
    )


def _before(task: Task, jobs: list[Job]) -> Iterator[StoryStep]:
    if task.before and jobs:
        yield StoryStep("pass", "Its --before passed.", printable(task.before))


def _jobs(context: Context, jobs: list[Job], text: str) -> Iterator[StoryStep]:
    for job in jobs:
        with suppress(StorageError):
            is_follow_up, why = prompts.why_again(whole_texts.prompt_of(context, job), printable(text))
            if is_follow_up:
                yield StoryStep("fail", "Its work did not land, and went back to its agent.", why)
            elif why:
                yield StoryStep("unknown", "It was tried again.", why)
        checks = "\n".join(check_in_words(check) for check in checks_of(job) if check.result != "waiting")
        detail = printable("\n".join(filter(None, (job.detail, checks)))) or None
        who = f"Job {job.job_id} ({job.binding.agent})"
        if job.active:
            yield StoryStep("unknown", f"{who} is {job.status}.", detail, job.job_id)
        elif job.status == "completed":
            who_did = "its agent" if job.completed_by == "worker" else "a person or a lead agent"
            by = "passed the gate" if job.completed_by == "inferred" else f"was completed by {who_did}"
            yield StoryStep("pass", f"{who} {by}.", detail, job.job_id)
        else:
            ending = "was cancelled" if job.status == "cancelled" else "ended in an error"
            yield StoryStep("fail", f"{who} {ending}.", detail, job.job_id)


def _after(task: Task, job: Job | None) -> Iterator[StoryStep]:
    if task.then and job and (task.state == "done" or task.step in ("land", "held")):
        yield StoryStep("pass", "Its --then passed.", printable(task.then))
    if task.branch:
        yield from (StoryStep("pass", f"It landed on {task.branch.name} as {one[:12]}.") for one in task.work.commits)
        if task.state == "done" and not task.work.commits:
            yield StoryStep("pass", f"It had nothing to add to {task.branch.name}, so no commit was made.")


def _now(task: Task, printed: PrintedTask, job: Job | None) -> Iterator[StoryStep]:
    reason = printable(task.failure.reason if task.failure else printed.reason or "")
    if task.state == "failed" or task.failure:
        command = task.before if reason.startswith("--before") else task.then if reason.startswith("--then") else None
        # How its job ended stands in the step above.
        reason = reason.removeprefix(printable(lifecycle.job_failure(job).reason)).strip() if job else reason
        yield StoryStep("fail", "The task failed.", f"$ {printable(command)}\n{reason}" if command else reason)
    elif task.state == "skipped":
        yield StoryStep("fail", f"It was skipped, because {reason}.")
    elif task.state == "done":
        if printed.kept:
            yield StoryStep("pass", f"Work of this task is also kept on {printed.kept}.")
    elif printed.needs_person:
        # What its job needs is told with that job, below the agent's last words.
        is_the_jobs = job is not None and printed.needs_person == job.needs_person
        yield StoryStep("fail", "It needs you.", None if is_the_jobs else printable(printed.needs_person.sentence))
    elif not (job and job.active):
        yield StoryStep("unknown", f"It {reason}." if task.state == "running" else f"Now: {reason}.")


def _next(task: Task, queue: Queue) -> Action:
    if task.is_open:
        return Action("resume_queue" if queue.paused and task.state == "waiting" else "wait_for_tasks")
    if task.state == "done":
        return Action("diff", task.task_id)
    undone = (one for one in map(queue.task, task.after) if one and one.state in ("failed", "skipped"))
    cause = next(undone, None) if task.state == "skipped" else None
    return Action("explain", cause.task_id) if cause else Action("retry_task", task.task_id)
