"""Adding tasks to the queue, and following them."""

import json
import re

import msgspec
from msgspec.structs import replace

from policy.queue import lifecycle, tasks
from tests.support.bed import until
from watcher.operations.queue.listing import list_tasks


def add(bed, name, *flags):
    return bed.json("queue", "add", f"Do {name}.", "--name", name, "--unattended", *flags)


def as_toml(keys):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def load_backlog(bed, head, tables):
    """`head` is the text that holds for all, and `tables` are the keys of each [[task]]."""
    (file := bed.folder / "backlog.toml").write_text("\n[[task]]\n".join([head, *map(as_toml, tables)]))
    bed.run("queue", "load", file)


def prompt_for(name):
    return f"Do task {name}."


def named_in(text):
    """The tasks whose `prompt_for` is in this text."""
    return re.findall(r"Do task (\w+)\.", text)


def task(bed, name):
    """As `queue list --json` has it. Tests poll this, and a process for each look would starve what they wait for."""
    return next(json.loads(msgspec.json.encode(one)) for one in list_tasks(bed.context) if one.name == name)


def job_of(bed, name):
    """Once its agent has it."""

    def running():
        job = task(bed, name)["job_id"]
        return job if job and bed.job(job).status == "running" else None

    return until(running, lambda: f"{task(bed, name)}\n{bed.watcher_log.read_text()}")


def await_state(bed, name, state):
    until(lambda: task(bed, name)["state"] == state, lambda: f"{state}: {task(bed, name)}")
    return task(bed, name)


def give_up(agent, job):
    agent.panewatch("event", "error", agent.work_dir(job), "--detail", "too hard")
    agent.show("idle")


def put_in_state(store, waiting, state):
    """Running, done or failed, with no watcher and no agent."""
    begun = replace(lifecycle.start(waiting, waiting.places[0], "0badc0de", 0), step="job")
    failure = tasks.Failure("no", "no") if state == "failed" else None
    store.update(lambda q: tasks.put(q, begun) if state == "running" else lifecycle.end(q, begun, failure, False, 1))
