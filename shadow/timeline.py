"""One job's lines as a story: what changed at each."""

from collections.abc import Iterable

from msgspec import Struct

from policy.jobs.record import in_plain_words
from policy.jobs.verdicts import ConditionName, ConditionResult
from shadow.attempts import Attempt
from shadow.lines import Judged, Labelled, Line, Outcome


class Step(Struct, frozen=True):
    line: Line
    headline: str
    changes: dict[ConditionName, ConditionResult]
    """The conditions whose reason is new. On an attempt's first line, those that hold it."""


def timeline(lines: Iterable[Line]) -> list[Step]:
    steps, latest = [], dict[int, Judged]()
    for line in lines:
        if isinstance(line, Labelled):
            steps.append(Step(line, headline(line), {}))
            continue
        before, latest[line.attempt_id] = latest.get(line.attempt_id), line
        known = {(name, finding.reason) for name, finding in before.conditions.items()} if before else set()
        changes = {
            name: finding
            for name, finding in line.conditions.items()
            if (name, finding.reason) not in known and (before or finding.result != "pass")
        }
        steps.append(Step(line, headline(line), changes))
    return steps


def headline(line: Line, with_reasons: bool = True) -> str:
    if isinstance(line, Labelled):
        return f"labelled {line.label} by {line.user}{f': {line.note}' if line.note else ''}"
    by = f" by {in_plain_words(line.ended_by)}" if line.ended_by else ""
    if isinstance(line, Outcome):
        ended = f"ended as {line.status}{by}" if by else "ended"
        return f"{ended}, on {line.verdict}{', review cut short' if line.cut_short and not line.approved else ''}"
    holds = ", ".join(dict.fromkeys(found.reason for found in line.conditions.values() if found.result != "pass"))
    return (
        f"{line.verdict}{f': {holds}' if holds and with_reasons else ''}{f' (after {line.status}{by})' if by else ''}"
    )


_MEANINGS = {
    "false_approval": "false approval: the gate approved, and {truth}",
    "missed": "missed: the gate never approved, and {truth}",
    "agreed": "agreed: the gate {did}, and {truth}",
    "open": "not rated: the gate {did}, and the attempt is still open",
    "cut_short": "not rated: {truth}, but the gate's review of it was not finished",
    "revised": "not rated: the gate approved, and {truth}, but of a later report",
    "no_word": "not rated: the gate {did}, and neither the agent nor a label says if it was done",
}


def conclusion(attempt: Attempt) -> str:
    """How `shadow stats` counts the attempt, and why."""
    said = attempt.ending and attempt.ending.status
    truth = f"it is labelled {attempt.label}" if attempt.label else f"the agent said {said}"
    return _MEANINGS[attempt.grade].format(did="approved" if attempt.approval else "held", truth=truth)
