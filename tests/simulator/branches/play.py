"""Playing a list: the trouble that befalls it, and then a person who answers each call until all has ended."""

import re
from collections import Counter
from contextlib import ExitStack
from functools import partial

from policy.jobs.options import JobOptions
from policy.queue.branches import Branch
from policy.queue.landing import Identity
from tests.simulator import deeds
from tests.simulator.branches.git import SHARED
from tests.simulator.branches.night import BranchNight
from tests.simulator.nights import play as nights
from tests.simulator.nights.habits import MENDABLE
from tests.simulator.referee import Violation
from tests.support.tasks import prompt_for
from watcher.operations.jobs import endings, records
from watcher.operations.queue import adding, control
from watcher.operations.queue.drafting import TaskSpec

_KILLS = ("kill_watcher", "restart_watcher", "kill_in_background_call", "kill_in_tick")
STEPS = {name: nights.STEPS[name] for name in (*_KILLS, "wait", "recover", "tmux_hangs", "pause")}
_NEED_NOBODY = (*_KILLS, "wait", "recover", "pause", "move_tip", "edit_shared")
_NEVER_REPEATED = {"nudge_undelivered", "its --then was cut short"}
"""What a kill may have cut short is left to a person, where doing it twice could do harm."""
_PATIENCE_SECONDS = 420
_MOST_RETRIES = 6


def step(function):
    STEPS[function.__name__] = function
    return function


def in_git(function):
    """It happens in the Nth gap between the watcher's git calls from now."""
    STEPS[function.__name__] = lambda night, gaps: night.due_in_git.append((int(gaps), partial(function, night)))
    return function


def at_task(function):
    """In the newest window of that task, if it is open."""

    def in_window(night, name):
        seats = [seat for seat in night.seats[1:] if seat.is_open and seat.workspace.chore.name == name]
        if seats:
            function(seats[-1])

    return in_window


def _commit(night, path):
    git, files = night.git, night.git.files(night.git.tip)
    git.tip = git.commit(
        git.tip, files | {path: files.get(path, frozenset()) | {night.referee.edited("person", False)}}
    )


@in_git
def move_tip(night):
    _commit(night, "person")


@in_git
def edit_shared(night):
    _commit(night, SHARED)


@in_git
def check_out(night):
    night.git.checked_out = True


@in_git
def git_fails(night):
    night.git.failures_due += 1


@in_git
def git_keeps_failing(night):
    night.git.failures_due += 4


@step
def break_setup(night, _):
    night.git.setup_is_broken = True


STEPS["break_tree"], STEPS["agent_exits"] = at_task(deeds.break_effect), at_task(deeds.agent_exits)
STEPS["touch"] = at_task(lambda seat: seat.touch())


@step
def remove(night, name):
    # Without a watcher, the command would start a real one.
    night.start_watcher()
    if night.command("remove", lambda context: control.remove(context, name)):
        night.referee.removed.add(name)


@step
def retry(night, name, note=None):
    night.start_watcher()
    was_done = any(task.name == name and task.state == "done" for task in night.tasks.read().tasks)
    if is_taken := night.command("retry", lambda context: control.retry(context, name, note)):
        night.referee.retried(name)
        night.referee.asked[name] += was_done
    return is_taken


STEPS["ask_for_more"] = partial(retry, note="Do more.")


def play(setup, steps, more_steps={}):  # noqa: B006 - it is only read
    """Raises Violation. Returns the counts of what was exercised."""
    with ExitStack() as stack:
        night = BranchNight(setup, stack)
        referee = night.referee
        _load(night)
        night.take_steps(steps, STEPS | more_steps)
        calls = _play_out(night)
        referee.check_tasks()
        if _needs_nobody(setup, steps):
            referee.counts["lists that needed nobody"] += not calls
            referee.require(calls <= _unavoidable(setup), f"a person was needed for nothing: {sorted(calls)}")
        referee.raise_any()
        referee.counts.update(["lists", *(f"a person was called: {call}" for call in calls)])
        return referee.counts


def _load(night):
    setup, top = night.setup, str(night.folder)
    branch = Branch(top, "night", night.git.tip, Identity(*["test", "test@example.invalid"] * 2), setup.parallel)
    specs = [
        TaskSpec(
            prompt=prompt_for(chore.name),
            name=chore.name,
            after=chore.after,
            before=chore.before and f"before {chore.before}",
            then=chore.then and f"then {chore.then}",
            job_options=JobOptions(require=("check:test",), mend=setup.mend, unattended=True),
            lands_on=branch,
            agents=tuple(f"true {agent}" for agent in setup.agents),
            cwd=(top,),
        )
        for chore in setup.chores
    ]
    for chore in setup.chores:
        night.referee.added(chore)
    assert night.command("add", lambda context: adding.add(context, specs))


def _play_out(night):
    """The causes for which a person was called."""
    nights.recover(night, None)
    referee, began, calls, retries = night.referee, night.clock.awake, set(), Counter()
    while True:
        night.run(4.5)
        referee.raise_any()
        calls.update(_answer_calls(night, retries))
        if not ((queue := night.tasks.read()).is_open or queue.under_way or _failed(queue, retries)):
            break
        if night.clock.awake - began > _PATIENCE_SECONDS * len(night.setup.chores):
            raise Violation("a task neither ends nor calls a person")
    night.fuse = None
    night.send_what_is_left()
    return calls


def _failed(queue, retries):
    return [task for task in queue.tasks if task.state == "failed" and retries[task.name] < _MOST_RETRIES]


def _answer_calls(night, retries):
    """The person does nothing about what they were not told of."""
    queue = night.tasks.read()
    needy = [job for job in records.active_jobs(night.context()) if job.needs_person]
    held, failed = [task for task in queue.tasks if task.need], _failed(queue, retries)
    called = night.referee.called_for() if needy or held or failed else set()
    if queue.paused:
        night.command("resume", control.resume)
    for job in (job for job in needy if job.job_id in called):
        night.command("cancel", partial(endings.cancel, job=job))
        yield job.needs_person.cause
    for task in (task for task in held if task.task_id in called):
        if task.step == "held":
            night.git.checked_out = False
            yield "the branch is checked out"
        elif task.step == "deliver" and (seat := night.seat(task.place.pane)).tmux.agent is None:
            night.start_agent(seat, task.spawn[-1])
            yield "its agent is gone"
    for task in (task for task in failed if task.task_id in called):
        retries[task.name] += retry(night, task.name)
        if "was cancelled" not in task.reason:
            yield "its job failed" if task.reason.startswith("job ") else re.split("[.,:]", task.reason)[0]


def _unavoidable(setup):
    # Limit: with a title alone, a turn that edits files, seals nothing, and is not seen twice, is no ack.
    is_unseen = "generic" in setup.agents and any("forgets_seal" in chore.habits for chore in setup.chores)
    return _NEVER_REPEATED | ({"unconfirmed_dispatch"} if is_unseen else set())


def _needs_nobody(setup, steps):
    def is_mendable(chore):
        return set(chore.habits) <= set(MENDABLE) and len(chore.habits) <= setup.mend and chore.ignores < 2

    return all(word.partition(":")[0] in _NEED_NOBODY for word in steps) and all(map(is_mendable, setup.chores))
