"""Adding tasks to the queue, and following them."""

from tests.support.bed import until


def add(bed, name, *flags):
    return bed.json("queue", "add", f"Do {name}.", "--name", name, "--unattended", *flags)


def task(bed, name):
    return next(one for one in bed.json("queue", "list") if one["name"] == name)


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
