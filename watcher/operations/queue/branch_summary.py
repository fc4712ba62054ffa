"""What has landed on each branch, and how to take it."""

import os
import shlex
from collections.abc import Collection, Iterator

from policy.queue.branches import BranchKey
from watcher.context import Context
from watcher.git.command import find_top
from watcher.registry.tasks import TaskStore


def branch_summaries(context: Context, task_ids: Collection[str]) -> Iterator[str]:
    landed: dict[BranchKey, int] = {}
    for task in TaskStore(context.root).read().tasks:
        if task.branch and task.task_id in task_ids:
            landed[task.branch.key] = landed.get(task.branch.key, 0) + len(task.work.commits)
    for (top, name), count in landed.items():
        merge = shlex.join(["git", *(() if find_top(os.getcwd()) == top else ("-C", top)), "merge", name])
        commits = "1 commit has" if count == 1 else f"{count} commits have"
        yield f"{commits} landed on {name}. To take the work: {merge}" if count else f"Nothing has landed on {name}."
