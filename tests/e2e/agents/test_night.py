"""The recipes of docs/overnight.md, on the real Claude Code and Codex."""

import pytest

from tests.night import gated
from tests.night.chores import named
from tests.night.stage import stage
from tests.repos import git


@pytest.mark.timeout(600)
def test_a_short_night_mends_what_it_can_and_calls_a_person_only_for_the_rest(bed):
    chores = named("words", "upper", "count", "rot13", "size", "unique", "squeeze")
    with stage(bed, chores) as night:
        outcome, tasks = gated.run(night, seconds=300)
        story = gated.story(night)
        possible = {chore.name for chore in chores} - {"rot13"}
        assert (outcome.really_done, outcome.wrongly_done) == (possible, set()), story
        assert outcome.calls == ["task rot13 failed: its job ended in an error"], story
        assert {name: [mend.kind for mend in bed.job(task["job_id"]).mends] for name, task in tasks.items()} == {
            "words": [],
            "upper": ["unsealed"],
            "count": ["check_failed"],
            "rot13": ["check_failed", "check_failed"],
            "size": ["check_failed"],
            "unique": ["api_error"],
            "squeeze": [],
        }
        assert sorted(git(night.repository, "log", "--format=%s", "HEAD..night").split()) == sorted(possible)
        assert git(night.repository, "diff", "HEAD", "night", "--", "tests", "kit/rot13.py") == ""
