"""A list of three tasks, taken to a branch by the real commands."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from policy.queue.tasks import Task, job_ids
from watcher.checks import PROJECT_FILE
from watcher.checks.project import keep_copy
from watcher.context import Context, executable
from watcher.demo import sample
from watcher.errors import PanewatchError
from watcher.git.repository import find_work_tree
from watcher.registry.tasks import TaskStore

LIST = "- [ ] Add a page on installing\n- [ ] Add a page on upgrading\n- [ ] Sort the settings in server.conf\n"
COMMAND = ("queue", "load", "TODO.md", "--parallel", "3")
_PROJECT = 'require = ["changes", "test", "old-tests"]\n\n[checks]\ntest = "sh tests/port.sh"\n'
_FILES = {"server.conf": "port=0\nhost=localhost\n", "PAGES.md": "# Pages\n", "TODO.md": LIST, PROJECT_FILE: _PROJECT}
_SECONDS = 120


class ListOutcome(Struct, frozen=True):
    stories: dict[str, str]
    """By task: what it met on its way."""
    branch: str
    log: str


def play_list(context: Context, top: Path, environment: Mapping[str, str]) -> ListOutcome:
    sample.make_repository(top, _FILES)
    tree = find_work_tree(str(top))
    assert tree is not None
    keep_copy(context.root, tree, _PROJECT)
    agent = shlex.join([sys.executable, "-I", sample.ACTOR, "takes-tasks"])
    for words in ((*COMMAND, "--spawn", agent), ("queue", "wait", "--timeout", str(_SECONDS))):
        done = subprocess.run(
            [executable(), *words], cwd=top, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("panewatch: ")[2]
            raise PanewatchError(f"the demo's list did not get done, perhaps on a busy machine. Try it again. {cause}")
    tasks = TaskStore(context.root).read().tasks
    assert tasks[0].branch is not None
    branch, stories = tasks[0].branch.name, {task.name: ", then ".join(_story(context, task)) for task in tasks}
    return ListOutcome(stories, branch, sample.git(top, "log", "--oneline", f"HEAD..{branch}"))


def _story(context: Context, task: Task) -> Iterator[str]:
    """From the records of its jobs. A second job is a follow-up, and only a conflict leads to one here."""
    for number, job in enumerate(map(context.engine.store.read, job_ids(task))):
        if number:
            yield "conflicted, and went back to its agent"
        if any(nudge.kind == "tests_changed" for nudge in job.nudges):
            yield "emptied a test, and was held until the old one passed"
    yield f"landed as {task.work.commits[-1][:7]}"
