"""A Markdown list in a real repository, whose tasks `fixtures/list_agent.py` does."""

import shlex
import sys
from pathlib import Path

from tests.support.bed import PUPPET
from tests.support.branch_tasks import BRANCH, Project
from tests.support.tasks import prompt_for
from watcher.registry.tasks import TaskStore

LIST_AGENT = Path(PUPPET).with_name("list_agent.py")
_SETTINGS = 'require = ["changes", "test"]\n[checks]\ntest = "sh test.sh"\n'
_TEST = """\
set -e
sh app.sh
test "$(cat work/* | grep -cx clash)" -lt 2 || { echo "a clash in" $(grep -lx clash work/*); exit 1; }
"""


class ScriptedList(Project):
    def __init__(self, bed, test_ends_with=""):
        files = {"test.sh": _TEST + test_ends_with, "app.sh": "true\n", "notes": "", "work/start": ""}
        super().__init__(bed, files, _SETTINGS)
        self.store, self.log = TaskStore(bed.root), bed.folder / "words.log"
        self.log.touch()

    def agent(self, work_seconds):
        return shlex.join(map(str, [sys.executable, "-IS", LIST_AGENT, self.log, work_seconds]))

    def load(self, remarks, parallel, work_seconds=0):
        """One task for each remark, such as "It shares."."""
        items = (f"- [ ] {prompt_for(f't{number}')} {remark}\n" for number, remark in enumerate(remarks))
        (file := self.bed.folder / "TODO.md").write_text("".join(items))
        flags = "--branch", BRANCH, "--parallel", parallel, "--spawn", self.agent(work_seconds)
        self.bed.run("queue", "load", file, *flags, cwd=self.top)

    def tasks(self):
        return self.store.read().tasks

    def is_over(self):
        queue = self.store.read()
        return not (queue.is_open or queue.under_way)

    def story(self):
        return self.bed.run("queue", "list").stdout + self.bed.watcher_log.read_text()[-4000:]
