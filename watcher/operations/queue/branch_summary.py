"""What has landed on each branch, and how to take it."""

import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from policy.queue.branches import BranchKey
from policy.queue.tasks import Task
from watcher.context import Context
from watcher.git.branches import HEADS
from watcher.git.command import Git, TreeUnreadable, find_top
from watcher.registry.tasks import TaskStore
from watcher.text import name_some


def branch_summaries(context: Context, task_ids: Collection[str]) -> Iterator[str]:
    landed: dict[BranchKey, int] = {}
    tasks = TaskStore(context.root).read().tasks
    for task in tasks:
        if task.branch and task.task_id in task_ids:
            landed[task.branch.key] = landed.get(task.branch.key, 0) + len(task.work.commits)
    for (top, name), count in landed.items():
        merge = shlex.join(["git", *(() if find_top(os.getcwd()) == top else ("-C", top)), "merge", name])
        commits = "1 commit has" if count == 1 else f"{count} commits have"
        yield f"{commits} landed on {name}. To take the work: {merge}" if count else f"Nothing has landed on {name}."
        if others := other_commits([task for task in tasks if task.branch and task.branch.key == (top, name)]):
            named = name_some([commit[:12] for commit in others])
            yield f"{name} also has commits from a removed task or from someone else, which may be unchecked: {named}"


def other_commits(tasks: Sequence[Task]) -> set[str]:
    """On the branch of these tasks: made there by a person or an agent, or landed by a task that is gone."""
    if branch := tasks[0].branch:
        with suppress(TreeUnreadable):
            span = f"{branch.start}..{HEADS}{branch.name}"
            found = Git(branch.repository, os.environ).line("rev-list", "--first-parent", span, "--").split()
            return set(found) - {commit for task in tasks for commit in task.work.commits}
    return set()
