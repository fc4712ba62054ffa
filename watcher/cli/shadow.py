"""`shadow`: the log, labels, statistics and replay."""

from typing import Any, get_args

import click
import msgspec

from shadow.journal import timestamp
from shadow.lines import Judged, Label, Line
from shadow.timeline import conclusion, headline
from watcher.cli.options import Duration, follow_option, job_argument, job_filter, json_option, pass_context
from watcher.cli.output import about_job, print_journal, print_json, print_text
from watcher.cli.shadow_text import print_history, print_replay, print_stats
from watcher.context import Context
from watcher.operations.review import history
from watcher.operations.review.attempt_work import find_work
from watcher.text import one_line


@click.group()
def shadow() -> None:
    """Review the gate's answers, before you let it complete jobs.

    \b
    Example:
      panewatch shadow stats
    """


@shadow.command()
@job_filter
@click.option("--agent", metavar="NAME", help="Show only this agent's jobs.")
@click.option("--verdict", type=click.Choice(["candidate_approved", "hold"]), help="Show only this answer.")
@click.option("--reason", metavar="CODE", help="Show only lines with this reason, such as hash_mismatch.")
@click.option("--since", type=Duration(), help="Look only this far back, such as 4h.")
@follow_option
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
    """Print each change in the gate's answer about a job.

    With --json, each line also has all that the gate saw.

    \b
    Example:
      panewatch shadow log --verdict hold --since 4h --follow
    """
    earliest, of_job = "" if since is None else timestamp(context.clock.now().wall - since), about_job(context, job_id)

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
    """Show a job's timeline: what the gate saw, and the diff.

    \b
    Example:
      panewatch shadow show 3fa9
    """
    past = history.history(context, job_id)
    works = {a.attempt_id: find_work(context, past.job_id, a.attempt_id) for a in past.attempts}
    if as_json:
        grades = [{"attempt_id": a.attempt_id, "label": a.label, "grade": a.grade} for a in past.attempts]
        receipts = [{"attempt_id": number, "work": done.work, "checks": done.checks} for number, done in works.items()]
        print_json({"job_id": past.job_id, "attempts": grades, "receipts": receipts, "lines": past.whole})
    elif not past.attempts:
        context.tell(f"the gate has not judged job {past.job_id}. Only a running `panewatch watch` does.")
    else:
        print_history(past, works)


@shadow.command()
@job_argument
@click.argument("word", metavar="done|not-done", type=click.Choice(get_args(Label), case_sensitive=False))
@click.option("--attempt", "attempt_id", type=int, metavar="N", help="Label this attempt. Default: the latest.")
@click.option("--note", metavar="TEXT", help="Say why. The note is kept with the label.")
@json_option
@pass_context
def label(context: Context, job_id: str, word: Label, attempt_id: int | None, note: str | None, as_json: bool) -> None:
    """Say whether an attempt's work was really done.

    Your latest label counts in place of what the agent said. It changes only the statistics, never the job.

    \b
    Example:
      panewatch shadow label 3fa9 not-done --note 'the tests still fail'
    """
    line, attempt = history.label(context, job_id, word, attempt_id, note)
    if as_json:
        print_json({**msgspec.to_builtins(line), "grade": attempt and attempt.grade})
    else:
        counted = f"counted as {conclusion(attempt)}" if attempt else "not counted until the gate has judged it"
        print_text(f"{line.job_id}/{line.attempt_id}  {counted}")
        if (done := find_work(context, line.job_id, line.attempt_id)).work:
            facts = ". ".join(map(one_line, done.summary))
            context.tell(f"{facts}. `panewatch diff {line.job_id} --attempt {line.attempt_id}` shows the change.")


@shadow.command()
@click.option("--since", type=Duration(), help="Count only the attempts that began within this time, such as 14d.")
@json_option
@pass_context
def stats(context: Context, since: float | None, as_json: bool) -> None:
    """Say how often the gate was right, and whether to use --commit.

    \b
    Example:
      panewatch shadow stats --since 14d
    """
    summary = history.summarise(context, since)
    _mention_damage(context, summary.damaged_lines)
    if as_json:
        print_json(summary)
    elif not summary.attempts:
        print_text("The gate has judged no attempt. Dispatch jobs while `panewatch watch` runs.")
    else:
        print_stats(summary)


@shadow.command()
@click.option("--quiet-seconds", type=Duration(), metavar="S", help="Judge with this quiet window instead.")
@json_option
@pass_context
def replay(context: Context, quiet_seconds: float | None, as_json: bool) -> None:
    """Judge the logged jobs again, with the gate as it is now.

    It lists the answers that would change, and exits 1 if there are any. It also lists the cases in which the log holds
    too little to tell.

    \b
    Example:
      panewatch shadow replay --quiet-seconds 5
    """
    result, damaged_lines = history.replay_log(context, quiet_seconds)
    _mention_damage(context, damaged_lines)
    if as_json:
        print_json({**msgspec.to_builtins(result), "damaged_lines": damaged_lines})
    else:
        print_replay(result)
    if result.changed:
        raise SystemExit(1)


def _mention_damage(context: Context, lines: int) -> None:
    if lines:
        context.tell(f"damaged lines in {context.root.shadow.folder} were passed over: {lines}.")
