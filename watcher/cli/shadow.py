"""`shadow`: the log, labels, statistics and replay."""

import time
from typing import Any, get_args

import click
import msgspec

from shadow.lines import Judged, Label, Line
from shadow.stats import Spread, Stats, Tally, percent
from shadow.timeline import Step, conclusion, headline, timeline
from watcher.cli.completion import complete_job
from watcher.cli.options import Duration, job_argument, json_option, pass_context
from watcher.cli.output import MARKS, about_job, print_journal, print_json, print_table, print_text
from watcher.clock import timestamp
from watcher.operations import review
from watcher.operations.context import Context
from watcher.text import brief_duration, one_line

_SENTENCE_CHARS = 2000
_NAMED_AT_MOST = 10
_WHY_UNGRADED = {
    "open": "still open",
    "cut_short": "ended before the gate's review did",
    "revised": "revised after the approval",
    "no_word": "ended with no word from the worker",
}


@click.group()
def shadow() -> None:
    """Review what the gate has decided, before you let it commit.

    \b
    Example:
      panewatch shadow stats
    """


@shadow.command()
@click.option("--job", "job_id", metavar="JOB", shell_complete=complete_job, help="Only this job's.")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@click.option("--verdict", type=click.Choice(["candidate_approved", "hold"]), help="Only this verdict.")
@click.option("--reason", metavar="CODE", help="Only lines with this reason, such as hash_mismatch.")
@click.option("--since", type=Duration(), help="Only lines of this last stretch, such as 4h.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines.")
@json_option
@pass_context
def log(
    context: Context,
    job_id: str | None,
    agent: str | None,
    verdict: str | None,
    reason: str | None,
    since: float | None,
    follow: bool,
    as_json: bool,
) -> None:
    """Print each change of a verdict. The JSON has the whole evidence.

    \b
    Example:
      panewatch shadow log --verdict hold --since 4h --follow
    """
    earliest, of_job = "" if since is None else timestamp(context.clock.now().wall - since), about_job(job_id)

    def keep(fields: dict[str, Any]) -> bool:
        matches = of_job(fields) and agent in (None, fields.get("agent")) and verdict in (None, fields.get("verdict"))
        line = _typed(fields) if matches else None
        reasons = [found.reason for found in line.conditions.values()] if isinstance(line, Judged) else []
        return line is not None and line.timestamp >= earliest and reason in (None, *reasons)

    def summarise(fields: dict[str, Any]) -> str:
        line = _typed(fields)
        assert line is not None
        return f"{line.job_id}/{line.attempt_id}  {headline(line)}"

    print_journal(context.root.shadow, keep, summarise, as_json, follow)


def _typed(fields: dict[str, Any]) -> Line | None:
    try:
        line: Line = msgspec.convert(fields, Line)
    except msgspec.ValidationError:
        return None
    return line


@shadow.command()
@job_argument
@json_option
@pass_context
def show(context: Context, job_id: str, as_json: bool) -> None:
    """Show a job's timeline: each change, with its evidence.

    \b
    Example:
      panewatch shadow show 3fa9
    """
    past = review.history(context, job_id)
    if as_json:
        grades = [{"attempt_id": a.attempt_id, "label": a.label, "grade": a.grade} for a in past.attempts]
        print_json({"job_id": past.job_id, "attempts": grades, "lines": past.whole})
    elif not past.attempts:
        context.say(f"the gate has not judged job {past.job_id}. Only a running `panewatch watch` does.")
    else:
        steps = timeline(past.lines)
        for attempt in past.attempts:
            began = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(attempt.dispatched_at))
            print_text(f"Job {past.job_id}, attempt {attempt.attempt_id}: {attempt.agent}, dispatched {began}")
            for step in steps:
                if step.line.attempt_id == attempt.attempt_id:
                    _print_step(step, attempt.dispatched_at)
            print_text(f"Counted as {conclusion(attempt)}.")


def _print_step(step: Step, began: float) -> None:
    minutes, seconds = divmod(max(step.line.at - began, 0), 60)
    title = headline(step.line, with_reasons=False)
    if isinstance(step.line, Judged):
        title += f"  [pane {step.line.state}, report {step.line.report}]"
    print_text(f"{f'+{minutes:.0f}:{seconds:04.1f}':>9}  {one_line(title, _SENTENCE_CHARS)}")
    for name, finding in step.changes.items():
        print_text(f"{'':11}{MARKS[finding.result]} {name:17}{one_line(finding.sentence, _SENTENCE_CHARS)}")


