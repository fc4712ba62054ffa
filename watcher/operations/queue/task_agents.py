"""The agent of a task that has a work tree of its own: its flags and its environment."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from policy.jobs.check_records import Requirements
from policy.queue.places import Place
from watcher.agents import launch, unattended
from watcher.agents.profile import Profile
from watcher.checks.project import trusted_project
from watcher.checks.requirements import side_effects
from watcher.checks.task_tree import task_environ, tools_folder
from watcher.context import Context
from watcher.operations.panes import spawn
from watcher.registry import environments


def check_commands(context: Context, requirements: Requirements, cwd: str) -> list[str]:
    """The command lines that a job's footer names, and the project's other checks."""
    project = trusted_project(context.root, cwd)
    own = (one.target for one in side_effects(requirements.require) if one.kind in ("check", "command"))
    return [*(check.run for check in (project.checks.values() if project else ())), *own]


def open_task_agent(
    context: Context, place: Place, command: Sequence[str], name: str, owner: str, checks: list[str]
) -> str:
    """The new window's pane. `owner` names the adding command's kept environment. Raises PanewatchError."""
    tree = Path(place.top)
    variables = {launch.TASK_TREE_VARIABLE: place.top, launch.TASK_ENVIRON_VARIABLE: owner}
    if len(command) == 1:
        profile, tools = launch.profile_for(context.profiles, command, None), tools_folder(tree)
        variables |= unattended.prepare(profile, checks, tree, tools)
        command = [*command, *unattended.arguments(profile, checks, tree, tools)]
    path = _kept_environ(context, owner).get("PATH", os.defpath)
    return spawn.open_agent(context, place.address, command, place.cwd, path=path, name=name, variables=variables)


def agent_environ(context: Context, profile: Profile, window: Mapping[str, str]) -> dict[str, str]:
    """For `run`, in a window that `open_task_agent` opened. Raises PanewatchError."""
    environ = dict(window)
    tree, owner = environ.pop(launch.TASK_TREE_VARIABLE), environ.pop(launch.TASK_ENVIRON_VARIABLE, "")
    for_this_tree = {name: environ[name] for name in profile.unattended.env if name in environ}
    handed = unattended.handed_over(profile, _kept_environ(context, owner))
    environ = task_environ(environ | handed, Path(tree)) | for_this_tree
    if profile.unattended.offline:
        environ["PATH"] = unattended.offline_path(environ["PATH"], tools_folder(Path(tree)))
    return environ


def describe(context: Context, command: Sequence[str], checks: Iterable[str]) -> tuple[str, str]:
    """For the adding command to print: the agent's command line, and what that means."""
    profile, name = launch.profile_for(context.profiles, command, None), os.path.basename(command[0])
    if len(command) > 1:
        return shlex.join([name, *command[1:]]), f"{name} is run as you gave it, so it may stop to ask for permission."
    flags = unattended.arguments(profile, checks, Path("$TREE"), Path("$TREE.tools"))
    if not flags:
        return name, f"{name} runs under its own settings, so it may ask for permission, or work outside its tree."
    return shlex.join([name, *flags]), f"with these flags, {name} changes only its own tree, and asks you nothing."


def _kept_environ(context: Context, owner: str) -> dict[str, str]:
    return environments.need(context.root, owner, "Run `panewatch queue retry` to give it your current one.")
