"""A job's timeline, the statistics and a replay, as people read them."""

import time
from collections.abc import Mapping

from shadow.lines import Judged
from shadow.replay import Replay
from shadow.stats import Spread, Stats, Tally, percent
from shadow.timeline import Step, conclusion, headline, timeline
from watcher.cli.output import print_table, print_text
from watcher.operations.review.attempt_work import AttemptWork
from watcher.operations.review.history import Case
from watcher.text import MARKS, brief_duration, one_line

_SENTENCE_CHARS = 2000
_NAMED_AT_MOST = 10
_WHY_UNGRADED = {
    "open": "still open",
    "cut_short": "ended before the gate's review did",
    "revised": "revised after the approval",
    "no_word": "ended with no word from the agent",
}


def print_history(past: Case, works: Mapping[int, AttemptWork]) -> None:
    steps = timeline(past.lines)
    for attempt in past.attempts:
        began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(attempt.dispatched_at))
        print_text(f"Job {past.job_id}, attempt {attempt.attempt_id}: {attempt.agent}, dispatched {began}")
        for step in steps:
            if step.line.attempt_id == attempt.attempt_id:
                _print_step(step, attempt.dispatched_at)
        _print_work(works[attempt.attempt_id])
        print_text(f"Counted as {conclusion(attempt)}.")


def _print_work(work: AttemptWork) -> None:
    for fact in work.summary:
        print_text(one_line(fact, _SENTENCE_CHARS))
    # Set off, so that no line of the agent's can pass for one of ours.
    for line in work.diff.split("\n") if work.diff else ():
        print_text(f"  {line}".rstrip())
    if work.caveat:
        print_text(work.caveat)


def _print_step(step: Step, began: float) -> None:
    minutes, seconds = divmod(max(step.line.at - began, 0), 60)
    title = headline(step.line, with_reasons=False)
    if isinstance(step.line, Judged):
        title += f"  [pane {step.line.state}, report {step.line.report}]"
    print_text(f"{f'+{minutes:.0f}:{seconds:04.1f}':>9}  {one_line(title, _SENTENCE_CHARS)}")
    for name, finding in step.changes.items():
        print_text(f"{'':11}{MARKS[finding.result]} {name:17}{one_line(finding.sentence, _SENTENCE_CHARS)}")


def print_stats(summary: Stats) -> None:
    headings = "AGENT", "ATTEMPTS", "APPROVED", "AGREED", "FALSE", "MISSED", "NO TRUTH", "FALSE RATE"
    print_table(headings, [_cells(*named) for named in (*summary.agents.items(), ("all", summary))])
    print_text("")
    print_table(("", ""), _summary_rows(summary))
    print_text(f"\n{summary.recommendation.sentence}")


def _cells(agent: str, tally: Tally) -> tuple[object, ...]:
    bound = f"≤ {percent(tally.false_approval_upper_bound)}" if tally.checked_approvals else "unknown"
    counts = tally.attempts, tally.approved, tally.agreed, tally.false_approvals, tally.missed, tally.no_ground_truth
    return agent, *counts, bound


def _summary_rows(summary: Stats) -> list[tuple[str, str]]:
    unchecked = summary.approved - summary.checked_approvals
    ungraded = [f"{count} {_WHY_UNGRADED[why]}" for why, count in summary.no_ground_truth_because.items() if count]
    held = [f"{h.condition}: {h.attempts} (mostly {next(iter(h.reasons))})" for h in summary.held_by]
    found = {
        "False approvals": ", ".join(summary.false_approval_attempts[:_NAMED_AT_MOST]),
        "Not rated": ", ".join(ungraded),
        "Unchecked approvals": f"{unchecked}: label them in `panewatch console`, key r" if unchecked else "",
        "Attempts held by": "\n".join(held),
        "Seal to approval": _spread(summary.seal_to_approval),
        "Dispatch to approval": _spread(summary.dispatch_to_approval),
        '"Idle means done"': _idle_rule(summary),
    }
    return [(name, text) for name, text in found.items() if text]


def _idle_rule(summary: Stats) -> str:
    idle, covered = summary.idle_means_done, summary.seen_idle
    if covered > idle.attempts:
        undecided = covered - idle.attempts
        wrong = f"wrong in at least {idle.wrong}" if idle.wrong else "not shown wrong in any"
        return f"{wrong} of {covered} attempts; the log cannot tell for {undecided}"
    return f"wrong in {idle.wrong} of {covered} attempts" if covered else ""


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return ""
    median, p95 = (f"{s:.1f}s" if s < 120 else brief_duration(s) for s in (spread.median_seconds, spread.p95_seconds))
    return f"median {median}, 95% within {p95}"


def print_replay(result: Replay) -> None:
    for found in sorted((*result.changed, *result.unanswered), key=lambda found: found.timestamp):
        change = f"{found.logged} -> {found.replayed}" if found.replayed else "cannot answer"
        print_text(f"{found.timestamp[:19]}Z  {found.job_id}/{found.attempt_id}  {change}")
        print_text(f"  {one_line(found.sentence, _SENTENCE_CHARS)}")
    unanswered = f" The log cannot answer for {len(result.unanswered)}." if result.unanswered else ""
    counted = f"Of {result.verdicts} logged answers, {len(result.changed) or 'none'} would change.{unanswered}"
    print_text(counted if result.verdicts else "The gate has logged nothing to replay, so the log cannot answer.")
