"""Commands that take several panes or jobs."""

import json

from tests.support.bed import until


def test_wait_waits_for_every_pane_but_not_past_one_that_needs_a_person(bed):
    first, second = bed.puppet(), bed.puppet()
    both = "wait", "--pane", first.pane, "--pane", second.pane
    first.show("working")
    ends = bed.json(*both, "--timeout", "1", code=124)
    assert [(end["pane"], end["state"]) for end in ends] == [(first.pane, "working"), (second.pane, "idle")]
    second.show("blocked", "Go on?")
    assert [end["outcome"] for end in bed.json(*both, code=4)] == ["timeout", "blocked"]
    second.show("idle")
    waiting = bed.start(*both, "--json")
    first.show("idle")
    until(lambda: waiting.poll() is not None)
    assert waiting.returncode == 0 and len(json.load(waiting.stdout)) == 2


def test_cancel_takes_several_jobs_and_none_if_one_id_is_wrong(bed):
    jobs = [bed.puppet().dispatch() for _ in range(2)]
    bed.run("cancel", *jobs, "00000000", code=2)
    assert all(bed.job(job).active for job in jobs)
    assert [(one["job_id"], one["status"]) for one in bed.json("cancel", *jobs)] == [(j, "cancelled") for j in jobs]
