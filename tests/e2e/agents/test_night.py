"""The recipes of docs/overnight.md, on the real Claude Code and Codex."""

import pytest

from tests.night import gated, recipe
from tests.night.chores import named, really_done
from tests.night.stage import stage
from tests.support.projects import as_person
from tests.support.repos import git
from tests.support.waiting import until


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


@pytest.mark.all_agents
def test_five_commands_lead_from_nothing_to_a_finished_backlog(bed):
    chores = named("words", "count")
    with stage(bed, chores, files={}) as night:
        install, init, rest = recipe.FIVE_COMMANDS.split("\n", 2)
        assert install.startswith("make ") and init.startswith("panewatch init ")
        as_person(bed, night.repository, "init", "--yes")
        bed.configure("quiet_seconds = 1\n")
        bed.stack.callback(bed.run, "watch", "--stop", code=None)
        night.sh(f"unset MAM_AUTOSTART\n{rest}")
        branch = git(night.repository, "branch", "--show-current")
        assert really_done(night.repository, branch, chores) == {"words", "count"}
        assert git(night.repository, "log", "--format=%s").split() == ["count", "words", "work"]
        until(lambda: bed.json("panes") == [], night.screens)
