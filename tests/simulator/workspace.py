"""A fake work tree and a fake test command, under the production rounds."""

import math
from contextlib import nullcontext

from watcher.checks.failures import Abandoned, CheckFailed
from watcher.checks.shell import Shell
from watcher.checks.workspace import Workspace
from watcher.git.snapshot import Tree, TreeState
from watcher.git.start_point import StartSnapshot


class Folder:
    """One tracked file. The test passes while that is sound, and leaves a new untracked file each time."""

    def __init__(self):
        self.edits, self.sound, self.untracked = 0, False, set()
        self.flakes = False
        """The next run fails, whatever the tree."""
        self.flaked = set()
        self.has_failed = False
        self.seen_sound_at = -math.inf
        """When the latest look at it was, if that found it sound."""

    def edit(self, sound):
        self.edits, self.sound = self.edits + 1, sound

    def snapshot(self):
        dirty = dict.fromkeys(self.untracked, (None, "100644 litter"))
        return TreeState("head", dirty | {"app.py": ("100644 0", f"100644 {self.edits}")}, frozenset(self.untracked))


class _Tree(Tree):
    def __init__(self, workspace, top, clock):
        self._workspace, self.top, self._clock = workspace, top, clock

    def snapshot(self, objects=None):
        self._workspace.seen_sound_at = self._clock.awake if self._workspace.sound else -math.inf
        return self._workspace.snapshot()


class CheckShell(Shell):
    def __init__(self, world, workspace, real):
        super().__init__(None, real.environ, real.limits)
        self._world, self._workspace, self.abandoned = world, workspace, real.abandoned

    def holding(self, *names):
        return nullcontext()

    def run(self, command, cwd, log, timeout_seconds=None, **_):
        if self.abandoned.is_set():
            raise Abandoned
        world, workspace = self._world, self._workspace
        world.referee.check_ran()
        flakes, workspace.flakes = workspace.flakes, False
        passes = workspace.sound and not flakes
        if flakes:
            workspace.flaked.add(workspace.edits)
        workspace.untracked.add(f"litter-{len(workspace.untracked)}")
        world.race("mid_check")
        if not passes:
            workspace.has_failed = True
            raise CheckFailed("exit 1", 1)


def open_workspace(world, context, job, shell):
    seat = world.seat(job.binding.pane)
    shell = shell if isinstance(shell, CheckShell) else CheckShell(world, seat.workspace, shell)
    start = StartSnapshot(job.binding.cwd, {}, TreeState("head", {}, frozenset()), {})
    workspace = Workspace(
        context.root, start.top, shell, context.root.proofs, start, (), job.proof.check_history.artifacts
    )
    workspace.tree = _Tree(seat.workspace, start.top, world.clock)
    return workspace
