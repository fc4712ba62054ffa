"""What the worker, a person at the pane and the machine can do. A deed that makes no sense just now does nothing."""

import hashlib
import os
from functools import partial, wraps
from pathlib import Path

import msgspec

from tests.simulator.machine import AGENT_PID, SERVER_PID, SHELL_PID
from tests.simulator.world import Killed
from watcher.judging import liveness
from watcher.messaging import spool
from watcher.messaging.envelopes import apply_event
from watcher.operations.jobs.worker import signed_event

DEEDS = {}


def deed(function):
    DEEDS[function.__name__] = function
    return function


def by_agent(function):
    @deed
    @wraps(function)
    def in_front(world):
        if world.tmux.in_front:
            function(world, world.tmux.agent)

    return in_front


def by_worker(function):
    @by_agent
    @wraps(function)
    def in_turn(world, agent):
        if agent.state == "working" and agent.attempt:
            function(world, agent, agent.attempt)

    return in_turn


# The report


def _put(world, attempt, name, data):
    path = Path(attempt.work_dir, name)
    path.write_bytes(data)
    os.utime(path, (world.clock.wall,) * 2)
    world.clock.advance(0.001)


def _write_draft(world, attempt):
    attempt.draft = True
    _put(world, attempt, "report-final.md.tmp", f"Done at {world.clock.awake:12.3f}".encode())


def _seal(world, attempt, session):
    """By hand, as the contract allows: `report finalize` takes the real time and the real environment."""
    report = Path(attempt.work_dir, "report-final.md")
    if attempt.draft:
        report.with_suffix(".md.tmp").replace(report)
        attempt.report, attempt.written = report.read_bytes(), world.clock.awake
    if attempt.report is None:
        return
    manifest = {
        "format": 1,
        "job_id": attempt.job_id,
        "attempt_id": attempt.number,
        "report": report.name,
        "report_sha256": hashlib.sha256(attempt.report).hexdigest(),
        "side_effects": [{"require": require, "evidence": "test"} for require in attempt.require[1:]],
        "session": session,
    }
    _put(world, attempt, "manifest.json", msgspec.json.encode(manifest))
    attempt.seal(stamped=session == attempt.session)


@by_worker
def write(world, agent, attempt):
    world.workspace.edit(sound=True)
    _write_draft(world, attempt)


@by_worker
def seal(world, agent, attempt):
    _seal(world, attempt, agent.session)


@by_worker
def seal_bare(world, agent, attempt):
    _seal(world, attempt, None)


@deed
def operator_seals(world):
    if attempt := world.referee.current:
        if attempt.report is None and not attempt.draft:
            _write_draft(world, attempt)
        _seal(world, attempt, None)


@deed
def rewrite(world):
    """With the same size and the same modification time."""
    if (attempt := world.referee.current) and attempt.report:
        path = Path(attempt.work_dir, "report-final.md")
        status = path.stat()
        attempt.report, attempt.written = f"Oops at {world.clock.awake:12.3f}".encode(), world.clock.awake
        path.write_bytes(attempt.report)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@deed
def break_effect(world):
    """By anyone, at any time."""
    world.workspace.edit(sound=False)


@deed
def mend_effect(world):
    world.workspace.edit(sound=True)


@deed
def check_flakes(world):
    world.workspace.flakes = True


@deed
def checks_hang(world):
    world.checks_hang_until = world.clock.awake + 4


# The worker's events


def _send(world, attempt, data, spooled):
    world.last_event = attempt, data
    if spooled:
        return spool.leave(attempt.work_dir, data, world.clock.wall)

    def apply(context):
        job, _ = liveness.drain(context, world.store.read(attempt.job_id))
        apply_event(context.engine, job, data, partial(liveness.was_replaced, context))

    return world.command("event", apply) or _send(world, attempt, data, spooled=True)


def _event(name, spooled, world):
    """Also from an idle agent: a command that it left running may send one at any time."""
    agent = world.tmux.agent
    if agent and (attempt := agent.attempt) and attempt.worked:
        ends = name == "error" or (name == "completed" and not attempt.require)
        if ends and agent is attempt.agent:
            attempt.last_word = attempt.last_word or name
        _send(world, attempt, signed_event(attempt.work_dir, name, None, world.clock.wall)[1], spooled)


for _name in ("progress", "completed", "error"):
    DEEDS[f"send_{_name}"], DEEDS[f"spool_{_name}"] = partial(_event, _name, False), partial(_event, _name, True)


@deed
def repeat_event(world):
    if world.last_event:
        _send(world, *world.last_event, spooled=True)


@deed
def late_completed(world):
    """Signed by the attempt before this one, and left in this one's spool."""
    *earlier, current = [None, *world.referee.attempts.values()]
    if earlier and earlier[-1]:
        data = signed_event(earlier[-1].work_dir, "completed", None, world.clock.wall)[1]
        spool.leave(current.work_dir, data, world.clock.wall)


# The turn


@by_agent
def end_turn(world, agent):
    if agent.state == "working":
        agent.end_turn()


