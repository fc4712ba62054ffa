"""How a task with a tree of its own begins and ends, and when its work goes back to its agent."""

from msgspec.structs import replace

from policy.queue import lifecycle, step_table
from policy.queue.branches import LandingFault, OwnTree
from policy.queue.step_table import Event
from policy.queue.tasks import Failure, Queue, QueueNotice, Task, put, tell, with_new_job

MAX_FAILED_FOLLOW_UPS = 2


def with_tree(task: Task) -> Task:
    """At its first step. A tree that an earlier try had to leave is used again."""
    assert task.branch is not None
    left = task.own_tree
    tree = (
        left if left and left.repository == task.branch.repository else OwnTree(task.branch.repository, task.places[0])
    )
    return replace(task, step="prepare", own_tree=tree, place=tree.place)


def started(task: Task, event: Event) -> Task:
    """`event` is `place_free`."""
    return step_table.advanced(task if task.step else step_table.advanced(with_tree(task), Event("prepared")), event)


def not_landed(task: Task, fault: LandingFault) -> Event:
    """A follow-up has failed if it left markers, or if the checks that it was for fail again."""
    assert task.own_tree is not None
    asked = task.own_tree.fault
    is_news = fault.tip_moved if fault.kind == "conflict" else fault.kind == "check" and asked and asked.kind != "check"
    failed = task.own_tree.failed_follow_ups + bool(asked and not is_news)
    if failed < MAX_FAILED_FOLLOW_UPS:
        return Event("sent_back", fault=fault, failed_follow_ups=failed)
    words = "its work did not land"
    failure = Failure(words, f"{words}, after {failed} follow-ups that did not help: {fault.text}")
    return Event("failed", job_id=task.job_id, failure=failure)


def landed(queue: Queue, task: Task, commit: str | None, now: float) -> Queue:
    return lifecycle.end(queue, step_table.advanced(task, Event("landed", commit=commit)), None, False, now)


def cleaned(queue: Queue, task: Task, why_left: str | None, now: float) -> Queue:
    """Its agent has been ended, and its tree is gone unless `why_left` says why not. Only now does it fail."""
    assert task.own_tree is not None
    failure = task.failure
    left = why_left and f"Its work tree stays, in {task.own_tree.place.top}. {why_left}"
    own_tree = OwnTree(task.own_tree.repository, task.own_tree.place, was_used=True, was_left=True) if left else None
    task = replace(task, step=None, own_tree=own_tree, failure=None, need=None, prepared=())
    if failure is None:
        queue = replace(put(queue, task), leaving=tuple(one for one in queue.leaving if one.task_id != task.task_id))
        title = f"the work tree of task {task.name} was not removed"
        return tell(queue, QueueNotice("task_needs_person", title, task.task_id, None, left)) if left else queue
    task = replace(task, work=replace(task.work, repeats=failure.repeats))
    if failure.gave_up and len(task.agents) > 1 and not task.work.given_up_by:
        work = replace(task.work, given_up_by=task.spawn)
        return put(queue, replace(with_new_job(task), work=work, last_failure=failure.reason))
    kept = f"Its work is kept on the branch {task.work.starts_from.branch}." if task.work.starts_from else None
    failure = replace(failure, reason="\n".join(filter(None, (failure.reason, left or kept))))
    return lifecycle.end(queue, task, failure, False, now)
