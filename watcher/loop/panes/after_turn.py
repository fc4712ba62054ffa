"""The project's `after_turn` checks. All that reads a repository or runs a command is a background call."""

from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore

from policy.panes.last_turn import CheckState
from policy.requirements import OLD_TESTS, to_verify
from watcher.agents.discovery import Agent
from watcher.checks.failures import Abandoned
from watcher.checks.project import trusted_project
from watcher.checks.project_file import Project
from watcher.checks.runner import run_checks_without_job
from watcher.checks.start_snapshot import take_start_snapshot
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.files import make_private
from watcher.git import disk
from watcher.git.command import TreeUnreadable
from watcher.git.start_point import StartSnapshot
from watcher.judging.workspaces import new_shell
from watcher.loop.panes.last_turns import LastTurns
from watcher.loop.runtime.background import start_thread
from watcher.operations.jobs.start_point import check_environ, named_commands
from watcher.operations.panes import checking
from watcher.operations.panes.listing import folder_of

_LOOKS_AT_ONCE = BoundedSemaphore(4)


class _TurnCheck:
    """Notes the tree for the next turn to be compared with; and with `checks`, runs them if it has changed."""

    def __init__(
        self, context: Context, pane: str, agent: Agent, earlier: "_TurnCheck | None", checks: bool, unproven: bool
    ) -> None:
        self._root, self._warn, self._logs = context.root, context.tell, checking.logs_of(context, pane)
        self._cwd, self._earlier, self._checks = folder_of(context, agent), earlier, checks
        # Some systems hide another process's environment.
        self.shell = new_shell(context, check_environ(context, agent.process.environ or context.caller_environ))
        self.start: StartSnapshot | None = None
        """What the next turn is compared with."""
        self.unproven = unproven
        """Checks failed or were cut short, so they run after each turn until they pass."""
        self.failed_on: str | None = None
        """HEAD, when they last failed."""
        self.outcome: tuple[CheckState | None, str | None] = None, None
        self.call = start_thread(self._run)

    def _run(self) -> None:
        before = None
        if earlier := self._earlier:
            wait([earlier.call])
            before, self._earlier = earlier.start, None
            self.unproven, self.failed_on = earlier.unproven, earlier.failed_on
        try:
            project = trusted_project(self._root, self._cwd, self._warn)
            if project and project.after_turn:
                self._follow(project, before)
        except Abandoned:
            self.outcome = None, None
        except Exception as error:  # noqa: BLE001 - or the turn would be `running` for ever
            why = str(error) if isinstance(error, PanewatchError) else repr(error)
            self._warn(f"the after_turn checks in {self._cwd} could not run: {why}")
            self.unproven = True
            self.outcome = "failed", f"The checks after your turn could not run: {why}"

    def _follow(self, project: Project, before: StartSnapshot | None) -> None:
        require = to_verify(project.after_turn)
        # An agent that has gone to another work tree left nothing there to compare with.
        before = before if before and before.top == project.top else None
        with _LOOKS_AT_ONCE:
            if self.shell.abandoned.is_set():
                self.start = before
                return
            try:
                self.start = self._take_start(project, require, is_first=before is None)
            except TreeUnreadable as error:
                self._warn(f"what a turn changes cannot be told, so each is checked: {error}")
        if self._checks:
            self._check(project, before, self.start)

    def _take_start(self, project: Project, require: tuple[str, ...], is_first: bool) -> StartSnapshot | None:
        """`old-tests` needs copies of the uncommitted files."""
        objects = Path(f"{self._logs}-objects") if OLD_TESTS in require else None
        if objects and is_first:
            disk.remove(str(objects))
        if objects:
            make_private(objects)
        commands = named_commands(project, require, self._cwd)
        return take_start_snapshot(self._root, self._cwd, self.shell.environ, require, commands, objects, for_turn=True)

    def _check(self, project: Project, before: StartSnapshot | None, now: StartSnapshot | None) -> None:
        require, head = to_verify(project.after_turn), now.snapshot.head if now else None
        # A commit after a failure accepts the change. Else `keep:` could never pass again.
        if self.unproven and self.failed_on not in (None, head):
            before = None
        commands = named_commands(project, require, self._cwd)
        workspace = Workspace(self._root, self._cwd, self.shell, self._logs, before or now, commands)
        if before and now:
            workspace.look()
            if not workspace.changes and not self.unproven:
                return
        self.outcome, self.unproven, self.start = ("running", None), True, before or now
        results = run_checks_without_job(
            workspace, require if workspace.changes else checking.without_comparisons(require)
        )
        failed = (checking.PrintedTurnCheck.of(one, workspace) for one in results if not one.passed)
        failure = next((one.as_prompt for one in failed), None)
        if failure:
            self.failed_on = head
        else:
            self.unproven, self.failed_on, self.start = False, None, now
        self.outcome = "failed" if failure else "passed" if results else None, failure


class AfterTurn:
    def __init__(self, context: Context, turns: LastTurns) -> None:
        self._context, self._turns = context, turns
        self._latest: dict[str, _TurnCheck] = {}
        self._awaited: dict[str, CheckState | None] = {}
        """By pane, what its turn was last said to be, until its check is done."""
        self._trusted_at = self._trust_stamp()

    def is_busy(self, pane: str) -> bool:
        return pane in self._awaited

    def trust_changed(self) -> bool:
        before, self._trusted_at = self._trusted_at, self._trust_stamp()
        return before != self._trusted_at

    def see(self, pane: str, agent: Agent) -> None:
        """At first sight, and again if its project may have been trusted since."""
        latest = self._latest.get(pane)
        if latest is None or (latest.start is None and pane not in self._awaited):
            self._begin(pane, agent, checks=False)

    def turn_ended(self, pane: str, agent: Agent, by_job: bool) -> None:
        """A job has checks of its own."""
        self.drop(pane)
        self._begin(pane, agent, checks=not by_job)

    def drop(self, pane: str) -> None:
        """Its turn is no longer the last."""
        if pane in self._awaited:
            del self._awaited[pane]
            self._latest[pane].shell.abandoned.set()

    def forget(self, pane: str) -> None:
        self.drop(pane)
        if self._latest.pop(pane, None):
            logs = checking.logs_of(self._context, pane)
            with suppress(OSError):
                for log in logs.parent.glob(f"{logs.name}-*"):
                    disk.remove(str(log))

    def collect(self) -> set[str]:
        """The panes whose check has moved on since the last call."""
        news = set()
        for pane, told in list(self._awaited.items()):
            check = self._latest[pane]
            done, (state, failure) = check.call.done(), check.outcome
            if state != told:
                self._turns.note_check(pane, state, failure)
                self._awaited[pane] = state
                news.add(pane)
            if done:
                del self._awaited[pane]
        return news

    def close(self) -> None:
        for check in self._latest.values():
            check.shell.abandoned.set()

    def _begin(self, pane: str, agent: Agent, checks: bool) -> None:
        if self._trusted_at is not None:
            earlier, unproven = self._latest.get(pane), pane in self._turns.left_unproven
            self._latest[pane] = _TurnCheck(self._context, pane, agent, earlier, checks, unproven)
            if checks:
                self._awaited[pane] = None

    def _trust_stamp(self) -> int | None:
        """None while no project was ever trusted."""
        with suppress(OSError):
            return self._context.root.projects.stat().st_mtime_ns
        return None
