"""Today's gate, run over yesterday's evidence.

The log has a line for each change, not for each look. So a line stands for the whole time until the attempt's next
line, and another quiet window can change the verdict anywhere in that time. Where the log does not cover that time,
replay says so rather than guess.
"""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from policy.gate import conditions
from policy.gate.evidence import Evidence
from policy.jobs.verdicts import Verdict, VerdictName
from shadow.attempts import Key
from shadow.lines import Judged, Line, Outcome


class Difference(Struct, frozen=True, kw_only=True):
    job_id: str
    attempt_id: int
    timestamp: str
    logged: VerdictName
    replayed: VerdictName | None
    """None when the log cannot answer."""
    sentence: str


class Replay(Struct, frozen=True):
    verdicts: int
    changed: list[Difference]
    unanswered: list[Difference]


class _Whole(Struct):
    evidence: Evidence


class _Span(Struct, frozen=True):
    """A line whose verdict depends on how long it stood."""

    line: Judged
    evidence: Evidence
    verdict: Verdict


def replay(lines: Iterable[tuple[Line, bytes]], quiet_seconds: float | None = None) -> Replay:
    verdicts, found, spans = 0, list[Difference](), dict[Key, _Span]()
    decode = msgspec.json.Decoder(_Whole).decode
    for line, raw in lines:
        if not isinstance(line, Judged):
            continue
        key, is_change = (line.job_id, line.attempt_id), not isinstance(line, Outcome)
        try:
            evidence = decode(raw).evidence
        except msgspec.ValidationError as error:
            evidence = None
            found.append(_difference(line, None, f"Today's gate cannot read this evidence: {error}."))
        if span := spans.pop(key, None):
            found += _over_time(span, line, evidence)
        verdicts += is_change
        if evidence is None or not is_change:
            continue
        shorter = quiet_seconds is not None and quiet_seconds < evidence.timing.quiet_seconds
        if quiet_seconds is not None:
            evidence = replace(evidence, timing=replace(evidence.timing, quiet_seconds=quiet_seconds))
        verdict = conditions.judge(evidence)
        if _waits_for_quiet(verdict) and (shorter or line.approved):
            spans[key] = _Span(line, evidence, verdict)
        else:
            found += _at_once(line, verdict)
    for span in spans.values():
        found += _over_time(span, None, None)
    found.sort(key=lambda difference: difference.timestamp)
    return Replay(verdicts, [d for d in found if d.replayed], [d for d in found if not d.replayed])


def _waits_for_quiet(verdict: Verdict) -> bool:
    return verdict.hold_reasons - {"check_waiting"} == {"report_settling"}


def _at_once(line: Judged, verdict: Verdict) -> Iterator[Difference]:
    if verdict.name != line.verdict:
        held = (finding.sentence for finding in verdict.holds.values())
        yield _difference(line, verdict.name, next(held, "All six conditions pass."))
    elif verdict.hold_reasons == {"check_waiting"} and verdict.holds.keys() != Verdict(line.conditions).holds.keys():
        yield _unchecked(line)


def _over_time(span: _Span, following: Judged | None, after: Evidence | None) -> Iterator[Difference]:
    line, quiet = span.line, span.evidence.timing.quiet_seconds
    stood = _stood_seconds(span.evidence, after)
    # An outcome, or a change of status alone, ends the record of a verdict and not the verdict.
    interrupted = following is not None and following.conditions != line.conditions
    if line.approved:
        late = quiet - (span.evidence.unchanged_seconds or 0)
        if stood is not None and stood >= quiet:
            yield _difference(line, "hold", f"It would have been approved {late:.1f} s later.")
        elif stood is not None and interrupted:
            yield _difference(line, "hold", f"Another hold came first, when the report was {stood:.1f} s old.")
        else:
            yield _difference(line, "hold", f"The report had not yet stayed unchanged for {quiet:g} s.")
            yield _difference(line, None, f"The log does not show whether it was approvable {late:.1f} s later.")
    elif stood is None:
        yield _difference(line, None, f"The log does not show whether the report stayed unchanged for {quiet:g} s.")
    elif stood >= quiet and "check_waiting" in span.verdict.hold_reasons:
        yield _unchecked(line)
    elif stood >= quiet and following and following.approved:
        yield _difference(line, "candidate_approved", f"It would have been approved {stood - quiet:.1f} s sooner.")
    elif stood >= quiet:
        yield _difference(line, "candidate_approved", "It would have been approved, where the gate went on holding.")


def _stood_seconds(before: Evidence, after: Evidence | None) -> float | None:
    """How long the report had been unchanged when the next line was due. None if nobody watched all that time."""
    first, last = before.watch_state, after.watch_state if after else None
    if first is None or last is None or first.began != last.began:
        return None
    # A report that is rewritten and sealed again between two looks changes no reason, and leaves no line.
    if last.report_since not in (first.report_since, last.last):
        return None
    return last.last.since(first.report_since)


def _unchecked(line: Judged) -> Difference:
    return _difference(line, None, "It would depend on checks, which had not been run by then.")


def _difference(line: Judged, replayed: VerdictName | None, sentence: str) -> Difference:
    return Difference(
        job_id=line.job_id,
        attempt_id=line.attempt_id,
        timestamp=line.timestamp,
        logged=line.verdict,
        replayed=replayed,
        sentence=sentence,
    )
