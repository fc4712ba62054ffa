"""What a job or a pane opens to."""

from msgspec import Struct

from policy.jobs.record import Job, Status
from watcher.context import Context
from watcher.errors import PanewatchError, Refused
from watcher.operations import advice
from watcher.operations.jobs import records, whole_texts
from watcher.operations.jobs.changed_tests import PrintedTestChange
from watcher.operations.jobs.explain import explain
from watcher.operations.jobs.work import check_in_words, in_words
from watcher.operations.queue.story import story_of_job
from watcher.operations.review.attempt_reports import Excerpt, present_excerpt
from watcher.operations.review.attempt_work import read_work
from watcher.text import printable, strip_escapes
from watcher.web.actions import ShownJob
from watcher.web.advice import Advice, advice_of
from watcher.web.cards import CardList
from watcher.web.changes import ChangedFiles, files_of
from watcher.web.texts import MAX_REPORT_BYTES, Text, abridged, failure_of


class Line(Struct, frozen=True):
    name: str
    result: str
    sentence: str


class OfTask(Struct, frozen=True):
    task_id: str
    state: str
    headline: str


class JobDetails(Struct, frozen=True):
    shown: ShownJob
    summary: str
    prompt: Text
    task: OfTask | None
    agent: str
    status: Status
    active: bool
    approved: bool
    advice: Advice
    needs_person: bool
    checklist: list[Line]
    checks: list[Line]
    changed: str | None
    report: Excerpt
    diff: Excerpt
    """The start of each, for a script. The page shows `long_report` and `change`."""
    long_report: Text
    report_caveat: str | None
    change: ChangedFiles | None
    tests_changed: PrintedTestChange | None


def job_details(context: Context, prefix: str) -> JobDetails:
    job = records.find_job(context, prefix)
    shown, told = advice.shown_of(context, job), explain(context, job)
    report, story = present_excerpt(context, job, shown.seal is not None, MAX_REPORT_BYTES), story_of_job(context, job)
    failure = failure_of(context, context.engine.store.read(job.job_id))
    advised = advice_of(job, told.advice, told.next, told.action, told.last_words, failure, told.conditions)
    start, work = present_excerpt(context, job, shown.seal is not None), read_work(context, job, job.attempt_id)
    is_told_apart = advised.failure or told.tests_changed
    return JobDetails(
        shown=ShownJob.of(shown),
        summary=printable(job.summary),
        prompt=abridged(_prompt(context, job), "prompt", job.job_id),
        task=OfTask(story.task.task_id, story.task.state, story.headline) if story else None,
        agent=job.binding.agent,
        status=told.status,
        active=job.active,
        approved=told.verdict == "candidate_approved",
        advice=advised,
        needs_person=told.needs_person is not None,
        checklist=[
            Line(
                name,
                found.result,
                "A check fails." if is_told_apart and found.reason == "check_failed" else printable(found.sentence),
            )
            for name, found in told.conditions.items()
        ],
        checks=[Line(printable(one.require), one.result, printable(check_in_words(one))) for one in told.checks],
        changed=in_words(told.work) if told.work else None,
        report=Excerpt(printable(start.text.replace("\r\n", "\n")), start.caveat),
        diff=Excerpt(printable(work.diff), work.caveat),
        long_report=abridged(report.text, "report", job.job_id),
        report_caveat=report.caveat,
        change=files_of(context, "job", job.job_id) if told.work else None,
        tests_changed=told.tests_changed,
    )


def _prompt(context: Context, job: Job) -> str:
    try:
        return whole_texts.prompt_of(context, job)
    except PanewatchError as error:
        return f"{job.summary}\n({error})"


def screen(context: Context, card_list: CardList, pane: str) -> str:
    """Only of a pane on the list: a plain shell is none of the page's business."""
    listed = any(card.pane == pane for card in card_list.cards)
    text = context.connect(context.address).capture([pane]).get(pane) if listed else None
    if text is None:
        raise Refused("that pane is gone, or has no agent.")
    return printable("\n".join(row.rstrip() for row in strip_escapes(text).split("\n")).strip("\n"))
