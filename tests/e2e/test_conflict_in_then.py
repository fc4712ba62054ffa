"""A `--then` that stops in the middle of a rebase. The agent is a puppet."""

from tests.support.repos import commit, git, repository, write
from tests.support.tasks import add, job_of


def test_a_conflict_keeps_the_next_task_out_until_a_person_commits(bed):
    project, tree = repository(bed.folder / "project", {"app": "old\n"}), bed.folder / "tree"
    git(project, "config", "user.name", "test")
    git(project, "config", "user.email", "test@example.invalid")
    git(project, "worktree", "add", "--detach", tree)
    bed.watch()
    agent = bed.puppet(cwd=tree)
    add(bed, "loses", "--on", agent.pane, "--then", "git commit -am work && git rebase main")
    add(bed, "later", "--on", agent.pane)
    job = job_of(bed, "loses")
    commit(project, {"app": "one\n"})
    write(tree, {"app": "two\n"})
    agent.finish(job)
    assert bed.json("queue", "wait", code=4)[1]["needs_person"]["cause"] == "tree_soiled"
    git(tree, "checkout", "--theirs", "app")
    commit(tree)
    job_of(bed, "later")
