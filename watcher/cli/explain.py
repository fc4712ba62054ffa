"""`explain`."""

import click
from msgspec.structs import asdict, replace

from policy.jobs.record import Job
from policy.jobs.reports import REPORT_NAME
from policy.recovery.escalation import in_brief
from watcher.cli.options import json_option, pass_context, target_argument
from watcher.cli.output import STYLES, agents_words, console, print_json, print_text, quoted
from watcher.cli.turns import explain_lost_pane, explain_pane
from watcher.context import Context
from watcher.operations.jobs import explain as explaining
from watcher.operations.jobs import records, whole_texts
from watcher.operations.jobs.work import in_words, lost_in_words
from watcher.operations.opening import mark_opened
from watcher.operations.panes import turns
from watcher.operations.queue.story import TaskStory, story_of_job, task_story
from watcher.text import MARKS, one_line, printable

_SENTENCE_CHARS = 100_000
_ANSWERS = {"candidate_approved": "The gate approves.", "hold": "The gate does not approve."}
_HEADLINE_STYLES = {"done": "bold green", "failed": "bold red"}


@click.command()
@target_argument
@json_option
@pass_context
def explain(context: Context, target: str, as_json: bool) -> None:
    """Say why a job is not done yet, and what to do next.

    It shows which of the gate's six conditions pass. For a job that has ended, it shows the gate's last answer. For a
    task, it first lists all that has happened to the task. For a pane with no job, it shows the agent's state and its
    last turn.

    \b
    Example:
      panewatch explain 3fa9
      panewatch explain %3
    """
    if task := records.named_task(context, target):
        story = task_story(context, task.task_id)
        job = next(iter(context.engine.store.read_many(filter(None, [story.task.job_id]), context.tell)), None)
        _explain(context, records.with_spool(context, job) if job and (job.active or as_json) else None, story, as_json)
    elif not explain_lost_pane(context, target, as_json):
        subject = turns.subject(context, target)
        if isinstance(subject, str):
            explain_pane(context, subject, as_json)
        else:
            _explain(context, subject, story_of_job(context, subject), as_json)
        mark_opened(context, subject if isinstance(subject, str) else subject.job_id)


def _explain(context: Context, job: Job | None, story: TaskStory | None, as_json: bool) -> None:
    explanation = explaining.explain(context, job) if job else None
    if explanation and story and not (job and job.active):
        explanation = replace(explanation, next=story.action.command, action=story.action)
    if as_json:
        print_json((asdict(explanation) if explanation else {"job_id": None}) | {"task": story})
        return
    if story:
        _print_story(story)
    if job and explanation:
        words = explanation.last_words and whole_texts.last_words(context, job)
        _print_checklist(replace(explanation, last_words=words or explanation.last_words), job)
    elif story:
        if story.action.name == "retry_task":
            print_text("To tell its next agent what it needs to know, add a note in quotes to this command.")
        print_text(f"Next: {story.next}")


def _print_story(story: TaskStory) -> None:
    from rich.text import Text

    task, out = story.task, console()
    lines: list[Text | str] = [Text(printable(story.headline), _HEADLINE_STYLES.get(task.state, "bold"))]
    lines.append(quoted(story.prompt.strip()))
    for step in story.steps:
        lines.append(Text.assemble((f"  {MARKS[step.result]} ", STYLES[step.result]), printable(step.title)))
        lines.append(quoted(step.detail or "", "    "))
    if (task.commit or task.kept) and story.action.name != "diff":
        lines.append(f"`panewatch diff {task.task_id}` shows its work.")
    for line in filter(None, lines):
        out.print(line, soft_wrap=True)


def _print_checklist(explanation: explaining.Explanation, job: Job) -> None:
    from rich.table import Table
    from rich.text import Text

    status, verdict = explanation.status, explanation.verdict
    checklist = Table.grid(padding=(0, 1))
    for name, finding in explanation.conditions.items():
        mark = Text(f"  {MARKS[finding.result]}", STYLES[finding.result])
        said = finding.sentence.partition("\n")[0] if finding.reason == "check_failed" else finding.sentence
        sentence = Text(one_line(said, _SENTENCE_CHARS), "dim" if finding.result == "pass" else "")
        checklist.add_row(mark, Text(f"{name:17}", no_wrap=True), sentence)
    out = console()
    heading = f"Job {explanation.job_id}, attempt {explanation.attempt_id}: "
    with out.capture() as capture:
        out.print(Text.assemble(heading, (status, STYLES.get(status, "")), ". ", (_ANSWERS[verdict], STYLES[verdict])))
        out.print(checklist)
        for line in _proof_lines(explanation, job):
            out.print(line, soft_wrap=True)
        if explanation.last_words:
            out.print(agents_words(explanation.last_words), soft_wrap=True)
        out.print(one_line(_without_output(explanation), _SENTENCE_CHARS))
        # Never wrapped, so that it can be copied.
        out.print(Text.assemble("Next: ", (one_line(explanation.next, _SENTENCE_CHARS), "bold")), soft_wrap=True)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def _without_output(explanation: explaining.Explanation) -> str:
    """The advice. A failed check's output stands above it already."""
    effects = explanation.conditions["side_effects"]
    return explanation.advice.replace(in_brief(effects), "") if effects.reason == "check_failed" else explanation.advice


def _proof_lines(explanation: explaining.Explanation, job: Job) -> list[str]:
    effects, lines = explanation.conditions["side_effects"], []
    if effects.reason == "check_failed":
        lines += [f"    │ {printable(line)}" for line in effects.sentence.split("\n")[1:]]
        lines += [f"    All of its output: {printable(check.log)}" for check in explanation.checks if check.log][:1]
    if changed := explanation.tests_changed:
        for title, text in (("What changed in the test files:", changed.diff), ("The report begins:", changed.reason)):
            lines += [title, *(f"    │ {line}" for line in text.rstrip("\n").split("\n"))]
        if changed.reason.endswith("…"):
            lines.append(printable(f"    All of it: {job.binding.work_dir}/{REPORT_NAME}"))
    lines += [line for check in explanation.checks for line in lost_in_words(check)]
    if explanation.work:
        see = f" `panewatch diff {explanation.job_id}` shows it." if explanation.work.files else ""
        lines.append(f"Changed: {in_words(explanation.work)}.{see}")
    return lines
