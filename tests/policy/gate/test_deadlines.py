import pytest
from msgspec.structs import replace

from policy.gate import conditions, deadlines
from policy.instants import Instant
from policy.jobs.blockers import Blocker
from policy.jobs.record import AgentCapabilities
from policy.jobs.reports import Problem
from policy.panes.identity import ProcessId, Session
from policy.panes.observations import Background, Observation
from policy.recovery import escalation
from tests.support.values import (
    BINDING,
    BLOCKED,
    DIALOG,
    GENERATION,
    IDLE,
    PENDING,
    RUNNING,
    SEALED,
    START,
    TIMING,
    WORKING,
    watched,
)

GONE = Observation("exited", "pane_gone")
HOUR = replace(RUNNING, timeout_seconds=3600)


def step(observation, stopped=False, blockers=(), seconds=3, **facts):
    facts = replace(RUNNING.facts, **{"deadline_noticed": True} | facts)
    job = replace(RUNNING, timeout_seconds=5, facts=facts, blockers=blockers)
    return deadlines.next_step(
        job, observation, stopped, watched(job, observation, seconds=seconds).watch_state, TIMING
    )


def test_the_laptop_sleeps_past_a_deadline():
    assert not deadlines.overdue(HOUR, Instant(START.wall + 86400, START.awake + 60, "boot"))
    assert deadlines.overdue(HOUR, Instant(START.wall - 86400, START.awake + 3600, "boot"))
    assert deadlines.overdue(HOUR, Instant(START.wall + 3600, 1, "another boot"))


def test_a_notice_comes_first_then_bounded_spaced_interrupts_then_a_person():
    assert step(WORKING, deadline_noticed=False) == "notice"
    assert step(WORKING) == step(BLOCKED) == "interrupt"
    assert step(WORKING, interrupts=1, interrupted=START.after(12)) == "wait"
    assert step(WORKING, interrupts=2, interrupted=START) == "interrupt"
    assert step(WORKING, interrupts=3, interrupted=START) == "call_person"


def test_nobody_is_called_while_dispatch_may_still_be_typing_or_a_spool_is_being_read():
    behind = replace(SEALED, problem=Problem("spool_behind", ""))
    for evidence in (watched(PENDING, seconds=3), watched(files=behind, seconds=9)):
        assert escalation.escalation_for(evidence, conditions.judge(evidence), completes=True) is None
    evidence = watched(PENDING, seconds=6)
    assert (
        escalation.escalation_for(evidence, conditions.judge(evidence), completes=True).cause == "unconfirmed_dispatch"
    )


def test_one_idle_frame_is_no_stop():
    assert step(IDLE, stopped=True, seconds=0) == "wait"
    assert step(IDLE, stopped=True) == step(GONE, stopped=True, seconds=0) == "time_out"


@pytest.mark.parametrize(
    "observation",
    [
        replace(WORKING, generation=replace(GENERATION, agent=ProcessId(9, "boot:9"))),
        replace(WORKING, session=Session("s-2", "launch")),
        replace(IDLE, state="unknown"),
    ],
)
def test_no_key_goes_to_another_process_another_session_or_an_unknown_screen(observation):
    assert step(observation) == "call_person"


def test_a_finished_attempt_gets_no_key_and_times_out_only_over_a_blocker():
    assert step(WORKING, settled=True) == step(IDLE, stopped=True, settled=True) == "wait"
    blockers = (Blocker(DIALOG, 1001),)
    assert step(WORKING, blockers=blockers, settled=True) == "call_person"
    assert step(IDLE, stopped=True, blockers=blockers, settled=True) == "time_out"


@pytest.mark.parametrize(
    ("job", "observation", "leftovers", "stopped"),
    [
        (RUNNING, IDLE, (), True),
        (RUNNING, GONE, (), True),
        (RUNNING, replace(IDLE, background=(Background("shell", "older", 1),)), (), True),
        (RUNNING, replace(IDLE, background=(Background("shell", "ours"),)), (), False),
        (RUNNING, WORKING, (), False),
        (RUNNING, Observation("unknown", "unreachable"), (), False),
        (RUNNING, GONE, ("sleep 99",), False),
        (RUNNING, GONE, None, False),
        (
            replace(RUNNING, binding=replace(BINDING, capabilities=AgentCapabilities(shared_daemon=True))),
            GONE,
            (),
            False,
        ),
    ],
)
def test_stopped_means_idle_or_gone_with_nothing_left_running(job, observation, leftovers, stopped):
    assert (deadlines.why_not_stopped(job, observation, leftovers, job.binding.dispatched) is None) == stopped


@pytest.mark.parametrize(
    ("observation", "seconds", "cause"),
    [
        (WORKING, 99, None),
        (replace(IDLE, state="unknown"), 29, None),
        (replace(IDLE, state="unknown"), 30, "long_unknown"),
        (replace(IDLE, background=(Background("subagent", "x"),)), 99, None),
        (replace(IDLE, background=(Background("shell", "x"),)), 3, None),
        (replace(IDLE, background=(Background("shell", "x"),)), 4, "idle_but_held"),
        (replace(IDLE, setback="error"), 4, "idle_but_held"),
        (GONE, 0, "agent_exited"),
        (IDLE, 3, "awaits_accept"),
    ],
)
def test_a_person_is_called_only_when_waiting_cannot_help(observation, seconds, cause):
    evidence = watched(observation=observation, seconds=seconds)
    need = escalation.escalation_for(evidence, conditions.judge(evidence), completes=False)
    assert (need and need.cause) == cause
