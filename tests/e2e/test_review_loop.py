"""The review loop of the docs, between two puppets."""

from pathlib import Path

import pytest

from tests.support.bed import PANEWATCH, until
from tests.support.projects import start_as_person
from watcher.operations.jobs.records import active_jobs

SCRIPT = Path(__file__).parents[2] / "docs" / "reference" / "review-loop.sh"


@pytest.mark.parametrize(
    ("mode", "reviews", "code", "status"),
    [
        ("--shadow", ["CHANGES: no tests", "APPROVED"], 0, "completed"),
        pytest.param("--commit", ["CHANGES: no tests"] * 3, 1, "error", marks=pytest.mark.slow),
    ],
)
def test_the_review_loop(bed, mode, reviews, code, status):
    bed.watch(mode, quiet=0.1)
    author, reviewer = bed.puppet(), bed.puppet()
    path = f"PATH={Path(PANEWATCH).parent}:{bed.env['PATH']}"
    wait = start_as_person(bed, bed.folder, "env", path, "sh", SCRIPT, author.pane, reviewer.pane, "Add retries")
    for number, review in enumerate(reviews, 1):
        for agent, report in ((author, f"Draft {number}"), (reviewer, review)):
            until(lambda agent=agent, number=number: len(agent.prompts) == number)
            [job] = active_jobs(bed.context)
            agent.finish(job.job_id, report)
    loop = wait()
    assert (loop.returncode, loop.stdout) == (code, "" if code else "Draft 2\n")
    assert "no tests" in author.prompts[1] and "Draft 2" in reviewer.prompts[1]
    assert [(job["status"], job["iteration"]) for job in bed.json("jobs")] == [
        (status, len(reviews)),
        ("completed", len(reviews)),
    ]
