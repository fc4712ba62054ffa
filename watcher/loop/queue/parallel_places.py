"""The `--parallel` places of all branches, as the loop sees them from tick to tick."""

from collections.abc import Iterable, Sequence

from policy.instants import Instant
from policy.jobs.record import Job
from policy.queue import parallel
from policy.queue.parallel import JobStates, Plan
from policy.queue.tasks import Queue

_ASK_SECONDS = 10.0
"""A nudge keeps its place for this long, which is until its job is seen at work again."""


class ParallelPlaces:
    def __init__(self) -> None:
        self.plan = Plan()
        self._planned_for: tuple[Queue, JobStates] | None = None
        self._asked: dict[str, Instant] = {}

    def may_go_on(self, job: Job, now: Instant) -> bool:
        """Whether a job whose usage limit has lifted may be nudged. If not, it is given the next free place."""
        task = self._planned_for[0].task(job.task_id) if job.task_id and self._planned_for else None
        if task is None or task.branch is None or job.pause.since is None:
            return True
        self._asked[task.task_id] = now
        return task.task_id in self.plan.nudges

    def update(self, queue: Queue, jobs: Sequence[Job], ended: Iterable[str], now: Instant) -> Plan:
        """`ended` are the tasks whose job has."""
        self._asked = {task_id: at for task_id, at in self._asked.items() if now.since(at) < _ASK_SECONDS}
        states, last = parallel.job_states(jobs, self._asked, ended), self._planned_for
        if last is None or last[0] is not queue or last[1] != states:
            self.plan, self._planned_for = parallel.plan(queue, states), (queue, states)
        return self.plan
