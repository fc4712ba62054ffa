"""The trial: whether the project's file works in the clean tree, before any agent is paid for."""

import tempfile
from pathlib import Path

from blake3 import blake3
from msgspec import Struct
from msgspec.structs import replace

from policy.gate.old_test_results import checks_that_test
from policy.gate.trial import Trial, judge, tried
from policy.jobs.check_records import CheckResult, NamedCommand
from policy.requirements import TEST, kind_of
from watcher.checks import PROJECT_FILE
from watcher.checks.clean_tree.commands import clean_commands
from watcher.checks.clean_workspace import CleanWorkspace
from watcher.checks.old_tests import start_files
from watcher.checks.project_file import Project
from watcher.checks.workspace import tree_key, without_artifacts
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.files import storage, write_whole
from watcher.git import content as contents
from watcher.git.command import TreeUnreadable
from watcher.git.repository import find_work_tree, trust_mark
from watcher.git.snapshot import Tree, TreeState
from watcher.judging.workspaces import new_shell
from watcher.operations.jobs.start_point import check_environ, named_commands
from watcher.registry.root import Root
from watcher.text import one_line, printable

_KEPT_PASSES = 500


class _Subject(Struct, frozen=True):
    content: contents.Content
    state: TreeState
    commit: str | None
    """None if no commit has just these files."""


def run_trial(
    context: Context,
    project: Project,
    commit: str | None,
    require: tuple[str, ...] | None = None,
    cwd: str | None = None,
) -> Trial:
    """With no `commit`, of the work tree as it is. Raises BadInput for a name that is no check of the project.

    `cwd` is where a `check:` runs, if not at the top.
    """
    require = tried(project.require if require is None else require)
    commands = named_commands(project, require, project.top)
    cwd = cwd if cwd and any(kind_of(one) == "check" for one in require) else project.top
    asked = require if cwd == project.top else (*require, cwd)
    if not (require or project.setup):
        return Trial("passed")
    try:
        with tempfile.TemporaryDirectory(prefix="panewatch-") as objects:
            tree = Tree(project.top, context.caller_environ, context.root.path, objects)
            subject = _of_commit(tree, commit) if commit else _of_work_tree(context, tree, Path(objects))
            if commit and subject.commit and has_passed(context.root, project, subject.commit, asked):
                return Trial("passed")
            trial = _run(context, project, subject, require, commands, cwd)
        if trial.outcome == "passed" and subject.commit:
            _keep_pass(context.root, project, subject.commit, asked)
    except (PanewatchError, OSError) as error:
        return Trial("cannot_run", printable(f"the trial could not run: {error}"))
    return trial


def _of_commit(tree: Tree, commit: str) -> _Subject:
    content = contents.of_commit(tree, commit, contents.included_files(tree))
    return _Subject(content, content.as_committed(), content.heads[""])


def _of_work_tree(context: Context, tree: Tree, objects: Path) -> _Subject:
    try:
        state = without_artifacts(context.root, tree, objects)
    except TreeUnreadable as error:
        if not tree.git().sizes(["HEAD"]):
            raise
        context.tell(f"{error} Until then no job can start here. The trial uses the last commit instead.")
        return _of_commit(tree, "HEAD")
    installed = state.untracked.difference(contents.outside_installs(tree.top, state.untracked))
    state = state.without(set(map(printable, installed)))
    if state.head and state.dirty.keys() <= {PROJECT_FILE}:
        return _of_commit(tree, state.head)
    return _Subject(contents.of_work_tree(tree, state, contents.included_files(tree)), state, None)


def _run(
    context: Context,
    project: Project,
    subject: _Subject,
    require: tuple[str, ...],
    commands: tuple[NamedCommand, ...],
    cwd: str,
) -> Trial:
    shell = new_shell(context, check_environ(context, context.caller_environ))
    logs = context.root.state / "checks" / f"trial-{tree_key(project.top)}"

    def on_setup() -> None:
        context.tell("trial: running `setup`")

    context.tell(f"trial: making a clean checkout of {subject.commit[:10] if subject.commit else 'the work tree'}")
    with clean_commands(cwd, shell, project.setup, on_setup) as clean_tree:
        clean = CleanWorkspace(context.root, clean_tree, logs, commands)
        results, on_nonsense = _run_all(context, clean, subject.content, require), None
        if any(one.require == TEST and one.passed for one in results):
            files = start_files(subject.content.tree, subject.state, checks_that_test(commands))
            nonsense = contents.with_nonsense(subject.content, files.entries, files.roles.is_source)
            if nonsense.files != subject.content.files:
                context.tell("trial: breaking the source in the clean checkout on purpose, to see that `test` fails")
                # An earlier check may build what `test` needs.
                on_nonsense = _run_all(context, clean, nonsense, require[: require.index(TEST) + 1], "nonsense")[-1]
    return judge(results, on_nonsense)


def _run_all(
    context: Context, clean: CleanWorkspace, content: contents.Content, require: tuple[str, ...], label: str = ""
) -> list[CheckResult]:
    """Past a failure too, or a failing test would hide a check that cannot run."""
    if failed_setup := clean.check(content, (), label=label):
        return failed_setup
    results = []
    for one in require:
        context.tell(f"trial: running `{one_line(one, 80)}`")
        results.append(clean.verify(one))
    return results


def has_passed(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> bool:
    return _pass_path(root, project, commit, require).exists()


def _keep_pass(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> None:
    write_whole(path := _pass_path(root, project, commit, require), b"", durable=False)
    with storage("remove", path.parent):
        for old in sorted(path.parent.glob("*.passed"), key=lambda one: one.stat().st_mtime)[:-_KEPT_PASSES]:
            old.unlink(missing_ok=True)


def _pass_path(root: Root, project: Project, commit: str, require: tuple[str, ...]) -> Path:
    """A pass holds for one commit and the settings that were tried, in each work tree of the repository."""
    tree = find_work_tree(project.top)
    named = (tree and (tree.git_dir, trust_mark(tree)), commit, replace(project, top=""), require)
    return root.path / "trials" / f"{blake3(ascii(named).encode()).hexdigest(16)}.passed"
