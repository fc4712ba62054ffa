"""SIGKILL at random moments. Afterwards no record is lost or torn, nothing is wrongly completed, and all goes on."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from shadow.journal import decoded
from tests.faults.killing import ROUNDS, kill_at_random
from tests.faults.night import Night
from tests.support.bed import until
from tests.support.repos import git, repository
from watcher.registry import archive

TASKS, KILLS = max(ROUNDS // 8, 3), ROUNDS // 3
_LONGEST_LIFE_SECONDS = 4
COMMANDS = ("dispatch", "report", "event", "approve", "accept", "cancel", "complete", "retry", "redispatch", "say")
VICTIMS = (*COMMANDS, "watcher", "watcher")


class Round:
    """One job, taken to the point at which the victim has something to write."""

    def __init__(self, bed, agent, job):
        self.bed, self.agent, self.job = bed, agent, job
        self.sealed = False

    def finish(self):
        self.agent.finish(self.job, f"Report of {self.job}")
        self.sealed = True

    def arguments(self, victim):
        bed, agent, job = self.bed, self.agent, self.job
        dispatch = ["dispatch", agent.pane, "Work", "--id", job, "--require", "report", "--type", "loop"]
        if victim == "dispatch":
            return dispatch
        bed.run(*dispatch)
        match victim:
            case "report":
                (agent.work_dir(job) / "report-final.md.tmp").write_text(f"Report of {job}")
                self.sealed = True
                return ["report", "finalize", agent.work_dir(job)]
            case "event":
                return ["event", "error", agent.work_dir(job)]
            case "approve":
                agent.show("blocked", f"May {job} go on?")
                return ["approve", agent.pane]
            case "accept" | "watcher":
                self.finish()
                return ["accept", job]
            case "redispatch":
                bed.run("cancel", job)
                return ["redispatch", job, "--iteration", 2]
        agent.show("idle")
        return [victim, job, *{"complete": ["--reason", "x"], "say": ["more"]}.get(victim, [])]


@pytest.mark.parametrize("seed", [int(os.environ.get("STRESS_SEED", 1))])
@pytest.mark.slow
def test_sigkill_of_the_watcher_and_of_each_writing_command(bed, seed):
    chance, agent, rounds = random.Random(seed), bed.puppet(), []
    began = time.monotonic()
    bed.run("jobs")
    # Most of a command's life is its imports, so the kill comes after about that long.
    imports_seconds = time.monotonic() - began
    watcher = bed.watch("--commit")
    for number in range(ROUNDS):
        victim, one = VICTIMS[number % len(VICTIMS)], Round(bed, agent, f"{number:08x}")
        rounds.append(one)
        if victim == "accept":
            watcher.kill()
            watcher = bed.watch()
        arguments = one.arguments(victim)
        if victim == "accept":
            bed.await_holds(one.job)
        if victim == "watcher":
            kill_at_random(watcher, chance, 2)
        else:
            kill_at_random(bed.start(*arguments), chance, 4 * imports_seconds + 0.4 * (victim in ("dispatch", "retry")))
        if victim in ("watcher", "accept"):
            watcher.kill()
            watcher = bed.watch("--commit")
            bed.await_status(one.job, "completed")
        if bed.context.engine.store.exists(one.job):
            bed.run("cancel", one.job, code=None)
        else:
            assert (victim, agent.box) == ("dispatch", "")
        bed.tmux("send-keys", "-t", agent.pane, "C-u")
        agent.show("idle")
    check_registry(bed, rounds)


def check_registry(bed, rounds):
    store = bed.context.engine.store
    until(lambda: bed.context.engine.live.ids() == [])
    sent = list(decoded(bed.root.events.lines()))
    for one in (one for one in rounds if store.exists(one.job)):
        job = bed.job(one.job)
        assert not job.active and job.pending_notification is None
        assert list(dict.fromkeys(line["seq"] for line in sent if line["job_id"] == one.job)) == [
            *range(1, job.seq + 1)
        ]
        if job.completed_by == "inferred":
            assert one.sealed
            assert archive.read_report(bed.root, job.job_id, 1, job.report_sha256) == f"Report of {one.job}".encode()
    assert {line["job_id"] for line in decoded(bed.root.audit.lines())} - {None} <= set(store.ids())


def test_sigkill_of_the_watcher_through_a_night(bed):
    chance = random.Random(int(os.environ.get("STRESS_SEED", 1)))
    trees = [repository(bed.workspace, {"state": "new\n"}), bed.folder / "other"]
    git(trees[0], "worktree", "add", trees[1])
    night, agents = Night(bed, chance, TASKS), [bed.puppet(cwd=tree) for tree in trees]
    night.load(agents)
    with ThreadPoolExecutor() as pool:
        actors = [pool.submit(night.act, agent, tree) for agent, tree in zip(agents, trees, strict=True)]

        def is_over():
            return any(actor.done() for actor in actors) or night.answer_calls()

        try:
            for _ in range(KILLS):
                kill_at_random(bed.watch(), chance, _LONGEST_LIFE_SECONDS)
                if is_over():
                    break
            bed.watch()
            until(is_over, lambda: bed.run("queue", "list").stdout, seconds=60 * TASKS)
        finally:
            night.is_over.set()
    for actor in actors:
        actor.result()
    runs = Counter(name for name, *_ in night.merged())
    assert all(1 <= runs[name] <= night.tries[name] and night.delivered[name] for name in night.after)
    assert all(line == [line[0], "good", line[0]] for line in night.merged())
    assert sum(night.nudges.values()) > 0
    print(f"{TASKS} tasks, {night.tries.total() - TASKS} tried again, {night.nudges.total()} nudges")
