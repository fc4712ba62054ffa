"""The recipe for several work trees in docs/overnight.md, when tasks fail. The agents are puppets."""

import pytest

from tests.night import recipe
from tests.support.repos import commit, git, repository, write
from tests.support.tasks import add, await_state, give_up, job_of


@pytest.fixture
def project(bed):
    folder = repository(bed.folder / "project", {"app": "old\n", "Makefile": "test:\n\t! test -e left -a -e right\n"})
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    assert recipe.sh(bed, recipe.SET_UP.split("panewatch spawn")[0], folder).returncode == 0
    bed.watch()
    return folder


def load(bed, **agents):
    """Each task has a tree of its own choosing."""
    tasks = [{"name": name, "prompt": "Do it.", "on": agent.pane} for name, agent in agents.items()]
    recipe.load(bed, [], tasks)


def set_aside(project):
    (branch,) = git(project, "branch", "--list", "aside/*").split()
    return branch


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [({"app": "one\n"}, {"app": "two\n"}, "CONFLICT"), ({"left": "one\n"}, {"right": "two\n"}, "Error 1")],
    ids=["a_conflict", "tests_that_fail_only_together"],
)
def test_what_cannot_be_merged_is_set_aside_and_its_tree_goes_on(bed, project, first, second, cause):
    trees = [bed.folder / "tree1", bed.folder / "tree2"]
    winner, loser = (bed.puppet(cwd=tree) for tree in trees)
    load(bed, wins=winner, loses=loser, later=loser)
    jobs = job_of(bed, "wins"), job_of(bed, "loses")
    write(trees[0], first | {"other": "merged\n"})
    winner.finish(jobs[0])
    await_state(bed, "wins", "done")
    write(trees[1], second)
    loser.finish(jobs[1])
    assert cause in await_state(bed, "loses", "failed")["reason"]
    job = job_of(bed, "later")
    commit(trees[1], {"late": "the agent's own commit\n"})
    loser.finish(job)
    await_state(bed, "later", "done")
    (lost,) = second
    assert git(project, "show", f"{set_aside(project)}:{lost}") == "two"
    assert git(project, "log", "--format=%s", "main..night").split() == ["work", "wins"]
    assert git(project, "diff", "--name-only", "main", "night").split() == sorted([*first, "other", "late"])


def test_what_an_agent_gave_up_on_is_set_aside_with_its_commits_and_new_files(bed, project):
    tree = bed.folder / "tree1"
    agent = bed.puppet(cwd=tree)
    load(bed, hard=agent, later=agent)
    job = job_of(bed, "hard")
    commit(tree, {"committed": "one\n"})
    write(tree, {"app": "half done\n", "new": "two\n"})
    give_up(agent, job)
    job_of(bed, "later")
    assert git(project, "diff", "--name-only", "night", set_aside(project)).split() == ["app", "committed", "new"]
    assert git(tree, "status", "--short") == git(tree, "diff", "night") == ""


def test_with_no_before_a_conflict_keeps_the_next_task_out_until_a_person_commits(bed, project):
    tree = bed.folder / "tree1"
    agent = bed.puppet(cwd=tree)
    add(bed, "loses", "--on", agent.pane, "--then", recipe.THEN.replace("rebase night", "rebase main"))
    add(bed, "later", "--on", agent.pane)
    job = job_of(bed, "loses")
    commit(project, {"app": "one\n"})
    write(tree, {"app": "two\n"})
    agent.finish(job)
    assert bed.json("queue", "wait", code=4)[1]["needs_person"]["cause"] == "tree_soiled"
    git(tree, "checkout", "--theirs", "app")
    commit(tree)
    job_of(bed, "later")