@deed
def finish(world):
    for step in (write, seal, end_turn):
        step(world)


@by_agent
def fail_turn(world, agent):
    if agent.state == "working":
        agent.end_turn("error")


@by_agent
def blink(world, agent):
    """Between two steps of a turn, the pane looks idle for a moment."""
    world.tick()
    agent.blinks = True
    world.tick()
    world.run(0.6)
    agent.blinks = False
    world.tick()


@by_agent
def next_turn_is_instant(world, agent):
    agent.on_prompt = lambda: (agent.work(), finish(world))


@by_agent
def next_prompt_is_dropped(world, agent):
    agent.on_prompt = lambda: None


@by_agent
def next_enter_is_lost(world, agent):
    agent.deaf = True


@by_agent
def ignore_interrupts(world, agent):
    agent.stubborn = True


@by_worker
def start_shell(world, agent, attempt):
    # Limit: a title shows no background work, so only the agent with a record starts any.
    if agent.keeps_record:
        agent.start_background("shell")


@by_worker
def start_subagent(world, agent, attempt):
    if agent.keeps_record:
        agent.start_background("subagent")


@deed
def background_ends(world):
    for attempt in world.referee.attempts.values():
        attempt.agent.background.clear()
    for pid in [pid for pid in world.kernel.processes if pid > AGENT_PID]:
        del world.kernel.processes[pid]


@by_agent
def ask(world, agent):
    agent.ask()


@by_agent
def ask_the_same(world, agent):
    agent.ask(same_text=True)


@by_agent
def dialog_lapses(world, agent):
    if agent.question:
        agent.state, agent.question = "working", None


# A person at the pane


@by_agent
def allow_in_pane(world, agent):
    agent.decide(True, by_us=False)


@by_agent
def deny_in_pane(world, agent):
    agent.decide(False, by_us=False)


@by_agent
def interrupt_in_pane(world, agent):
    agent.end_turn("interrupted")


@by_agent
def prompt(world, agent):
    if agent.state == "idle":
        agent.submit(by_us=False)


@deed
def prompt_that_asks(world):
    prompt(world)
    ask(world)


@deed
def short_turn(world):
    prompt(world)
    end_turn(world)


@by_agent
def clear_session(world, agent):
    if agent.keeps_record and agent.state == "idle":
        agent.session, agent.record, agent.attempt, agent.box = world.new_session(), (), None, ""
        agent.ended_badly = False


@deed
def copy_mode(world):
    world.tmux.copy_mode = not world.tmux.copy_mode


# The machine


@deed
def suspend_agent(world):
    world.kernel.foreground = SHELL_PID


@deed
def agent_exits(world):
    if agent := world.tmux.agent:
        # Sub-agents die with it; shells do not.
        agent.background[:] = [(owner, work) for owner, work in agent.background if work.kind == "shell"]
        del world.kernel.processes[world.kernel.agent_pid]
        world.tmux.agent, world.kernel.foreground = None, world.kernel.shell_pid


@deed
def restart_agent(world):
    agent_exits(world)
    if world.tmux.runs:
        world.start_agent()


@by_agent
def resume_agent(world, agent):
    """A new process that carries on the same session, record and work."""
    agent_exits(world)
    world.start_agent(agent.session if agent.keeps_record else None)
    resumed = world.tmux.agent
    resumed.record, resumed.attempt, resumed.ended_badly = agent.record, agent.attempt, agent.ended_badly


@deed
def tmux_exits(world):
    agent_exits(world)
    for pid in (SERVER_PID, SHELL_PID):
        world.kernel.processes.pop(pid, None)


@deed
def restart_tmux(world):
    tmux_exits(world)
    world.tmux.start()
    world.start_agent()


@deed
def tmux_hangs(world):
    world.tmux.reachable = False


@deed
def channel_fails(world):
    world.channel_up = False


@deed
def kill_watcher(world):
    world.kill_watcher()


@deed
def restart_watcher(world):
    world.kill_watcher()
    world.start_watcher()


@deed
def recover(world):
    """Every passing fault passes."""
    world.tmux.reachable, world.tmux.copy_mode, world.channel_up = True, False, True
    if world.tmux.agent:
        world.kernel.foreground = AGENT_PID
    world.start_watcher()


@deed
def machine_sleeps(world):
    world.kernel.slept += 3600
    clock_steps_forward(world)


@deed
def clock_steps_forward(world):
    world.clock.step(3600)
    if world.referee.current:
        world.referee.current.lose_sight()


@deed
def clock_steps_back(world):
    world.clock.step(-3600)


@deed
def tick(world):
    world.tick()


@deed
def wait(world):
    world.run(1.1)


@deed
def long_wait(world):
    world.run(4)


@deed
def await_deadline(world):
    """Nobody looks until it is due."""
    if (attempt := world.referee.current) and attempt.timeout:
        world.clock.advance(max(attempt.began + attempt.timeout - world.clock.awake, 0))
        world.run(1.1)


def kill_command(world):
    raise Killed
