"""Acting on a job as it was shown to a person: taking its advice, accepting it, or cancelling it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec import Struct

from policy.actions import Action, ActionName
from policy.jobs import blockers
from policy.jobs.record import Job
from policy.jobs.reports import DRAFT_NAME, REPORT_NAME
from watcher.checks.job_diff import keep_job_diff, read_job_diff
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.git.command import TreeUnreadable
from watcher.judging import job_diffs
from watcher.operations import authority
from watcher.operations.jobs import dispatch, endings, followup, records
from watcher.operations.jobs.explain import explain
from watcher.operations.jobs.rechecking import recheck
from watcher.operations.panes import answers
from watcher.registry.workfolder import MAX_REPORT_BYTES, UnsafeFile, WorkFolder
from watcher.reports import sealing
from watcher.reports.stabiliser import Stabiliser


class DisplayedJob(Struct, frozen=True):
    """Names what was on display. Take it before reading what to display, so that a race ends in a refusal."""

    job_id: str
    attempt_id: int
    seal: str | None = None
    tree: str | None = None
    """The fingerprint of the diff's work tree. None if there was no diff to show."""
    report: str | None = None
    """Changes with every write to the report or its draft."""
    blocker: str | None = None
    """The latest dialog that is not known to have been answered."""


def shown_of(context: Context, job: Job, stabiliser: Stabiliser | None = None) -> DisplayedJob:
    """It runs no git. Whoever asks often keeps a `stabiliser` of the job's work folder."""
    seal = (stabiliser or Stabiliser(job.binding.work_dir)).read().seal
    job_diff, unresolved = read_job_diff(context.root, job.job_id, job.attempt_id), blockers.unresolved(job.blockers)
    blocker = unresolved[-1].dialog.id if unresolved else None
    return DisplayedJob(
        job.job_id, job.attempt_id, seal, job_diff.tree if job_diff else None, _report_stamp(job), blocker
    )


def _report_stamp(job: Job) -> str | None:
    with suppress(UnsafeFile), WorkFolder(job.binding.work_dir) as folder:
        status = folder.status(DRAFT_NAME, MAX_REPORT_BYTES) or folder.status(REPORT_NAME, MAX_REPORT_BYTES)
        return f"{status.st_ino:x}-{status.st_size:x}-{status.st_ctime_ns:x}" if status else None
    return None


def takes_one_key(action: Action) -> bool:
    """It changes something, nothing must be done by hand first, and it has no word to fill in.

    A dialog is never answered this way, but only beside its whole text.
    """
    return action.name in _TAKERS and not action.first and (action.name != "retry_elsewhere" or bool(action.pane))


def take(context: Context, action: Action, shown: DisplayedJob) -> str:
    """Returns what came of it, as a sentence. Refused unless that is still the advice, for the job as shown."""
    if not takes_one_key(action):
        raise BadInput(f"that step needs you at a terminal. It is: {action.command}")
    job = _as_shown(context, shown)
    advised = explain(context, job).action
    if advised != action:
        raise Refused(f"nothing was done: job {job.job_id} has another next step now: {advised.command}")
    # A pane's id in the advice is one of the job's own server.
    return _TAKERS[action.name](replace(context, address=job.binding.address), job, action, shown)


def accept(context: Context, shown: DisplayedJob) -> str:
    """The checks may take minutes, so the work is compared both before and after them."""
    unchanged = partial(_with_the_work_shown, context, shown)
    return f"Job {shown.job_id} is {endings.accept(context, unchanged(), unchanged).status}."


def cancel(context: Context, shown: DisplayedJob) -> str:
    """A job at work changes its tree all the time, so only a new seal or attempt stands in the way."""
    done = endings.cancel(context, _as_shown(context, shown))
    stop = f" Its agent may still be running: {done.why_not}." if done.stopped is False else ""
    return f"Job {done.job.job_id} is cancelled.{stop}"


def reply(context: Context, shown: DisplayedJob, text: str) -> str:
    """A busy agent is not waited for, since nobody has read what it will say next."""
    if not text.strip():
        raise BadInput("nothing was sent: write a reply first.")
    return f"Sent to the agent of job {followup.say(context, _as_shown(context, shown), text, 0).job_id}."