@shadow.command()
@job_argument
@click.argument("word", metavar="done|not-done", type=click.Choice(get_args(Label), case_sensitive=False))
@click.option("--attempt", "attempt_id", type=int, metavar="N", help="Default: the latest.")
@click.option("--note", metavar="TEXT", help="Why; it is kept with the label.")
@json_option
@pass_context
def label(context: Context, job_id: str, word: Label, attempt_id: int | None, note: str | None, as_json: bool) -> None:
    """Say whether an attempt's work was really done.

    The latest label wins, and beats the worker's own word. It changes the statistics, never the job.

    \b
    Example:
      panewatch shadow label 3fa9 not-done --note 'the tests still fail'
    """
    line, attempt = review.label(context, job_id, word, attempt_id, note)
    if as_json:
        print_json({**msgspec.to_builtins(line), "grade": attempt and attempt.grade})
    else:
        counted = f"counted as {conclusion(attempt)}" if attempt else "not counted until the gate has judged it"
        print_text(f"{line.job_id}/{line.attempt_id}  {counted}")


@shadow.command()
@click.option("--since", type=Duration(), help="Only attempts dispatched in this last stretch, such as 14d.")
@json_option
@pass_context
def stats(context: Context, since: float | None, as_json: bool) -> None:
    """Say how often the gate was right, and whether to use --commit.

    \b
    Example:
      panewatch shadow stats --since 14d
    """
    summary = review.summarise(context, since)
    _mention_damage(context, summary.damaged_lines)
    if as_json:
        print_json(summary)
    elif not summary.attempts:
        print_text("The gate has judged no attempt. Dispatch jobs while `panewatch watch` runs.")
    else:
        headings = "AGENT", "ATTEMPTS", "APPROVED", "AGREED", "FALSE", "MISSED", "NO TRUTH", "FALSE RATE"
        print_table(headings, [_cells(*named) for named in (*summary.agents.items(), ("all", summary))])
        print_text("")
        print_table(("", ""), _findings(summary))
        print_text(f"\n{summary.recommendation.sentence}")


def _cells(agent: str, tally: Tally) -> tuple[object, ...]:
    bound = f"≤ {percent(tally.false_approval_upper_bound)}" if tally.checked_approvals else "unknown"
    counts = tally.attempts, tally.approved, tally.agreed, tally.false_approvals, tally.missed, tally.no_ground_truth
    return agent, *counts, bound


def _findings(summary: Stats) -> list[tuple[str, str]]:
    idle, unchecked = summary.idle_means_done, summary.approved - summary.checked_approvals
    ungraded = [f"{count} {_WHY_UNGRADED[why]}" for why, count in summary.no_ground_truth_because.items() if count]
    held = [f"{h.condition}: {h.attempts} (mostly {next(iter(h.reasons))})" for h in summary.held_by]
    found = {
        "False approvals": ", ".join(summary.false_approval_attempts[:_NAMED_AT_MOST]),
        "No ground truth": ", ".join(ungraded),
        "Unchecked approvals": f"{unchecked}: label them in `panewatch console`, key r" if unchecked else "",
        "Attempts held by": "\n".join(held),
        "Seal to approval": _spread(summary.seal_to_approval),
        "Dispatch to approval": _spread(summary.dispatch_to_approval),
        '"Idle means done"': f"wrong in {idle.wrong} of {idle.attempts} attempts" if idle.attempts else "",
    }
    return [(name, text) for name, text in found.items() if text]


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return ""
    median, p95 = (f"{s:.1f}s" if s < 120 else brief_duration(s) for s in (spread.median_seconds, spread.p95_seconds))
    return f"median {median}, 95% within {p95}"


@shadow.command()
@click.option("--quiet-seconds", type=Duration(), metavar="S", help="Judge with this quiet window instead.")
@json_option
@pass_context
def replay(context: Context, quiet_seconds: float | None, as_json: bool) -> None:
    """Run today's gate over the logged evidence.

    It lists the verdicts that change, and exits 1 if any does. It also lists what the log cannot answer.

    \b
    Example:
      panewatch shadow replay --quiet-seconds 5
    """
    result, damaged_lines = review.replay_log(context, quiet_seconds)
    _mention_damage(context, damaged_lines)
    if as_json:
        print_json({**msgspec.to_builtins(result), "damaged_lines": damaged_lines})
    else:
        for found in sorted((*result.changed, *result.unanswered), key=lambda found: found.timestamp):
            change = f"{found.logged} -> {found.replayed}" if found.replayed else "cannot answer"
            print_text(f"{found.timestamp[:19]}Z  {found.job_id}/{found.attempt_id}  {change}")
            print_text(f"  {one_line(found.sentence, _SENTENCE_CHARS)}")
        unanswered = f" The log cannot answer for {len(result.unanswered)}." if result.unanswered else ""
        counted = f"Of {result.verdicts} logged verdicts, {len(result.changed) or 'none'} would change.{unanswered}"
        print_text(counted if result.verdicts else "The log has no verdict to replay, so it cannot answer.")
    if result.changed:
        raise SystemExit(1)


def _mention_damage(context: Context, lines: int) -> None:
    if lines:
        context.say(f"damaged lines in {context.root.shadow.folder} were passed over: {lines}.")
