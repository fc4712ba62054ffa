"""Git work that is half done holds a job whatever it requires, and its agent is told what to do."""

import pytest

from tests.support.nudges import nudge
from tests.support.repos import commit, git, repository, write


@pytest.mark.parametrize("require", ["changes", "report"])
def test_a_conflict_and_then_a_stash_are_each_sent_back(bed, require):
    top = repository(bed.workspace, {"app.py": "one\n"})
    write(top, {"app.py": "stashed long ago\n"})
    git(top, "stash")
    commit(top, {"app.py": "two\n"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--unattended", "--require", require)
    with pytest.raises(AssertionError):
        git(top, "stash", "pop")
    agent.finish(job)
    bed.await_holds(job, side_effects="git_unfinished")
    assert "have conflicts: app.py" in nudge(agent, 1)
    write(top, {"app.py": "resolved\n", "new.py": ""})
    git(top, "add", "app.py")
    git(top, "stash")
    agent.finish(job)
    assert "git stash pop stash@{0}" in nudge(agent, 2)
    git(top, "stash", "pop")
    agent.finish(job)
    bed.await_status(job, "completed")


def test_with_no_nudges_the_advice_is_to_tell_the_agent_and_accept_refuses(bed):
    top = repository(bed.workspace, {"app.py": "one\n"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "check:true")
    write(top, {"app.py": "two\n"})
    git(top, "stash")
    agent.finish(job)
    need = bed.await_need(job, "idle_but_held")
    assert need.hold == "git_unfinished" and "panewatch say" in need.command and "stash pop" in need.command
    assert "stash@{0}" in bed.run("accept", job, code=3).stderr
