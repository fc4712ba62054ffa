"""Gathering what `queue report` says of each task."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from policy import failure_text
from policy.jobs.record import Job
from policy.old_tests import names
from policy.queue import report
from policy.queue.report import ChangedTests, ReportedTask
from policy.queue.safe_markdown import Privacy
from policy.queue.tasks import Queue, Task
from policy.secrets import secrets_in
from watcher.checks.env_files import secrets_near
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, StorageError
from watcher.git.command import Git, TreeUnreadable, find_top
from watcher.git.snapshot import Tree
from watcher.operations.jobs.work import checks_of
from watcher.operations.queue.branch_summary import other_commits
from watcher.operations.queue.listing import PrintedTask, printed_tasks
from watcher.operations.review import changes
from watcher.operations.review.changes import Change
from watcher.registry import archive
from watcher.registry.tasks import TaskStore
from watcher.text import name_some, one_line

_TEST_FOLDERS = {"test", "tests", "spec", "__tests__"}
_TEST = re.compile(
    r"""^([+-])\s*(?:(?:async )?(?:def|fn) (test\w*)|func (Test\w+)|(?:it|test)\(["'`](.{1,100}?)["'`],)""",
    re.MULTILINE,
)
_REASON_ENDS = 1, 5
"""So many of its first and last lines are shown."""


class Report(Struct, frozen=True):
    branch: str | None
    markdown: str


def queue_report(context: Context, branch: str | None = None) -> Report:
    """By default, of the branch that the latest batch lands on."""
    queue = TaskStore(context.root).read()
    tasks = _chosen(context, queue, branch)
    privacy, name = _privacy(context, tasks), tasks[0].branch.name if tasks[0].branch else None
    listed = zip(tasks, printed_tasks(context, queue, tasks), strict=True)
    reported = [_reported(context, task, printed, privacy) for task, printed in listed]
    paused = queue.paused and any(task.state == "waiting" for task in tasks)
    others = sorted(commit[:12] for commit in other_commits(tasks))
    return Report(name, report.markdown(name, reported, paused, others))


def _chosen(context: Context, queue: Queue, name: str | None) -> list[Task]:
    """Where several branches would do, the latest of the repository that this command runs in."""
    known = [task.branch for task in queue.tasks if task.branch]
    latest = [task.branch for task in queue.latest if task.branch]
    fitting = latest if name is None else [branch for branch in known if branch.name == name]
    if name is not None and not fitting:
        have = f"These have some: {name_some({branch.name for branch in known})}." if known else "No branch has any."
        raise BadInput(f"no task lands on a branch called {one_line(name)!r}. {have}")
    if not queue.tasks:
        raise BadInput("the queue is empty, so there is nothing to report. Add tasks with `panewatch queue load`.")
    if not fitting:
        return queue.latest or list(queue.tasks)
    here = find_top(os.getcwd())
    chosen = ([one for one in known if one.repository == here and name in (None, one.name)] or fitting)[-1]
    if others := {branch.name for branch in fitting} - {chosen.name}:
        context.tell(f"this is the report of {chosen.name}. For {name_some(others)}, give --branch.")
    return [task for task in queue.tasks if task.branch and task.branch.key == chosen.key]


def _privacy(context: Context, tasks: Sequence[Task]) -> Privacy:
    environ, secrets = context.caller_environ, secrets_in(context.caller_environ)
    for task in {task.declaration: task for task in tasks}.values():
        with suppress(StorageError):
            secrets |= secrets_in(TaskStore(context.root).environ(task))
    places = {place.top for task in tasks for place in (*task.places, task.place) if place}
    tops = {task.branch.repository for task in tasks if task.branch} or places
    for top in tops:
        secrets |= secrets_near(top, Tree(top, environ, context.root.path) if find_top(top) else None)
    homes = {str(context.root.path), *(environ.get(name, "") for name in ("HOME", "XDG_DATA_HOME"))}
    return Privacy(secrets, places | tops, homes | set(map(os.path.realpath, filter(None, homes))), os.listdir("/"))


def _reported(context: Context, task: Task, printed: PrintedTask, privacy: Privacy) -> ReportedTask:
    def safe(texts: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(privacy.applied, texts)))

    jobs = context.engine.store.read_many(printed.jobs, context.tell)
    job, change = jobs[-1] if jobs else None, _change(context, task)
    checks, excuses = checks_of(job) if job else (), job.proof.all_excuses if job else ()
    tests = _changed_tests(change, jobs if task.state == "done" else [])
    return ReportedTask(
        name=privacy.applied(task.name),
        title=one_line(privacy.applied(task.title or task.summary), 150),
        state=task.state,
        needs_person=printed.needs_person is not None,
        reason=_ends(privacy.applied(printed.needs_person.sentence if printed.needs_person else printed.reason or "")),
        commits=task.work.commits,
        kept=printed.kept,
        issue=task.issue,
        agent=job.binding.agent if job else None,
        files=[(privacy.applied(one.path), one.insertions, one.deletions) for one in (change.files if change else ())],
        tests=ChangedTests(safe(tests.added), safe(tests.removed), safe(tests.skipped), safe(tests.changed)),
        passed=safe(one.require for one in checks if one.result == "passed" and task.state == "done"),
        excused=safe(f"{one.require}{f' ({name_some(one.tests)})' if one.tests else ''}" for one in excuses),
        without=safe(task.job_options.without),
        by_hand=any(one.completed_by in ("operator", "worker") and not one.was_approved for one in jobs),
        report=privacy.applied(_report_of(context, task, job)),
    )


def _ends(reason: str) -> str:
    lines, (first, last) = failure_text.own_lines(reason), _REASON_ENDS
    shown = lines if len(lines) <= first + last + 1 else [*lines[:first], "…", *lines[-last:]]
    return "\n".join(shown)


def _change(context: Context, task: Task) -> Change | None:
    """What it landed, or else what it has done so far."""
    try:
        if task.work.commits:
            return changes.together([changes.of_commit(task, commit) for commit in task.work.commits])
        return changes.of_task(context, task.task_id) if task.job_id else None
    except PanewatchError as error:
        if task.work.commits:
            context.tell(f"the files of task {task.name} are left out: {error}")
        return None


def _changed_tests(change: Change | None, jobs: Sequence[Job]) -> ChangedTests:
    """The runs say which tests were lost. Where they do not, the diff is all there is to go by."""
    lost = [check.lost_tests for job in jobs for check in checks_of(job) if check.lost_tests]
    added, removed, changed = list[str](), list[str](), list[str]()
    for file in change.files if change else ():
        assert change is not None
        *folders, name = Path(file.path).parts
        if names.is_test_name(name) or names.may_be_test_name(name) or _TEST_FOLDERS.intersection(folders):
            found = [(sign, "".join(test)) for sign, *test in _TEST.findall(change.text_of(file.path))]
            new, old = ([test for sign, test in found if sign == wanted] for wanted in "+-")
            added += [test for test in new if test not in old] or [file.path] * (file.status == "added")
            removed += [test for test in old if test not in new] or [file.path] * (file.status == "removed")
            changed += [file.path] * (file.status in ("changed", "renamed") and (file.deletions > 0 or not new))
    by_runs = [test for one in lost for test in one.removed]
    return ChangedTests(added, by_runs or removed, [test for one in lost for test in one.skipped], changed)


def _report_of(context: Context, task: Task, job: Job | None) -> str:
    """From its commits where it has any: those were made while all the secrets of its environment were known."""
    kept = task.work.starts_from
    if task.branch and (commits := task.work.commits or ([kept.commit] if kept else [])):
        with suppress(TreeUnreadable):
            git = Git(task.branch.repository, os.environ)
            bodies = (git.line("rev-list", "-1", "--format=%b", commit, "--").split("\n") for commit in commits)
            return "\n\n".join("\n".join(line[2:] for line in body if line.startswith(">")) for body in bodies)
    with suppress(StorageError):
        if job and job.report_sha256:
            data = archive.read_report(context.root, job.job_id, job.attempt_id, job.report_sha256)
            return data.decode("utf-8-sig", errors="replace")
    return ""
