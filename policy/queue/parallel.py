"""Which tasks of a branch get one of its `--parallel` places, on which agent, and whose trees are made ahead."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from msgspec import Struct

from policy.jobs.record import Job
from policy.queue.branches import BranchKey, Command
from policy.queue.tasks import Queue, Task

SPARE_WINDOWS = 8
"""For tasks that have given up their place."""
_STARTING = ("start", "before", "deliver")


class JobStates(Struct, frozen=True):
    """Each by the id of the job's task."""

    away: frozenset[str] = frozenset()
    """It needs a person, or waits out a usage limit."""
    limited: frozenset[str] = frozenset()
    due_a_nudge: frozenset[str] = frozenset()
    """Its limit should have lifted."""
    ended: frozenset[str] = frozenset()
    limited_programs: frozenset[str] = frozenset()
    """The agents of jobs that no task started."""


class Plan(Struct):
    starts: list[tuple[Task, Command]] = []
    prepares: list[Task] = []
    nudges: set[str] = set()
    waits: dict[str, str] = {}
    """By branch: why its next task does not start."""


def job_states(jobs: Iterable[Job], due_a_nudge: Iterable[str], ended: Iterable[str]) -> JobStates:
    """`jobs` are the active ones."""
    away, limited, programs = set[str](), set[str](), set[str]()
    for job in jobs:
        need = job.needs_person
        is_limited = job.pause.since or (need and (need.cause == "long_limit" or need.hold == "turn_usage_limit"))
        if job.task_id and (need or is_limited):
            away.add(job.task_id)
        if is_limited and job.task_id:
            limited.add(job.task_id)
        elif is_limited:
            programs.add(job.binding.agent)
    return JobStates(frozenset(away), frozenset(limited), frozenset(due_a_nudge), frozenset(ended), frozenset(programs))


def plan(queue: Queue, jobs: JobStates) -> Plan:
    by_branch, found = dict[BranchKey, list[Task]](), Plan()
    for task in queue.tasks:
        if task.branch:
            by_branch.setdefault(task.branch.key, []).append(task)
    commands = {agent for task in queue.tasks if task.is_open for agent in task.agents}
    limited = {task.spawn for task in queue.tasks if task.task_id in jobs.limited}
    limited |= {one for one in commands if one[0].rpartition("/")[2] in jobs.limited_programs}
    for tasks in by_branch.values():
        if any(task.is_open for task in tasks):
            _plan_branch(found, queue, tasks, jobs, limited)
    return found


def _plan_branch(
    found: Plan, queue: Queue, tasks: Sequence[Task], jobs: JobStates, limited: Collection[Command]
) -> None:
    """A free place goes to a job whose limit has lifted, then to a follow-up, and then to the next task."""
    branch = next(task.branch for task in reversed(tasks) if task.is_open)
    assert branch is not None
    running = [task for task in tasks if task.state == "running"]
    free = branch.parallel - sum(_holds_a_place(task, jobs, branch.parallel) for task in running)
    windows = sum(task.step in _STARTING or bool(task.own_tree and task.own_tree.window) for task in tasks)
    turn = sum(task.started_at is not None for task in tasks)
    for task in running:
        if free > 0 and task.task_id in jobs.away & jobs.due_a_nudge:
            found.nudges.add(task.task_id)
            free -= 1
    follow_ups, waiting = [task for task in running if task.step == "ready"], _waiting(queue, tasks, ("done",))
    for task in (*follow_ups, *waiting):
        is_new = task.state == "waiting"
        agent = _agent_for(task, turn, limited) if is_new else task.spawn
        if free <= 0:
            found.waits[branch.name] = f"waits for a free place (--parallel {branch.parallel})"
            break
        if is_new and windows >= branch.parallel + SPARE_WINDOWS:
            found.waits[branch.name] = f"waits until one of the {windows} windows of {branch.name} is closed"
            break
        if agent is None:
            found.waits[branch.name] = "waits for its agent's usage limit to lift"
            continue
        # One whose tree is still being made keeps its turn.
        if task.step != "prepare":
            found.starts.append((task, agent))
        free, windows, turn = free - 1, windows + is_new, turn + is_new
    # Making trees ahead would slow down the tasks that are starting now.
    if not found.starts and not any(task.step in _STARTING for task in running):
        upcoming = islice(_waiting(queue, tasks, ("done", "running")), branch.parallel)
        found.prepares += [task for task in upcoming if task.step is None]


def _waiting(queue: Queue, tasks: Sequence[Task], far_enough: Collection[str]) -> Iterable[Task]:
    """In order, those whose dependencies have all got that far."""
    behind = {task.task_id for task in queue.tasks if task.state not in far_enough}
    waiting = (task for task in tasks if task.state == "waiting" and task.step != "clean" and not queue.paused)
    return (task for task in waiting if behind.isdisjoint(task.after) and not task.has_stale_tree)


def _holds_a_place(task: Task, jobs: JobStates, parallel: int) -> bool:
    """With one place, it is held until the work has landed, so that the next task builds on it."""
    if task.step == "job" and task.task_id not in jobs.ended:
        return task.task_id not in jobs.away and task.need is None
    return task.step in _STARTING or (parallel == 1 and task.step in ("job", "then", "land") and task.need is None)


def _agent_for(task: Task, turn: int, limited: Collection[Command]) -> Command | None:
    agents, given_up_by = task.agents, task.work.given_up_by
    first, count = (agents.index(given_up_by) + 1, len(agents) - 1) if given_up_by in agents else (turn, len(agents))
    in_turn = (agents[(first + step) % len(agents)] for step in range(count or 1))
    return next((agent for agent in in_turn if agent not in limited), None)
