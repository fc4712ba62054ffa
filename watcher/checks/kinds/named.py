"""`NAME`: the project's check of that name. It runs once, at the top of the work tree."""

import re

from watcher.checks.kinds import Kind

NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)

KIND = Kind(
    form="the NAME of a check in .panewatch.toml",
    accepts=lambda name: NAME.fullmatch(name) is not None,
    instruction=lambda command: f"this command must exit 0 at the top of the work tree: {command}",
    verify=lambda name, claim, workspace: workspace.run_named(name),
)
