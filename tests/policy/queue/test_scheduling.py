"""Which task starts where, and what a task's end does to the others."""

from msgspec.structs import replace

from policy.queue import lifecycle, scheduling, shared_trees
from policy.queue.places import Place
from policy.queue.scheduling import FREE, Availability
from policy.queue.tasks import Failure, Queue, Task

A, A2, B = Place("/a", "/a", "x", "%1"), Place("/a/sub", "/a", "x", "%2"), Place("/b", "/b", "x", "%3")
ALL_FREE = dict.fromkeys((A, A2, B), FREE)


def queue_of(*specs):
    drafts = [
        Task(task_id=name, name=name, after=tuple(after), places=(A, A2, B), declaration="d", created_at=0)
        for name, after in specs
    ]
    return lifecycle.add(Queue(), drafts, 0)


def ended(queue, name, failed=False, left=False):
    return lifecycle.end(
        queue, lifecycle.start(queue.task(name), A, f"job-{name}", 0), Failure("no", "no") if failed else None, left, 1
    )


def starts(queue, availabilities=ALL_FREE):
    return [(task.name, place.pane) for task, place in scheduling.plan(queue, availabilities).starts]


def states(queue):
    return "".join(task.state[0] for task in queue.tasks)


def test_tasks_start_in_order_and_a_work_tree_takes_one():
    queue = queue_of(("a", ""), ("b", ""), ("c", ""))
    assert starts(queue) == [("a", "%1"), ("b", "%3")]
    assert starts(queue, ALL_FREE | {A: Availability("busy")}) == [("a", "%2"), ("b", "%3")]
    assert starts(replace(queue, paused=True)) == []


def test_a_task_waits_for_all_of_its_dependencies():
    queue = ended(queue_of(("a", ""), ("b", ""), ("c", "ab")), "a")
    assert starts(queue) == [("b", "%1")] and starts(ended(queue, "b")) == [("c", "%1")]


def test_a_failure_skips_all_that_follows_and_a_retry_frees_only_what_it_made_skip():
    queue = queue_of(("a", ""), ("b", ""), ("c", "a"), ("d", "c"), ("e", "cb"))
    queue = ended(ended(queue, "a", failed=True), "b", failed=True)
    assert states(queue) == "ffsss" and [notice.event for notice in queue.unsent][-2:] == ["task_failed", "queue_dry"]
    queue = lifecycle.retry(queue, queue.task("a"), 2)
    assert (states(queue), queue.task("a").failed_job_id, queue.task("a").job_id) == ("wfwws", "job-a", None)


def test_removing_a_task_skips_those_that_needed_it_unless_it_was_done():
    queue = ended(queue_of(("a", ""), ("b", ""), ("c", "a"), ("d", "b")), "a")
    queue = lifecycle.remove(lifecycle.remove(queue, queue.task("a"), 2), queue.task("b"), 2)
    assert (states(queue), starts(queue), queue.task("d").reason) == ("ws", [("c", "%1")], "b was removed")


def test_a_retry_does_not_free_a_task_that_also_needed_a_removed_one():
    queue = ended(queue_of(("a", ""), ("b", ""), ("c", "ab")), "a", failed=True)
    queue = lifecycle.remove(queue, queue.task("b"), 2)
    queue = lifecycle.retry(queue, queue.task("a"), 3)
    assert (states(queue), states(lifecycle.retry(queue, queue.task("c"), 4))) == ("ws", "ww")


def test_a_new_batch_begins_only_when_none_is_open():
    queue, more = queue_of(("a", "")), [replace(queue_of(("b", "")).tasks[0], batch=0)]
    assert [len(lifecycle.add(before, more, 1).latest) for before in (queue, ended(queue, "a"))] == [2, 1]


def test_a_tree_with_failed_changes_is_passed_over_and_only_dead_ends_make_a_task_unstartable():
    queue = ended(queue_of(("a", ""), ("b", "")), "a", failed=True, left=True)
    queue = shared_trees.blocked_by_failed_changes(queue, lifecycle.start(queue.task("b"), A, "job", 0), "app.py")
    assert starts(queue) == [("b", "%3")]
    hopes = [
        scheduling.plan(queue_of(("a", "")), dict.fromkeys(ALL_FREE, Availability(state)))
        for state in ("busy", "held", "gone")
    ]
    assert [(plan.can_progress, len(plan.unstartable)) for plan in hopes] == [(True, 0), (False, 0), (False, 1)]


def test_a_prompt_that_can_never_be_typed_leaves_few_jobs_in_a_night():
    tries = [0]
    for now in range(2, 8 * 3600, 2):
        if scheduling.may_register_again(now, now - tries[-1]):
            tries.append(now)
    assert tries[:4] == [0, 2, 4, 8] and len(tries) == 15


def test_a_job_that_does_not_stop_holds_its_tree_and_in_the_end_calls_once():
    queue = queue_of(("a", ""), ("b", ""))
    queue = shared_trees.await_stop(ended(queue, "a", failed=True), lifecycle.start(queue.task("a"), A, "job-a", 0), 0)
    assert starts(lifecycle.resumed(queue)) == [("b", "%3")]
    calls = []
    for now in (1, 299, 300, 900):
        queue = shared_trees.not_stopped(queue, "/a", "it is working", now)
        calls.append(sum(notice.event == "task_needs_person" for notice in queue.unsent))
    assert (calls, starts(queue), starts(lifecycle.resumed(queue))) == ([0, 0, 1, 1], [("b", "%3")], [("b", "%1")])
    assert lifecycle.resumed(queue).failed_trees["/a"].job_ids == ("job-a",)
