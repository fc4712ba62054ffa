"""Checks on what a turn with no job has left. They vouch for the tree, and never complete anything."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from msgspec import Struct

from policy.jobs.check_records import CheckResult, Counts, FailureCause, is_the_operators
from policy.recovery.remedies import FIX_THE_CAUSE, OUTPUT_IS_DATA
from policy.requirements import NEED_A_START, kind_of, to_verify
from watcher.agents.keyboard import check_agent
from watcher.checks.project import trusted_project
from watcher.checks.requirements import side_effects
from watcher.checks.runner import run_checks_without_job
from watcher.checks.start_snapshot import take_start_snapshot
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.git.command import TreeUnreadable
from watcher.judging.workspaces import new_shell
from watcher.operations import authority
from watcher.operations.jobs.start_point import check_environ, named_commands
from watcher.operations.panes import turn_waiting
from watcher.operations.panes.listing import describe_turn, folder_of, generation_tag
from watcher.registry.root import Root
from watcher.registry.turn_notes import TurnNotes
from watcher.text import one_line


class PrintedTurnCheck(Struct, frozen=True):
    """A result as `check --json` prints it."""

    require: str
    result: Literal["passed", "failed"]
    seconds: float
    output: str | None
    exit_code: int | None
    log: str | None
    command: str | None
    """What a name stands for."""
    tests: Counts | None
    cause: FailureCause | None

    @classmethod
    def of(cls, one: CheckResult, workspace: Workspace) -> Self:
        result: Literal["passed", "failed"] = "passed" if one.passed else "failed"
        command = workspace.commands[one.require].run if one.require in workspace.commands else None
        output = one.output or None
        return cls(one.require, result, one.seconds, output, one.exit_code, one.log, command, one.tests, one.cause)

    @property
    def is_the_agents_to_mend(self) -> bool:
        return not is_the_operators(self.exit_code, self.cause)

    @property
    def as_prompt(self) -> str:
        what = one_line(f"{self.require} ({self.command})" if self.command else self.require, 400)
        return f"A check of your work failed. {FIX_THE_CAUSE} The check is {what}. {OUTPUT_IS_DATA} {self.output}"


class CheckedTurn(Struct, frozen=True):
    end: turn_waiting.TurnEnd
    checks: list[PrintedTurnCheck]
    """Up to the first that failed. Empty if the turn did not end."""
    generation: str | None = None

    @property
    def failure(self) -> PrintedTurnCheck | None:
        return next((one for one in self.checks if one.result == "failed"), None)


def check_turn(context: Context, target: str, require: Sequence[str] = ()) -> CheckedTurn:
    """Wait for the turn to end, then run these or the project's `after_turn`, in the caller's environment."""
    pane = context.observer().backend.resolve(target)
    view = context.observer().look(pane)
    if view is None or view.agent is None:
        raise BadInput(f"pane {pane} has no turn to check. {view.observation.detail or '' if view else ''}".strip())
    authority.refuse_own_pane(context, view, view.agent, "check")
    _chosen(context.root, folder_of(context, view.agent), require, lambda _: None)  # a mistake shows before the wait
    [end] = turn_waiting.wait_for_turns(context, [pane])
    if end.needs_person:
        return CheckedTurn(end, [])
    cwd, start = folder_of(context, view.agent), None
    chosen = _chosen(context.root, cwd, require, context.tell)
    commands = named_commands(trusted_project(context.root, cwd, lambda _: None), chosen, cwd)
    shell = new_shell(context, check_environ(context, context.caller_environ))
    with suppress(TreeUnreadable):  # it only serves to tell artifacts from work
        start = take_start_snapshot(context.root, cwd, shell.environ, ())
    workspace = Workspace(context.root, cwd, shell, logs_of(context, pane), start, commands)
    checks = [PrintedTurnCheck.of(one, workspace) for one in run_checks_without_job(workspace, chosen)]
    return CheckedTurn(end, checks, generation_tag(view.observation.generation))


def _chosen(root: Root, cwd: str, asked: Sequence[str], warn: Callable[[str], None]) -> tuple[str, ...]:
    project = trusted_project(root, cwd, warn)
    require = tuple(one.text for one in side_effects(tuple(asked) or (project.after_turn if project else ())))
    named_commands(project, require, cwd)
    chosen = without_comparisons(require)
    if left_out := ", ".join(one for one in require if one not in chosen):
        if asked:
            raise BadInput(f"{left_out} needs the files as they were when a job began. Use `dispatch --require`.")
        warn(f"{left_out} is left out: only the watcher saw the files as they were before the turn.")
    if not chosen:
        raise BadInput(
            f"there is nothing to run: {cwd} has no trusted `after_turn` command. Name a check, as in "
            "'check:make test', or list some under `after_turn` in .panewatch.toml and run `panewatch trust`."
        )
    return chosen


def without_comparisons(require: Sequence[str]) -> tuple[str, ...]:
    return tuple(one for one in to_verify(tuple(require)) if kind_of(one) not in NEED_A_START)


def logs_of(context: Context, pane: str) -> Path:
    return context.pane_file(context.root.state / "checks", context.address, pane)


def failed_check(context: Context, pane: str) -> str:
    """The failure of the pane's `after_turn`, worded for its agent. Refused unless it is of the latest turn."""
    view, _ = check_agent(context.observer().look(pane), pane)
    note = TurnNotes(context.root, context.address).read(pane)
    turn = describe_turn(view, note, False)
    if note is None or note.failure is None or turn is None or turn.check != "failed":
        raise Refused(f"no check has failed on the last turn in {pane}. `panewatch check {pane}` runs them now.")
    return note.failure
