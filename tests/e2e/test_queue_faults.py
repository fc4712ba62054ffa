"""What must not stall the queue."""

from tests.support.repos import repository
from tests.support.tasks import add, job_of, task
from tests.support.waiting import until


def test_a_slow_before_does_not_stall_a_pane_that_another_task_also_waits_for(bed):
    agent, go = bed.puppet(), bed.folder / "go"
    add(bed, "a", "--on", agent.pane, "--before", f"until test -e {go}; do sleep 0.05; done")
    add(bed, "b", "--on", agent.pane)
    bed.watch()
    until(lambda: "work tree of task a" in task(bed, "b")["reason"], lambda: task(bed, "b"))
    assert agent.prompts == []
    go.touch()
    job_of(bed, "a")


def test_an_unreadable_job_holds_its_own_task_alone(bed):
    first, second = bed.puppet(), bed.puppet(cwd=repository(bed.folder / "other", {"a": ""}))
    bed.watch()
    add(bed, "a", "--on", first.pane)
    job = job_of(bed, "a")
    until(lambda: not bed.job(job).unsent)
    (bed.root.jobs / f"{job}.json").write_text("torn")
    until(lambda: f"{job}.json" in bed.watcher_log.read_text(), bed.watcher_log.read_text)
    add(bed, "b", "--on", second.pane)
    job_of(bed, "b")
