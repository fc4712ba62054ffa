"""Jobs that end together, on real panes. The test makes each tick itself, on a clock on which every write is slow."""

from dataclasses import replace
from functools import partial

import pytest

from policy.gate.watch_state import Timing
from tests.support.bed import until
from watcher.clock import SystemClock
from watcher.files import LockBusy, locked
from watcher.loop.runtime.background import start_thread
from watcher.loop.runtime.settings import Settings
from watcher.loop.runtime.write_budget import SECONDS_A_TICK
from watcher.loop.tick import Watcher
from watcher.messaging.outbox import LocalPublisher


class SlowClock(SystemClock):
    """Each turn that is granted anything uses up the tick's allowance."""

    readings = 0

    def now(self):
        self.readings += 1
        return super().now().after(self.readings * SECONDS_A_TICK)


@pytest.fixture
def faults():
    found = []
    yield found
    assert not found


@pytest.fixture
def finished(bed, faults):
    """A watcher, and three agents that have sealed and come to rest since its last tick."""
    agents = [bed.puppet() for _ in range(3)]
    jobs = [agent.dispatch("--require", "report") for agent in agents]
    context = replace(bed.context, source="watcher", lock_timeout_seconds=0)
    settings = Settings(Timing(0.1, 0.1), True, True, partial(start_thread, done=lambda: None))
    watcher = Watcher(context, settings, LocalPublisher(context.engine), lambda *fault: faults.append(fault))
    watcher._write_budget._clock = SlowClock()
    for agent in agents:
        agent.show("working")
    until(lambda: watcher.tick() and watcher.seconds_to_next_tick() > 0)
    for agent, job in zip(agents, jobs, strict=True):
        agent.finish(job)
    return watcher, dict(zip(jobs, agents, strict=True))


def test_they_are_served_one_a_tick_and_all_complete(bed, finished):
    watcher, jobs = finished
    counts = [0]

    def tick():
        watcher.tick()
        counts.append(sum(bed.job(job).status == "completed" for job in jobs))
        return watcher.is_done

    until(tick)
    assert sorted(set(counts)) == [0, 1, 2, 3]
    assert all(bed.events(job).count("completed") == 1 for job in jobs)


def test_a_rest_that_was_put_off_is_sampled_and_is_recorded_though_the_agent_works_again(bed, finished):
    watcher, jobs = finished
    snapshot = watcher.tick()
    assert sum(bed.job(job).facts.settled for job in jobs) == 1
    assert watcher.seconds_to_next_tick() == 0
    assert all(snapshot.jobs[job].watch_state.idle for job in jobs)
    for agent in jobs.values():
        agent.show("working")
    watcher.tick()
    assert all(bed.job(job).facts.settled and bed.job(job).active for job in jobs)


def test_a_job_whose_writes_are_stuck_does_not_starve_the_others(bed, finished, faults):
    watcher, (first, *others) = finished[0], sorted(finished[1])
    with locked(bed.root.locks / f"{first}.job"):
        until(lambda: watcher.tick() and all(bed.job(job).status == "completed" for job in others))
    assert {type(error) for _, error in faults} == {LockBusy}
    faults.clear()
