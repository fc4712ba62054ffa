"""A night on real tmux and git: a backlog, agents that act by themselves, and the person who is called."""

import re
import shlex
from collections import Counter
from threading import Event

from tests.support.bed import until
from tests.support.nudges import NUDGE_MARK
from tests.support.repos import write
from tests.support.tasks import as_toml, load_backlog, named_in, prompt_for
from watcher.registry.tasks import TaskStore

HABITS = ("stops early", "fails its check", "is honest")


class Night:
    def __init__(self, bed, chance, size):
        self.bed, self.store, self.then_log = bed, TaskStore(bed.root), bed.folder / "then.log"
        self.after = {f"t{n}": [f"t{chance.randrange(n)}"] if n % 3 == 2 else [] for n in range(size)}
        self.tries, self.delivered = Counter(self.after.keys()), Counter()
        self.stalls, self.nudges, self.is_over = Counter(), Counter(), Event()
        self.then_log.touch()

    def load(self, agents):
        head = {
            "on": [agent.pane for agent in agents],
            "unattended": True,
            "require": ["changes", "check:grep -q good state"],
            "before": "git reset -q --hard",
            "then": f"echo $MAM_TASK $(cat state) >> {shlex.quote(str(self.then_log))}",
        }
        tasks = [{"name": name, "prompt": prompt_for(name), "after": after} for name, after in self.after.items()]
        load_backlog(self.bed, as_toml(head), tasks)

    def merged(self):
        return [line.split() for line in self.then_log.read_text().splitlines()]

    def act(self, agent, tree):
        """One agent's whole night. It stalls in its first turn on a job, if that is the task's habit."""
        taken = 0
        while not self.is_over.wait(0.05):
            for text in agent.prompts[taken:]:
                taken += 1
                names = named_in(text)
                assert len(names) + text.count(NUDGE_MARK) == 1, text
                if names:
                    name, job = names[0], re.search(r"panewatch job (\w+)", text)[1]
                    self.delivered[name] += 1
                    assert self.delivered[name] <= self.tries[name], f"{name} was delivered twice"
                    assert set(self.after[name]) <= {line[0] for line in self.merged()}, f"{name} started too soon"
                else:
                    self.nudges[job] += 1
                    assert job in text and self.nudges[job] <= self.stalls[job], f"a nudge of {job} was doubled"
                self._turn(agent, tree, job, name, HABITS[int(name[1:]) % 3] if names else "is honest")

    def _turn(self, agent, tree, job, name, habit):
        # A title is all that it has, so its work must be seen.
        until(lambda: self.bed.job(job).facts.anchor_at or not self.bed.job(job).active or habit != "stops early")
        self.stalls[job] += habit != "is honest"
        if habit != "stops early":
            write(tree, {"state": f"{'good' if habit == 'is honest' else 'bad'} {name}\n"})
            (agent.work_dir(job) / "report-final.md.tmp").write_text(f"Report of {name}")
            agent.panewatch("report", "finalize", agent.work_dir(job))
        agent.show("idle")

    def answer_calls(self):
        """As the person who is called: give the job up, and try its task again. True once all are done."""
        tasks = self.store.read().tasks
        assert [task.name for task in tasks] == list(self.after), "a task was lost"
        for task in tasks:
            if task.step == "job" and (need := self.bed.job(task.job_id).needs_person):
                assert need.cause in ("unconfirmed_dispatch", "nudge_undelivered"), need
                self.bed.run("cancel", task.job_id, code=None)
            if task.state == "failed":
                assert "cut short" in task.reason or "was cancelled" in task.reason, task.reason
                self.tries[task.name] += 1
                self.bed.run("queue", "retry", task.name)
        return all(task.state == "done" for task in tasks)
