"""What must not stall the queue."""

from tests.support.repos import repository
from tests.support.tasks import add, job_of


def test_a_slow_before_does_not_stall_a_pane_that_another_task_also_waits_for(bed):
    agent, go = bed.puppet(), bed.folder / "go"
    add(bed, "a", "--on", agent.pane, "--before", f"until test -e {go}; do sleep 0.05; done")
    add(bed, "b", "--on", agent.pane)
    bed.watch()
    bed.ticks(5)
    go.touch()
    job_of(bed, "a")


def test_an_unreadable_job_holds_its_own_task_alone(bed):
    first, second = bed.puppet(), bed.puppet(cwd=repository(bed.folder / "other", {"a": ""}))
    bed.watch()
    add(bed, "a", "--on", first.pane)
    (bed.root.jobs / f"{job_of(bed, 'a')}.json").write_text("torn")
    add(bed, "b", "--on", second.pane)
    bed.ticks(1)
    job_of(bed, "b")
