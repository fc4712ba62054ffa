"""Reading more about the selected row: its screen, timeline, report and diff. Slow, like the loaders."""

from dataclasses import replace

from msgspec import Struct

from policy.jobs.verdicts import Verdict
from shadow.lines import JobLines, Judged, Line
from shadow.timeline import Step, timeline
from watcher.console.rows import Row
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.jobs.explain import explain
from watcher.operations.queue.story import TaskStory, task_story
from watcher.operations.review import history
from watcher.operations.review.attempt_reports import Excerpt, read_excerpt, read_unsealed
from watcher.operations.review.attempt_work import AttemptWork, find_work


class Details(Struct, frozen=True):
    key: str
    subject: object = None
    """Of the row that they were read for."""
    screen: str | None = None
    verdict: Verdict | None = None
    """Where the row has none of its own."""
    steps: list[Step] = []
    report: Excerpt | None = None
    work: AttemptWork | None = None
    trouble: str | None = None
    pending: str | None = None
    """What the watcher will do about a hold, and when."""
    story: TaskStory | None = None


class Inspector:
    def __init__(self, context: Context) -> None:
        self._context = replace(context, tell=lambda _: None)
        self._job_id: str | None = None
        self._log: JobLines | None = None
        self._lines: list[Line] = []
        self._outcome: tuple[object, Excerpt, AttemptWork] | None = None

    def read(self, row: Row) -> Details:
        try:
            return Details(row.key, row.subject) if row.remote else self._read(row)
        except (PanewatchError, OSError) as error:
            return Details(row.key, row.subject, trouble=str(error))

    def _read(self, row: Row) -> Details:
        if row.task:
            return Details(row.key, row.subject, story=task_story(self._context, row.task.task_id))
        context, lines = self._context, self._lines_of(row)
        judged = [line for line in lines if isinstance(line, Judged)]
        verdict = report = work = screen = None
        advised = row.advice.name if row.advice else None
        if row.reviewed and judged:
            # The first approval is the one that would have completed the job.
            decisive = next((line for line in judged if line.approved), judged[-1])
            verdict, (report, work) = Verdict(decisive.conditions), self._outcome_of(row, decisive)
        elif row.job_id and advised == "seal":
            report = read_unsealed(context.engine.store.read(row.job_id).binding.work_dir)
        elif judged and ((row.verdict and row.verdict.approved) or advised in ("complete", "accept_without")):
            report, work = self._outcome_of(row, judged[-1])
        elif row.job_id and not row.verdict and not row.reviewed:
            verdict = Verdict(explain(context, context.engine.store.read(row.job_id)).conditions)
        if row.pane:
            screen = context.observer(row.address).backend.capture([row.pane]).get(row.pane)
        return Details(row.key, row.subject, screen, verdict, timeline(lines), report, work, pending=self._pending(row))

    def _pending(self, row: Row) -> str | None:
        if not (row.job_id and row.may_be_mended):
            return None
        explained = explain(self._context, self._context.engine.store.read(row.job_id))
        return explained.advice if explained.remedy and not explained.needs_person else None

    def _outcome_of(self, row: Row, line: Judged) -> tuple[Excerpt, AttemptWork]:
        """Read once for each line and state of the work, since that hashes all of the report."""
        if self._outcome is None or self._outcome[0] != (line, row.shown):
            work = find_work(self._context, line.job_id, line.attempt_id, line)
            self._outcome = (line, row.shown), read_excerpt(self._context, line), work
        return self._outcome[1:]

    def _lines_of(self, row: Row) -> list[Line]:
        if row.job_id != self._job_id:
            self.close()
            self._job_id, self._lines = row.job_id, []
            self._log = JobLines(self._context.root.shadow, row.job_id) if row.job_id else None
        with history.reading_log(self._context):
            self._lines += self._log.read() if self._log else []
        return [line for line in self._lines if (line.job_id, line.attempt_id) == (row.job_id, row.attempt_id)]

    def close(self) -> None:
        if self._log:
            self._log.close()
