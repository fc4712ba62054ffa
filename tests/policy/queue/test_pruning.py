from msgspec.structs import replace

from policy.queue.pruning import jobs_in_use, prunable
from policy.queue.tasks import Queue, Task


def task(name, state, ended_at=None, after=()):
    return Task(
        task_id=name, name=name, state=state, ended_at=ended_at, after=after, places=(), declaration="", created_at=0
    )


def test_a_dependency_that_failed_stays_while_a_task_that_needed_it_does():
    chain = (
        task("failed", "failed", 1),
        task("between", "skipped", 1, ("failed",)),
        task("late", "skipped", 9, ("between",)),
    )
    queue = Queue(
        tasks=(task("done", "done", 1), *chain, replace(task("open", "waiting", after=("done",)), failed_job_id="j"))
    )
    assert (prunable(queue, 5), prunable(queue, 10)) == (["done"], ["done", "failed", "between", "late"])
    assert "j" in jobs_in_use(queue, prunable(queue, 10))
