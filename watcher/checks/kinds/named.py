"""`NAME`: the project's check of that name. It runs once, at the top of the work tree."""

import re

from watcher.checks.kinds import Kind, WorkspaceView

NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


def _verify(name: str, claim: str, workspace: WorkspaceView) -> None:
    command = workspace.commands[name]
    workspace.run(command.run, command.folder, command.timeout_seconds)


KIND = Kind(
    form="the NAME of a check in .panewatch.toml",
    accepts=lambda name: NAME.fullmatch(name) is not None,
    instruction=lambda command: f"this command must exit 0 at the top of the work tree: {command}",
    verify=_verify,
)
