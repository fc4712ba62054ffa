"""The text of `queue report`: a pull request's description, with what needs a person first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from msgspec import Struct

from policy.queue.safe_markdown import block, code, words
from policy.queue.tasks import TaskState, tally
from policy.wording import and_more, counted

MAX_CHARS = 60_000
"""GitHub refuses a description of over 65,536."""
_NAMED = 12
_REASON_LINES = 20
_REPORT_LINES = (14, 4, 0)
"""Fewer, until the whole fits."""


class ChangedTests(Struct, frozen=True):
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    skipped: Sequence[str] = ()
    changed: Sequence[str] = ()
    """Files in which a line was edited or taken out."""


class ReportedTask(Struct, frozen=True, kw_only=True):
    """Secrets and paths are gone from each text already."""

    name: str
    title: str
    state: TaskState
    needs_person: bool = False
    reason: str = ""
    commits: Sequence[str] = ()
    kept: str | None = None
    issue: int | None = None
    agent: str | None = None
    files: Sequence[tuple[str, int, int]] = ()
    """Each with the lines that were added and removed."""
    tests: ChangedTests = ChangedTests()
    passed: Sequence[str] = ()
    excused: Sequence[str] = ()
    without: Sequence[str] = ()
    by_hand: bool = False
    report: str = ""


def markdown(branch: str | None, tasks: Sequence[ReportedTask], paused: bool, other_commits: Sequence[str]) -> str:
    for report_lines in _REPORT_LINES:
        parts = [*_needs(tasks, paused), *_care(tasks, other_commits), *_summary(branch, tasks)]
        parts += ("\n\n".join(_task(task, report_lines)) for task in tasks)
        if len(text := "\n\n".join(parts)) <= MAX_CHARS:
            return text
    size = 0
    fitting = [part for part in parts if (size := size + len(part) + 2) <= MAX_CHARS]
    return "\n\n".join(
        [*fitting, "The rest does not fit in a pull request. `panewatch queue list --all` has each task."]
    )


def _needs(tasks: Sequence[ReportedTask], paused: bool) -> Iterator[str]:
    needy = [task for task in tasks if task.state == "failed" or task.needs_person]
    if needy or paused:
        yield "## Needs a person"
    if paused:
        yield "The queue is paused, so no task starts."
    for task in needy:
        kept = f" Its work is kept on {code(task.kept)}." if task.kept else ""
        how = "failed" if task.state == "failed" else "waits for a person"
        heading = f"Task {code(task.name)} {how}: {words(task.title).rstrip('.')}.{kept}"
        yield f"{heading}\n\n{block(task.reason, _REASON_LINES)}"


def _care(tasks: Sequence[ReportedTask], other_commits: Sequence[str]) -> Iterator[str]:
    doubts = [f"- Task {code(task.name)}: {doubt}." for task in tasks if (doubt := "; ".join(_doubts(task)))]
    if other_commits:
        others = f"{counted(len(other_commits), 'commit')} from a removed task or from someone else"
        doubts.append(f"- The branch has {others}, which may be unchecked: {_some(other_commits)}.")
    if doubts:
        yield "## Review with care\n\n" + "\n".join(doubts)


def _doubts(task: ReportedTask) -> Iterator[str]:
    if task.state != "done":
        return
    if task.excused:
        yield f"a person excused {_some(task.excused)}"
    if task.by_hand:
        yield "its job was completed without the gate"
    for how, names in (("removed", task.tests.removed), ("now skipped", task.tests.skipped)):
        if names:
            yield f"tests {how}: {_some(names)}"


def _summary(branch: str | None, tasks: Sequence[ReportedTask]) -> Iterator[str]:
    states, landed = Counter(task.state for task in tasks), [task for task in tasks if task.commits]
    counts = tally({state: states[state] for state in get_args(TaskState)})
    commits, files = sum(len(task.commits) for task in landed), [file for task in landed for file in task.files]
    size = f": {_size(files)}" if files else ""
    on = f" {code(branch)} has {counted(commits, 'commit')} from them{size}." if branch else ""
    yield f"## Tasks\n\n{counts.capitalize()}.{on}"


def _task(task: ReportedTask, report_lines: int) -> Iterator[str]:
    yield f"### {'✓' if task.state == 'done' else '✗' if task.state == 'failed' else '○'} {words(task.title)}"
    tests, label = task.tests, "Files" if task.commits or task.state == "done" else "Files, not landed"
    facts = {
        "Outcome": _outcome(task),
        label: task.files and f"{_some([path for path, _, _ in task.files])} ({_size(task.files)})",
        "Tests added": _some(tests.added),
        "Tests removed": _some(tests.removed),
        "Tests now skipped": _some(tests.skipped),
        "Tests changed in": _some(tests.changed),
        "Checks passed": _some(task.passed),
        "Excused by a person": _some(task.excused),
        "Run without": _some(task.without),
    }
    yield "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items() if fact)
    if task.report.strip() and report_lines:
        yield f"The report of {code(task.agent or 'its agent')}:\n\n{block(task.report, report_lines)}"


def _outcome(task: ReportedTask) -> str:
    commits = ", ".join(commit[:12] for commit in task.commits)
    if task.state == "done":
        closes = f" Closes #{task.issue}." if task.issue and commits else ""
        return f"done, in {commits}.{closes}" if commits else "done, with no commit."
    why = " (see above)" if task.state == "failed" or task.needs_person else f": {words(task.reason)}"
    return f"{task.state}{why}.{f' Its earlier work is in {commits}.' if commits else ''}"


def _size(files: Sequence[tuple[str, int, int]]) -> str:
    added, removed = sum(file[1] for file in files), sum(file[2] for file in files)
    return f"{counted(len({path for path, _, _ in files}), 'file')}, +{added} -{removed}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(code, names[:_NAMED])) + and_more(len(names), _NAMED)
