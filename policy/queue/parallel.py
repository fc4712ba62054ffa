"""Which tasks of a branch get one of its `--parallel` places, on which agent, and whose trees are made ahead."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice

from msgspec import Struct

from policy.jobs.record import Job
from policy.queue.branches import Branch, BranchKey, Command
from policy.queue.tasks import Queue, Task

SPARE_WINDOWS = 8
"""For tasks that have given up their place."""
_COMING_UP = ("start", "before", "standby")


class JobStates(Struct, frozen=True):
    """Each by the id of the job's task."""

    away: frozenset[str] = frozenset()
    """It needs a person, or waits out a usage limit."""
    limited: frozenset[str] = frozenset()
    due_a_nudge: frozenset[str] = frozenset()
    """Its limit should have lifted."""
    finishing: frozenset[str] = frozenset()
    """Its agent has sealed and is at rest, and no check has failed."""
    ended: frozenset[str] = frozenset()
    limited_programs: frozenset[str] = frozenset()
    """The agents of jobs that no task started."""


class Plan(Struct):
    starts: list[tuple[Task, Command]] = []
    deliveries: list[Task] = []
    """Their agents are up, and they get a place now."""
    prepares: list[Task] = []
    nudges: set[str] = set()
    waits: dict[BranchKey, str] = {}
    """By branch: why its next task does not start."""


def job_states(jobs: Iterable[Job], due_a_nudge: Iterable[str], ended: Iterable[str]) -> JobStates:
    """`jobs` are the active ones."""
    away, limited, finishing, programs = set[str](), set[str](), set[str](), set[str]()
    for job in jobs:
        need = job.needs_person
        is_limited = job.pause.since or (need and (need.cause == "long_limit" or need.hold == "turn_usage_limit"))
        if job.task_id is None:
            programs.update([job.binding.agent] if is_limited else [])
        elif need or is_limited:
            away.add(job.task_id)
            limited.update([job.task_id] if is_limited else [])
        elif job.facts.settled and all(one.passed for one in job.proof.check_history.results):
            finishing.add(job.task_id)
    return JobStates(*map(frozenset, (away, limited, due_a_nudge, finishing, ended, programs)))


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
    branch = next(task.branch for task in reversed(tasks) if task.is_open)
    assert branch is not None
    running = [task for task in tasks if task.state == "running"]
    free = branch.parallel - sum(_holds_a_place(task, jobs, branch.parallel) for task in running)
    coming = [task for task in running if task.step in _COMING_UP and task.spawn not in limited]
    due = [task.task_id for task in running if task.task_id in jobs.away & jobs.due_a_nudge]
    # An agent that is coming up has had its turn already. Then comes a job whose limit has lifted, and then the rest.
    found.deliveries += [task for task in coming if task.step == "standby"][: max(free, 0)]
    found.nudges.update(due[: max(free - len(coming), 0)])
    # An agent comes up while another job's quiet window runs, unless its task is to build on that job's work.
    soon_free = sum(task.task_id in jobs.finishing for task in running) if branch.parallel > 1 else 0
    if why := _choose_starts(found, queue, tasks, branch, free + soon_free - len(coming) - len(due), limited):
        found.waits[branch.key] = why
    # Making trees ahead would slow down the tasks that are starting now.
    if not found.starts and not any(task.step in ("start", "before", "deliver") for task in running):
        upcoming = islice(_waiting(queue, tasks, ("done", "running")), branch.parallel)
        found.prepares += [task for task in upcoming if task.step is None]


def _choose_starts(
    found: Plan, queue: Queue, tasks: Sequence[Task], branch: Branch, most: int, limited: Collection[Command]
) -> str | None:
    """Follow-ups first. Returns why the next one does not start."""
    windows = sum(task.step in _COMING_UP or bool(task.own_tree and task.own_tree.window) for task in tasks)
    turn, why = sum(task.started_at is not None for task in tasks), None
    follow_ups = (task for task in tasks if task.state == "running" and task.step == "ready")
    for task in chain(follow_ups, _waiting(queue, tasks, ("done",))):
        is_new = task.state == "waiting"
        if most <= 0:
            return f"waits for another task to finish (--parallel {branch.parallel})"
        if is_new and windows >= branch.parallel + SPARE_WINDOWS:
            return f"waits until one of the {windows} windows of {branch.name} is closed"
        if (agent := _agent_for(task, turn, limited) if is_new else task.spawn) is None or agent in limited:
            why = "waits for its agent's usage limit to lift"
            continue
        # One whose tree is still being made keeps its turn.
        if task.step != "prepare":
            found.starts.append((task, agent))
        most, windows, turn = most - 1, windows + is_new, turn + is_new
    return why


def _waiting(queue: Queue, tasks: Sequence[Task], far_enough: Collection[str]) -> Iterable[Task]:
    """In order, those whose dependencies have all got that far."""
    behind = {task.task_id for task in queue.tasks if task.state not in far_enough}
    waiting = (task for task in tasks if task.state == "waiting" and task.step != "clean" and not queue.paused)
    return (task for task in waiting if behind.isdisjoint(task.after) and not task.has_stale_tree)


def _holds_a_place(task: Task, jobs: JobStates, parallel: int) -> bool:
    """With one place, it is held until the work has landed, so that the next task builds on it."""
    if task.step == "job" and task.task_id not in jobs.ended:
        return task.task_id not in jobs.away and task.need is None
    # A failed task's agent may be at work until it has been ended, and its failure may pause the queue.
    is_last = task.step == "clean" or (parallel == 1 and task.step in ("job", "then", "land"))
    return task.step == "deliver" or (is_last and task.need is None)


def _agent_for(task: Task, turn: int, limited: Collection[Command]) -> Command | None:
    agents, given_up_by = task.agents, task.work.given_up_by
    first, count = (agents.index(given_up_by) + 1, len(agents) - 1) if given_up_by in agents else (turn, len(agents))
    in_turn = (agents[(first + step) % len(agents)] for step in range(count or 1))
    return next((agent for agent in in_turn if agent not in limited), None)
