"""`diff` and `recheck`."""

import sys

import click

from policy.gate import rounds
from watcher.cli.options import job_argument, json_option, pass_context
from watcher.cli.output import console, print_json, print_result
from watcher.context import Context
from watcher.errors import Refused
from watcher.operations.jobs import rechecking, work
from watcher.operations.jobs.public_json import printed
from watcher.operations.jobs.records import find_job, named_task
from watcher.operations.review import changes
from watcher.text import DIFF_STYLES, printable


@click.command()
@job_argument
@click.option("--attempt", type=click.IntRange(min=1), metavar="N", help="Print this earlier attempt's diff.")
@json_option
@pass_context
def diff(context: Context, job_id: str, attempt: int | None, as_json: bool) -> None:
    """Print what a job or a task changed.

    The diff runs from when the job began to when its report was sealed. panewatch keeps it, so you can read it after
    the work tree is gone. A pipe gets a plain patch. For a task, it prints all the work that landed or was kept on a
    branch.

    \b
    Example:
      panewatch diff 3fa9 | less
    """
    about: dict[str, object]
    if attempt is None and (task := named_task(context, job_id)):
        found, what = changes.of_task(context, task.task_id), f"task {task.name}"
        about = {"job_id": task.job_id, "attempt_id": None, "task_id": task.task_id}
    else:
        job = find_job(context, job_id)
        found, what = changes.of_job(context, job, attempt), f"job {job.job_id}"
        about = {"job_id": job.job_id, "attempt_id": attempt or job.attempt_id}
    text = found.patch.decode(errors="replace")
    if found.caveat:
        context.tell(found.caveat)
    if as_json:
        print_json(about | {"work": found.work, "diff": text, "files": found.files})
    elif not text:
        context.tell(f"{what} changed no file.")
    elif sys.stdout.isatty():
        out = console()
        for line in printable(text.replace("\r\n", "\n")).removesuffix("\n").split("\n"):
            out.print(line, style=DIFF_STYLES.get(line[:1]), soft_wrap=True)
    else:
        sys.stdout.buffer.write(found.patch)
        sys.stdout.flush()


@click.command()
@job_argument
@json_option
@pass_context
def recheck(context: Context, job_id: str, as_json: bool) -> None:
    """Run a job's checks again, and wait for them.

    Otherwise a failed check runs again only when the files change or the report is sealed again. It exits 3 if a check
    does not pass.

    \b
    Example:
      panewatch recheck 3fa9c21e
    """
    job = rechecking.recheck(context, find_job(context, job_id))
    check_history, checks = job.proof.check_history, work.checks_of(job)
    print_result(printed(job).with_fields(checks=checks), "\n".join(map(work.check_in_words, checks)), as_json)
    if job.proof.is_asked:
        context.tell("the checks will run again once a watcher sees that the report is sealed and the agent is idle.")
    elif rounds.failures(check_history) or (
        (last := check_history.round) and (last.changed or last.unreadable_reason or last.unfinished)
    ):
        raise Refused(f"the checks did not pass. `panewatch explain {job.job_id}` shows why.")
