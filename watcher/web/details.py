"""What a job or a pane opens to."""

from msgspec import Struct

from policy.jobs.record import Status
from watcher.context import Context
from watcher.errors import Refused
from watcher.operations import advice
from watcher.operations.jobs import records
from watcher.operations.jobs.changed_tests import PrintedTestChange
from watcher.operations.jobs.explain import explain
from watcher.operations.jobs.work import check_in_words, in_words
from watcher.operations.review.attempt_reports import Excerpt, present_excerpt
from watcher.operations.review.attempt_work import read_work
from watcher.text import printable, strip_escapes
from watcher.web.actions import ShownJob
from watcher.web.cards import Advice, CardList


class Line(Struct, frozen=True):
    name: str
    result: str
    sentence: str


class JobDetails(Struct, frozen=True):
    shown: ShownJob
    summary: str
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
    tests_changed: PrintedTestChange | None


def job_details(context: Context, prefix: str) -> JobDetails:
    job = records.find_job(context, prefix)
    shown, told = advice.shown_of(context, job), explain(context, job)
    report, work = present_excerpt(context, job, shown.seal is not None), read_work(context, job, job.attempt_id)
    return JobDetails(
        shown=ShownJob.of(shown),
        summary=printable(job.summary),
        agent=job.binding.agent,
        status=told.status,
        active=job.active,
        approved=told.verdict == "candidate_approved",
        advice=Advice.of(told.advice, told.next, told.action, told.last_words),
        needs_person=told.needs_person is not None,
        checklist=[Line(name, found.result, printable(found.sentence)) for name, found in told.conditions.items()],
        checks=[Line(printable(one.require), one.result, printable(check_in_words(one))) for one in work.checks],
        changed=in_words(work.work) if work.work else None,
        report=Excerpt(printable(report.text.replace("\r\n", "\n")), report.caveat),
        diff=Excerpt(printable(work.diff), work.caveat),
        tests_changed=told.tests_changed,
    )


def screen(context: Context, card_list: CardList, pane: str) -> str:
    """Only of a pane on the list: a plain shell is none of the page's business."""
    listed = any(card.pane == pane for card in card_list.cards)
    text = context.connect(context.address).capture([pane]).get(pane) if listed else None
    if text is None:
        raise Refused("that pane is gone, or has no agent.")
    return printable("\n".join(row.rstrip() for row in strip_escapes(text).split("\n")).strip("\n"))
