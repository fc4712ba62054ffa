"""The commands that agents and status lines run all the time. Nothing here imports Click."""

import os

from watcher.text import printable


def work_folder(argument: str) -> str:
    """Absolute, with the user's own links resolved, but not those inside `.mam`, which are refused."""
    from watcher.registry.workfolder import await_restored

    path = os.path.abspath(argument)
    base, *own = path.rsplit("/", 4)
    path = os.path.join(os.path.realpath(base or "/"), *own)
    await_restored(path)
    return path


def finalize(work_dir: str, as_json: bool = False) -> None:
    import msgspec

    from watcher.reports.sealing import seal

    manifest = seal(work_folder(work_dir))
    said = f"Sealed the report of job {manifest.job_id}, attempt {manifest.attempt_id}."
    print(msgspec.json.encode(manifest).decode() if as_json else said)


def event(name: str, work_dir: str, detail: str | None = None, as_json: bool = False) -> None:
    import msgspec

    from watcher.context import tell
    from watcher.operations.jobs import worker
    from watcher.operations.jobs.decisions import accepted
    from watcher.operations.jobs.public_json import printed

    decision = worker.send_event(work_folder(work_dir), name, detail)
    if decision is None:
        tell("the event was spooled: it waits in the report folder until the watcher reads it. That is all right.")
        said, fields = "", {"outcome": "spooled"}
    else:
        job = accepted(decision, name).job
        said = f"Job {job.job_id} is {'already ' if decision.outcome == 'ack' else ''}{job.status}."
        fields = printed(job).with_fields(outcome=decision.outcome)
    if as_json or said:
        print(msgspec.json.encode(fields).decode() if as_json else printable(said))
