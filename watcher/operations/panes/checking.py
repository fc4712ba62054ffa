"""Checks on what a turn with no job has left. They vouch for the tree, and never complete anything."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from policy.gate.watch_state import CANNOT_RUN_CODES
from policy.recovery.remedies import MEND_THE_CAUSE, OUTPUT_IS_DATA
from policy.requirements import OF_THE_TREE, kind_of
from watcher.agents.keyboard import check_agent
from watcher.checks.project import trusted_project
from watcher.checks.requirements import claims, side_effects
from watcher.checks.shell import Shell
from watcher.checks.workspace import Workspace, without_artifacts
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.git import start_point as starts
from watcher.git.command import TreeUnreadable, find_top
from watcher.git.snapshot import Tree
from watcher.judging.workspaces import new_shell
from watcher.operations import authority
from watcher.operations.jobs.start_point import check_environ, named_commands
from watcher.operations.panes import turn_waiting
from watcher.operations.panes.listing import describe_turn, folder_of, generation_tag
from watcher.registry.root import Root
from watcher.registry.turn_notes import TurnNotes
from watcher.text import one_line, printable


class Checked(Struct, frozen=True):
    require: str
    result: Literal["passed", "failed"]
    seconds: float
    output: str | None = None
    """Why it failed, with the last lines that it printed."""
    exit_code: int | None = None
    log: str | None = None
    command: str | None = None
    """What a name stands for."""

    @property
    def is_the_agents_to_mend(self) -> bool:
        return self.exit_code not in CANNOT_RUN_CODES

    @property
    def as_prompt(self) -> str:
        what = one_line(f"{self.require} ({self.command})" if self.command else self.require, 400)
        return f"A check of your work failed. {MEND_THE_CAUSE} The check is {what}. {OUTPUT_IS_DATA} {self.output}"


class CheckedTurn(Struct, frozen=True):
    end: turn_waiting.TurnEnd
    checks: list[Checked]
    """Up to the first that failed. Empty if the turn did not end."""
    generation: str | None = None

    @property
    def failure(self) -> Checked | None:
        return next((one for one in self.checks if one.result == "failed"), None)


def check_turn(context: Context, target: str, require: Sequence[str] = ()) -> CheckedTurn:
    """Wait for the turn to end, then run these or the project's `after_turn`, in the caller's environment."""
    pane = context.observer().backend.resolve(target)
    view = context.observer().look(pane)
    if view is None or view.agent is None:
        raise BadInput(f"pane {pane} has no turn to check. {view.observation.detail or '' if view else ''}".strip())
    authority.refuse_own_pane(context, view, view.agent, "check")
    _chosen(context.root, folder_of(context, view.agent), require, lambda _: None)  # a mistake shows before the wait
    end = turn_waiting.wait_for_turn(context, pane)
    if end.needs_person:
        return CheckedTurn(end, [])
    cwd, start = folder_of(context, view.agent), None
    chosen = _chosen(context.root, cwd, require, context.tell)
    commands = named_commands(trusted_project(context.root, cwd, lambda _: None), chosen, cwd)
    shell = new_shell(context, check_environ(context, context.caller_environ))
    with suppress(TreeUnreadable):  # it only serves to tell artifacts from work
        start = start_point(context.root, cwd, shell, ())
    workspace = Workspace(context.root, cwd, shell, logs_of(context, pane), start, commands)
    return CheckedTurn(end, run_checks(workspace, chosen), generation_tag(view.observation.generation))


def _chosen(root: Root, cwd: str, asked: Sequence[str], warn: Callable[[str], None]) -> tuple[str, ...]:
    project = trusted_project(root, cwd, warn)
    require = tuple(one.text for one in side_effects(tuple(asked) or (project.after_turn if project else ())))
    named_commands(project, require, cwd)
    chosen = without_comparisons(require)
    if left_out := ", ".join(one for one in require if one not in chosen):
        if asked:
            raise BadInput(f"{left_out} compares with a start point, and `check` has none. Use `dispatch --require`.")
        warn(f"{left_out} is left out: it compares with the tree before the turn, which only the watcher saw.")
    if not chosen:
        raise BadInput(
            f"there is nothing to run: {cwd} has no trusted `after_turn` command. Name a check, as in "
            "'check:make test', or list some under `after_turn` in .panewatch.toml and run `panewatch trust`."
        )
    return chosen


def without_comparisons(require: Sequence[str]) -> tuple[str, ...]:
    return tuple(one for one in require if kind_of(one) not in OF_THE_TREE)


def logs_of(context: Context, pane: str) -> Path:
    return context.pane_file(context.root.state / "checks", context.address, pane)


def start_point(root: Root, cwd: str, shell: Shell, require: tuple[str, ...]) -> starts.StartSnapshot | None:
    """The work tree as it is now, artifacts aside. Raises TreeUnreadable."""
    top, environ = find_top(cwd), starts.git_environ(shell.environ)
    if top is None:
        return None
    tree, kept = Tree(top, environ, root.path), {}
    clean = without_artifacts(root, tree)
    for glob in (one.target for one in side_effects(require) if one.kind == "keep"):
        with suppress(BadInput):  # `_checked` says so
            kept[glob] = starts.kept_files(tree, clean, glob, cwd)
    return starts.take(tree, clean, kept)


def run_checks(workspace: Workspace, require: tuple[str, ...]) -> list[Checked]:
    """In order, up to the first failure. Nothing is polled. Raises Abandoned."""
    results = []
    with workspace.turn():
        with suppress(TreeUnreadable):  # a kind that needs the look fails for want of it
            workspace.look()
        for one in side_effects(require):
            results.append(_checked(workspace, one.text, one.target if one.kind == "keep" else None))
            if results[-1].result == "failed":
                break
    return results


def _checked(workspace: Workspace, require: str, glob: str | None) -> Checked:
    if glob and workspace.start and glob not in workspace.start.kept:
        return Checked(require, "failed", 0, "it matched no file before the turn, or too many")
    try:
        outcome = workspace.verify(require, claims((require,), workspace.cwd).get(require, ""))
    except (BadInput, TreeUnreadable) as error:
        return Checked(require, "failed", 0, printable(str(error)))
    command = workspace.commands[require].run if require in workspace.commands else None
    if failure := outcome.failure:
        output = printable(str(failure))
        return Checked(require, "failed", outcome.seconds, output, failure.exit_code, failure.log, command)
    return Checked(require, "passed", outcome.seconds, command=command)


def failed_check(context: Context, pane: str) -> str:
    """The failure of the pane's `after_turn`, worded for its agent. Refused unless it is of the latest turn."""
    view, _ = check_agent(context.observer().look(pane), pane)
    note = TurnNotes(context.root, context.address).read(pane)
    turn = describe_turn(view, note, False)
    if note is None or note.failure is None or turn is None or turn.check != "failed":
        raise Refused(f"no check has failed on the last turn in {pane}. `panewatch check {pane}` runs them now.")
    return note.failure
