"""A job whose usage limit has lifted is nudged only when its branch has a free place."""

from msgspec.structs import replace

from policy.jobs.record import Pause
from policy.queue.tasks import Queue
from tests.support.branch_values import running, waiting
from tests.support.values import RUNNING
from watcher.loop.queue.parallel_places import ParallelPlaces


def test_it_waits_for_the_task_that_took_its_place_and_then_comes_before_the_next():
    places, now = ParallelPlaces(), RUNNING.binding.dispatched
    limited, other = replace(RUNNING, task_id="a", pause=Pause(since=now)), replace(RUNNING, task_id="b")
    queue = Queue(tasks=(running("a", "job"), running("b", "job"), waiting("c", agents=(("/bin/other",),))))
    for _ in range(2):
        places.update(queue, [limited, other], (), now)
        assert not places.may_go_on(limited, now)
    queue = replace(queue, tasks=(queue.tasks[0], queue.tasks[2]))
    assert not places.update(queue, [limited], (), now).starts and places.may_go_on(limited, now)
    # The nudge met the limit again.
    assert [task.name for task, _ in places.update(queue, [limited], (), now.after(60)).starts] == ["c"]
