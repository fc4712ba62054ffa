"""A person's word on whether an attempt's work was really done, and the attempts that most need one."""

from collections.abc import Collection, Iterable

from policy.jobs.verdicts import VerdictName
from shadow.attempts import Attempt, Key
from shadow.journal import Journal
from shadow.lines import Labelled


def write_label(journal: Journal, line: Labelled, verdict: VerdictName | None) -> None:
    """On disk when this returns. `verdict` is the gate's last word, if it has spoken. Raises OSError."""
    fields = {name: getattr(line, name) for name in line.__struct_fields__}
    journal.logger(durable=True).info("label", **fields, verdict=verdict)


def wants_label(attempt: Attempt) -> bool:
    """The gate has had its say, and either nobody else has, or the worker disagrees."""
    had_its_say = attempt.approval is not None or attempt.closed
    return had_its_say and attempt.label is None and attempt.grade != "agreed"


def review_queue(attempts: Iterable[Attempt], keep: Collection[Key] = ()) -> list[Attempt]:
    """Approvals first, since only they move the bound, and the newest of each kind first."""
    queue = [attempt for attempt in attempts if wants_label(attempt) or (attempt.job_id, attempt.attempt_id) in keep]
    return sorted(queue, key=lambda attempt: (attempt.approval is None, -attempt.dispatched_at))
