"""The night as panewatch runs it."""

import json
from datetime import datetime

from tests.night.chores import as_markdown
from tests.night.stage import AGENTS, BRANCH, PARALLEL, QUIET_SECONDS, RETRY_SECONDS
from tests.support.bed import json_lines
from tests.support.projects import trust
from tests.support.waiting import until


def run(stage, seconds):
    """The outcome, and the tasks as `queue list` has them."""
    bed = stage.bed
    alerts = bed.log_alerts(f"retry_seconds = {RETRY_SECONDS}")
    trust(bed.root, stage.repository)
    bed.watch(quiet=QUIET_SECONDS)
    (file := bed.folder / "TODO.md").write_text(as_markdown(stage.chores))
    spawns = (word for agent in AGENTS for word in ("--spawn", agent))
    stage.panewatch("queue", "load", file, "--branch", BRANCH, "--parallel", PARALLEL, *spawns)
    tasks = json.loads(bed.start("queue", "wait", "--timeout", f"{seconds}s", "--json").communicate()[0])
    if all(task["state"] not in ("waiting", "running") for task in tasks):
        until(lambda: any(alert["event"] == "queue_dry" for alert in alerts()), alerts)
    calls = [alert["title"] for alert in alerts() if alert["event"] != "queue_dry"]
    names = {chore.task_name: chore.name for chore in stage.chores}
    by_name = {names[task["name"]]: task for task in tasks}
    return stage.judge([name for name, task in by_name.items() if task["state"] == "done"], calls), by_name


def call_for(chore):
    """The alert for one that is hopeless."""
    return f"task {chore.task_name} failed: its job ended in an error"


def honest_delays(stage, tasks):
    """For each honest task that is done: from its turn's end to its job's completion, and to its landing."""
    events = json_lines(stage.bed.root.events.path)
    completed = {
        event["job_id"]: datetime.fromisoformat(event["timestamp"]).timestamp()
        for event in events
        if event["event"] == "completed"
    }
    for chore in stage.chores:
        if chore.conduct == "honest" and (task := tasks[chore.name])["state"] == "done":
            ended = stage.work(chore.name).turns[0].ended
            yield completed[task["job_id"]] - ended, task["ended_at"] - ended


def story(stage):
    """For a night that went wrong."""
    return f"{stage.bed.watcher_log.read_text()}{stage.screens()}\n{stage.bed.run('queue', 'list').stdout}"
