"""Binding a task to where it may run."""

import os
import shlex
import shutil
from collections.abc import Mapping

from policy.queue.places import Place
from policy.queue.tasks import Task
from watcher.agents import launch
from watcher.context import Context
from watcher.errors import BadInput
from watcher.git.command import find_top
from watcher.git.worktrees import tree_path
from watcher.operations.authority import refuse_own_pane
from watcher.operations.targets import pane_to_type_in
from watcher.panes.kernel import is_alive
from watcher.text import has_controls, one_line


def has_lost_its_pane(context: Context, place: Place) -> bool:
    try:
        return place.shell is not None and not is_alive(context.kernel, place.shell)
    except PermissionError:
        return True  # It could be read when it was given. After a restart, root's programs take such pids.


def pane_place(context: Context, target: str) -> Place:
    pane_id, kernel = pane_to_type_in(context, target), context.kernel
    view = context.observer().look(pane_id)
    server, shell = (kernel.state(view.pane.server_pid), kernel.state(view.pane.pid)) if view else (None, None)
    if view is None or view.pane.dead or server is None or shell is None:
        raise BadInput(f"pane {pane_id} is gone or dead. `panewatch panes` lists the others.")
    if view.agent:
        refuse_own_pane(context, view, view.agent, "queue add")
    else:
        context.tell(f"pane {pane_id} has no agent now. Its tasks wait for one: start it with `panewatch run -- CMD`.")
    cwd = _usable((view.agent.folder(kernel) if view.agent else kernel.cwd(view.pane.pid)) or "")
    return Place(cwd, find_top(cwd) or cwd, context.address, pane_id, server.id, shell.id)


def folder_place(context: Context, folder: str) -> Place:
    cwd = _usable(os.path.realpath(_usable(folder)))
    return Place(cwd, find_top(cwd) or cwd, context.address)


def in_own_tree(folder: Place, environ: Mapping[str, str], task_id: str) -> Place:
    """The like of a folder of the user's checkout, in the work tree that a task will get."""
    top = tree_path(environ, folder.top, task_id)
    return Place(str(top / os.path.relpath(folder.cwd, folder.top)), str(top), folder.address)


def users_folder(task: Task) -> str:
    """The folder of the user's checkout whose like a task with its own tree works in."""
    assert task.branch is not None
    [place] = task.places
    return os.path.normpath(os.path.join(task.branch.repository, os.path.relpath(place.cwd, place.top)))


def spawn_command(context: Context, line: str) -> tuple[str, ...]:
    """With the program found now, since the watcher's PATH may be another."""
    try:
        program, *arguments = shlex.split(line) or [""]
    except ValueError as error:
        raise BadInput(f"--spawn {one_line(line, 80)!r}: {error}. Quote it as for a shell.") from error
    if has_controls(line):
        raise BadInput("--spawn has control characters in it. Give a command, such as 'claude --model opus'.")
    launch.profile_for(context.profiles, [program], None)
    return os.path.abspath(shutil.which(program) or program), *arguments


def _usable(folder: str) -> str:
    if has_controls(folder) or not os.path.isdir(folder):
        raise BadInput(f"there is no folder {one_line(folder)!r} to work in, or its name has control characters.")
    return folder
