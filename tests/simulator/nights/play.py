"""Playing one night: its backlog, the trouble that befalls it, and then the hours in which nothing more goes wrong."""

from contextlib import ExitStack

from policy.jobs.options import JobOptions
from tests.simulator import deeds
from tests.simulator.nights.habits import MENDABLE
from tests.simulator.nights.night import Night
from tests.simulator.referee import Violation
from tests.support.tasks import prompt_for
from watcher.operations.jobs import endings, records
from watcher.operations.queue import adding, control
from watcher.operations.queue.drafting import TaskSpec

STEPS = {}
"""Each takes the night, and the word that follows its name after a colon."""
_PATIENCE_SECONDS = 420
"""For each task. The watcher bears a pane that is in use for five minutes."""
_HARMLESS = ("wait", "pause")


def step(function):
    STEPS[function.__name__] = function
    return function


def at_seat(function):
    STEPS[function.__name__] = lambda night, index: function(night, night.seats[int(index) % len(night.seats)])
    return function


@step
def wait(night, seconds):
    night.run(float(seconds))


@step
def kill_watcher(night, _):
    night.kill_watcher()


@step
def restart_watcher(night, _):
    night.kill_watcher()
    night.start_watcher()


@step
def kill_in_background_call(night, moments):
    night.fuse, night.in_ticks = int(moments), False


@step
def kill_in_tick(night, moments):
    night.fuse, night.in_ticks = int(moments), True


@step
def tmux_hangs(night, _):
    for seat in night.seats:
        deeds.tmux_hangs(seat)


@step
def recover(night, _):
    for seat in night.seats:
        seat.tmux.reachable, seat.tmux.copy_mode = True, False
    night.start_watcher()


@step
def pause(night, _):
    night.command("pause", control.pause)


@step
def remove(night, name):
    if name in night.referee.tries and night.command("remove", lambda context: control.remove(context, name)):
        night.referee.tries[name].removed = True


@step
def retry(night, name):
    # Without a watcher, the command would start a real one.
    night.start_watcher()
    ended = {task.name for task in night.tasks.read().tasks if not task.is_open}
    tries = night.referee.tries
    if name in tries and night.command("retry", lambda context: control.retry(context, name)):
        for task in night.tasks.read().tasks:
            if task.is_open and task.name in ended:
                night.referee.retried(task.name)
        night.referee.forgive(name)


@step
def cancel_stalled(night, _):
    """As the person who was called."""
    for job in records.active_jobs(night.context()):
        if job.needs_person:
            night.command("cancel", lambda context, job=job: endings.cancel(context, job))


@at_seat
def copy_mode(night, seat):
    deeds.copy_mode(seat)


@at_seat
def copy_mode_at_paste(night, seat):
    """Between our last look and the first key."""
    seat.tmux.refuses_next_paste = True


@at_seat
def break_tree(night, seat):
    deeds.break_effect(seat)


@at_seat
def touch(night, seat):
    seat.touch()


@at_seat
def draft(night, seat):
    # Limit: with no input box, a draft cannot be seen.
    if (agent := seat.tmux.agent) and agent.keeps_record and not agent.box:
        seat.touch()
        agent.box = "my own words"


@at_seat
def prompt(night, seat):
    if (agent := seat.tmux.agent) and agent.state == "idle" and not agent.box:
        seat.touch()
        agent.box = "A word of my own."
        agent.submit(by_us=False)


@at_seat
def lose_enter(night, seat):
    deeds.next_enter_is_lost(seat)


@at_seat
def restart_agent(night, seat):
    deeds.agent_exits(seat)
    if seat.is_open:
        night.start_agent(seat, night.setup.agents[night.seats.index(seat)])


@at_seat
def close_pane(night, seat):
    deeds.agent_exits(seat)
    seat.kernel.processes.pop(seat.kernel.shell_pid, None)


def play(setup, steps, more_steps={}):  # noqa: B006 - it is only read
    """Raises Violation. Returns the counts of what was exercised."""
    with ExitStack() as stack:
        night = Night(setup, stack)
        referee = night.referee
        _load(night)
        night.take_steps(steps, STEPS | more_steps)
        _play_out(night)
        referee.check_tasks()
        if _is_mendable(setup, steps):
            referee.counts["nights that needed nobody"] += 1
            finished = all(map(referee.is_done, referee.tries)) and not referee.called_for()
            referee.require(finished, "a night with nothing but mendable stalls needed a person")
        referee.raise_any()
        referee.counts["nights"] += 1
        return referee.counts


def _load(night):
    setup = night.setup
    job_options = JobOptions(timeout_seconds=setup.timeout, require=("check:test",), mend=setup.mend, unattended=True)
    specs = [
        TaskSpec(
            prompt=prompt_for(chore.name),
            name=chore.name,
            after=chore.after,
            on=tuple(night.seats[index].pane for index in chore.on),
            before=chore.before and f"before {chore.before}",
            then=chore.then and f"then {chore.then}",
            job_options=job_options,
        )
        for chore in setup.chores
    ]
    assert night.command("add", lambda context: adding.add(context, specs))
    for chore in setup.chores:
        night.referee.added(chore)


def _play_out(night):
    """The passing faults pass, but a kill that is still due comes."""
    recover(night, None)
    if night.tasks.read().paused:
        night.command("resume", control.resume)
    referee, began = night.referee, night.clock.awake
    while True:
        night.run(4.5)
        referee.raise_any()
        if not any(seat.turn for seat in night.seats) and not referee.unaccounted():
            break
        if night.clock.awake - began > _PATIENCE_SECONDS * len(night.setup.chores):
            raise Violation("a task neither ends nor calls a person")
    night.fuse = None
    night.send_what_is_left()


def _is_mendable(setup, steps):
    def is_mendable(chore):
        return set(chore.habits) <= set(MENDABLE) and len(chore.habits) <= setup.mend

    calm = all(word.partition(":")[0] in _HARMLESS for word in steps) and setup.timeout is None
    return calm and all(is_mendable(chore) and "fails" not in (chore.before, chore.then) for chore in setup.chores)
