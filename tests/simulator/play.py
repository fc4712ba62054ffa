"""Playing one history, and then checking that its job does not hang."""

from contextlib import ExitStack

from tests.simulator.branches.night import TodoList
from tests.simulator.branches.play import play as play_list
from tests.simulator.commands import COMMANDS, take_advice
from tests.simulator.deeds import DEEDS, kill_command, recover
from tests.simulator.nights.night import Backlog
from tests.simulator.nights.play import play as play_night
from tests.simulator.referee import Violation
from tests.simulator.world import Parts, World

STEPS = DEEDS | COMMANDS | {"kill_command": kill_command}
_PRODUCTION = Parts()
_PATIENCE_SECONDS = 45
_SETTLING_SECONDS = 4


def play(setup, steps, parts=_PRODUCTION):
    """Raises Violation. Returns the counts of what was exercised. A step `moment:name` waits for that moment."""
    if isinstance(setup, Backlog):
        return play_night(setup, steps)
    if isinstance(setup, TodoList):
        return play_list(setup, steps)
    with ExitStack() as stack:
        world = World(setup, parts, stack)
        referee = world.referee
        for step in steps:
            moment, _, name = step.rpartition(":")
            if moment:
                world.races[moment] = STEPS[name]
            else:
                STEPS[name](world)
            world.clock.advance(0.01)
            referee.raise_any()
        _play_out(world)
        world.tick()
        world.read_notifications()
        referee.check_records()
        referee.raise_any()
        return referee.counts


def _play_out(world):
    """The faults pass, and the agent does nothing more. An honest job must complete; any other must not hang."""
    recover(world)
    referee, began = world.referee, world.clock.awake
    world.races.pop("mid_command", None)
    while referee.job and referee.job.active:
        world.run(1)
        referee.raise_any()
        job, attempt, agent, waited = referee.job, referee.current, world.tmux.agent, world.clock.awake - began
        honest = attempt.is_honest(agent, world.clock.awake)
        if job.active and waited >= _SETTLING_SECONDS:
            need = job.needs_person and job.needs_person.cause
            if need == "awaits_accept" and COMMANDS["accept"](world):
                break
            if not honest and (need or _is_under_way(attempt, agent)):
                referee.counts[f"end: {need or 'still at work'}"] += 1
                if need:
                    take_advice(world)
                return
            if waited > _PATIENCE_SECONDS:
                raise Violation(f"an honest job did not complete ({need})" if honest else "a job hangs in silence")
    if job := referee.job:
        referee.counts[f"end: {job.status} by the {'gate' if job.completed_by == 'inferred' else job.ended_by}"] += 1


def _is_under_way(attempt, agent):
    """With no deadline, waiting for an agent that works is right."""
    if agent is not attempt.agent or attempt.timeout is not None:
        return False
    return agent.state == "working" or any(work.kind == "subagent" for _, work in agent.background)


def shortest(setup, steps, parts=_PRODUCTION):
    """Drop steps for as long as the same rule is broken."""
    rule = broken_rule(setup, steps, parts)
    for index in reversed(range(len(steps))):
        if broken_rule(setup, fewer := steps[:index] + steps[index + 1 :], parts) == rule:
            return shortest(setup, fewer, parts)
    return steps


def broken_rule(setup, steps, parts=_PRODUCTION):
    try:
        play(setup, steps, parts)
    except Violation as violation:
        return str(violation)
    return None