def _as_shown(context: Context, shown: DisplayedJob) -> Job:
    job = records.find_job(context, shown.job_id)
    if job.attempt_id != shown.attempt_id:
        raise Refused(f"nothing was done: job {job.job_id} has moved on to attempt {job.attempt_id}.")
    if job.active and Stabiliser(job.binding.work_dir).read().seal != shown.seal:
        raise _changed(job, "seal")
    return job


def _with_the_work_shown(context: Context, shown: DisplayedJob) -> Job:
    """For what calls the work done."""
    job = _as_shown(context, shown)
    if job.active and shown.tree is None and read_job_diff(context.root, job.job_id, job.attempt_id):
        raise _changed(job, "diff")
    if job.active and job.proof.start and shown.tree:
        # Once the tree is gone, the diff is all there is of it, and it is for the gate to object.
        with suppress(TreeUnreadable):
            job_diff, patch = job_diffs.take(context, job, shown.seal)
            if job_diff.tree != shown.tree:
                keep_job_diff(context.root, job.job_id, job.attempt_id, job_diff, patch)  # to be shown next
                raise _changed(job, "work tree")
    return job


def _changed(job: Job, what: str) -> Refused:
    return Refused(f"nothing was done: the {what} of job {job.job_id} has changed since it was shown. Look again.")


def _accept_without(context: Context, job: Job, action: Action, shown: DisplayedJob) -> str:
    unchanged = partial(_with_the_work_shown, context, shown)
    ended = endings.accept_without(context, unchanged(), action.without or "", unchanged)
    return f"Job {job.job_id} is {ended.status}{f': {ended.detail}' if ended.detail else ''}."


def _complete(context: Context, job: Job, action: Action, shown: DisplayedJob) -> str:
    ended = endings.complete(context, _with_the_work_shown(context, shown), action.text or "")
    return f"Job {job.job_id} is {ended.status}, on your word."


def _recheck(context: Context, job: Job, _action: Action, _shown: DisplayedJob) -> str:
    proof = recheck(context, job).proof
    if proof.is_asked:
        return f"The checks of job {job.job_id} will run again as soon as they can."
    failed = next((result.require for result in proof.check_history.results if not result.passed), None)
    return f"The checks of job {job.job_id} were run again{f', and {failed} failed' if failed else ''}."


def _retry(context: Context, job: Job, action: Action, _shown: DisplayedJob) -> str:
    again = dispatch.retry(context, job, action.pane)
    return f"Attempt {again.attempt_id} of job {job.job_id} is {again.status}."


def _say(context: Context, job: Job, action: Action, _shown: DisplayedJob) -> str:
    followup.say(context, job, action.text or "")
    return f"Sent to the agent of job {job.job_id}."


def _seal(context: Context, job: Job, _action: Action, shown: DisplayedJob) -> str:
    authority.admit_change(context, job, "report finalize")
    if _report_stamp(job) != shown.report:
        raise _changed(job, "report")
    sealing.seal(job.binding.work_dir)
    return f"Sealed the report of job {job.job_id}."


def _vouch(context: Context, job: Job, _action: Action, shown: DisplayedJob) -> str:
    if shown.blocker is None or shown_of(context, job).blocker != shown.blocker:
        raise _changed(job, "dialog")
    answers.already_answered(context, job.binding.pane, shown.blocker)
    return f"Recorded that the dialog of job {job.job_id} was answered in its pane."


_TAKERS: Mapping[ActionName, Callable[[Context, Job, Action, DisplayedJob], str]] = {
    "accept": lambda context, _job, _action, shown: accept(context, shown),
    "accept_without": _accept_without,
    "cancel": lambda context, _job, _action, shown: cancel(context, shown),
    "complete": _complete,
    "recheck": _recheck,
    "retry": _retry,
    "retry_elsewhere": _retry,
    "say": _say,
    "seal": _seal,
    "vouch": _vouch,
}
