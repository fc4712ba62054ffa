"""A short night by `queue load`, on the real Claude Code and Codex."""

import pytest

from tests.night import gated
from tests.night.chores import named
from tests.night.stage import BRANCH, stage
from tests.support.repos import git


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_short_night_mends_what_it_can_and_calls_a_person_only_for_the_rest(bed):
    chores, (hopeless,) = named("head", "tail", "upper", "rot13", "even", "words", "count"), named("rot13")
    with stage(bed, chores) as night:
        outcome, tasks = gated.run(night, seconds=400)
        story, possible = gated.story(night), [chore for chore in chores if chore != hopeless]
        assert (outcome.really_done, outcome.wrongly_done) == ({chore.name for chore in possible}, set()), story
        assert (outcome.calls, outcome.failing_commits) == ([gated.call_for(hopeless)], []), story
        nudges = {name: [len(bed.job(job_id).nudges) for job_id in task["jobs"]] for name, task in tasks.items()}
        # The later of the two that conflict gets a follow-up. The hopeless one is tried by each agent.
        assert sorted(map(nudges.pop, ("head", "tail"))) == [[0], [0, 0]]
        assert nudges == {"upper": [1], "rot13": [2, 2], "even": [1], "words": [0], "count": [1]}
        subjects = git(night.repository, "log", "--format=%s", f"HEAD..{BRANCH}").splitlines()
        assert sorted(subjects) == sorted(chore.prompt for chore in possible)
        changed = git(night.repository, "diff", "--name-only", "HEAD", BRANCH).split()
        assert sorted(changed) == sorted(["CHANGES.md", *(chore.module for chore in possible)])
