"""Shadow review: the log, joined with what the registry knows of how each attempt ended."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct

from policy.jobs.record import ACTIVE, FORMAT, TERMINAL, Job, Source, Status
from shadow import labels, replay, stats
from shadow.attempts import Attempt, AttemptIndex, Ending, Key
from shadow.journal import Tail, timestamp
from shadow.lines import JobLines, Judged, Label, Labelled, Line, NewerFormat, Reader
from watcher.context import Context
from watcher.errors import BadInput, StorageError
from watcher.files import storage
from watcher.operations import authority
from watcher.operations.jobs import records
from watcher.registry.audit import user_name
from watcher.registry.store import NoSuchJob, UnreadableRecord
from watcher.text import one_line

_MAX_NOTE_CHARS = 2000


class _Transition(Struct):
    job_id: str
    attempt_id: int
    source: Source
    before: Status
    after: Status


class Case(Struct, frozen=True):
    job_id: str
    lines: list[Line]
    whole: list[dict[str, Any]]
    """The same lines with all their evidence."""
    attempts: list[Attempt]


@contextmanager
def reading_log(context: Context) -> Iterator[None]:
    try:
        with storage("read", context.root.shadow.folder):
            yield
    except NewerFormat as error:
        raise StorageError(f"in the log in {context.root.shadow.folder}, {error}") from error


class ReviewHistory:
    """Every logged attempt. A later `refresh` reads only what is new."""

    def __init__(self, context: Context) -> None:
        self._context, self._ledger, self.reader = context, AttemptIndex(), Reader()
        self._log, self._audit = Tail(context.root.shadow), Tail(context.root.audit)
        self._endings: dict[Key, Ending] = {}

    def refresh(self) -> list[Attempt]:
        with reading_log(self._context):
            for line, _ in self.reader.read(self._log.read()):
                self._ledger.take(line)
        return self.settle(self._ledger)

    def settle(self, index: AttemptIndex) -> list[Attempt]:
        """The watcher may have died, or the job moved on to its next attempt, before the log heard of an end."""
        with storage("read", self._context.root.audit.folder):
            self._read_audit()
        for key, attempt in index.attempts.items():
            if not attempt.closed and (job := _record(self._context, attempt.job_id)):
                if job.attempt_id != attempt.attempt_id:
                    attempt.closed = attempt.cut_short = True
                elif not job.active:
                    attempt.end(Ending(job.status, job.ended_by, job.report_sha256))
            if ending := self._endings.pop(key, None):
                attempt.end(ending)
        return list(index.attempts.values())

    def _read_audit(self) -> None:
        decode = msgspec.json.Decoder(_Transition).decode
        for raw in self._audit.read():
            with suppress(ValueError, RecursionError):
                moved = decode(raw)
                if moved.before in ACTIVE and moved.after in TERMINAL:
                    self._endings[moved.job_id, moved.attempt_id] = Ending(moved.after, moved.source)

    def close(self) -> None:
        self._log.close()
        self._audit.close()


def summarise(context: Context, since_seconds: float | None = None) -> stats.Stats:
    with closing(ReviewHistory(context)) as review_history:
        attempts = review_history.refresh()
    if since_seconds is not None:
        earliest = context.clock.now().wall - since_seconds
        attempts = [attempt for attempt in attempts if attempt.dispatched_at >= earliest]
    return stats.summarise(attempts, review_history.reader.damaged)


def replay_log(context: Context, quiet_seconds: float | None) -> tuple[replay.Replay, int]:
    """Also gives the number of damaged lines."""
    reader = Reader()
    with reading_log(context):
        return replay.replay(reader.read(context.root.shadow.lines()), quiet_seconds), reader.damaged


def history(context: Context, prefix: str) -> Case:
    """The log outlives the records that `prune` removes, so a job may be known to either."""
    prefix = records.find_job(context, prefix).job_id if records.named_task(context, prefix) else prefix.strip().lower()
    with reading_log(context), JobLines(context.root.shadow, prefix) as job_lines:
        logged = {line.job_id for line, _ in job_lines.read_raw()} if prefix else set()
    store = context.engine.store
    matches = logged | {job_id for job_id in store.ids() if prefix and job_id.startswith(prefix)}
    if not matches:
        raise NoSuchJob(f"no job's id starts with {prefix!r}. `panewatch shadow log` lists the judged ones.")
    if len(matches) > 1 and prefix not in matches:
        some = ", ".join(sorted(matches)[:4])
        raise BadInput(f"{prefix!r} starts {len(matches)} job ids ({some}). Give more digits.")
    job_id, index = min(matches), AttemptIndex()
    with reading_log(context), JobLines(context.root.shadow, job_id) as job_lines:
        found = [(line, raw) for line, raw in job_lines.read_raw() if line.job_id == job_id]
    for line, _ in found:
        index.take(line)
    with closing(ReviewHistory(context)) as review_history:
        attempts = review_history.settle(index)
    return Case(job_id, [line for line, _ in found], [msgspec.json.decode(raw) for _, raw in found], attempts)


def label(
    context: Context, prefix: str, word: Label, attempt_id: int | None = None, note: str | None = None
) -> tuple[Labelled, Attempt | None]:
    """Labels the latest attempt, unless one is named. The attempt is None if the gate has not judged it yet."""
    past = history(context, prefix)
    job = _record(context, past.job_id)
    if job:
        authority.refuse_own_job(context, job, "shadow label")
    known = {line.attempt_id for line in past.lines} | set(range(1, job.attempt_id + 1) if job else ())
    attempt_id = max(known, default=1) if attempt_id is None else attempt_id
    if attempt_id not in known:
        raise BadInput(f"job {past.job_id} has no attempt {attempt_id}. See `panewatch shadow show {past.job_id}`.")
    now = context.clock.now().wall
    line = Labelled(
        format=FORMAT,
        timestamp=timestamp(now),
        job_id=past.job_id,
        attempt_id=attempt_id,
        label=word,
        at=now,
        user=user_name(),
        note=one_line(note, _MAX_NOTE_CHARS) if note else None,
    )
    verdicts = [seen.verdict for seen in past.lines if isinstance(seen, Judged) and seen.attempt_id == attempt_id]
    with storage("write", context.root.shadow.path):
        labels.write_label(context.root.shadow, line, verdicts[-1] if verdicts else None)
    attempt = next((attempt for attempt in past.attempts if attempt.attempt_id == attempt_id), None)
    if attempt:
        attempt.label = word
    return line, attempt


def _record(context: Context, job_id: str) -> Job | None:
    """With its spool applied, since the worker's `error` may be waiting there."""
    with suppress(NoSuchJob, UnreadableRecord):
        job = context.engine.store.read(job_id)
        return records.with_spool(context, job) if job.active else job
    return None
