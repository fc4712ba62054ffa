"""OpenCode: the permission rules that `panewatch run` passes in the environment."""

import json
import shlex

from watcher.agents.setup.additions import Addition, Entry, SetupTarget

_CONFIG_FILES = ("opencode.jsonc", "opencode.json", "config.json")
"""The one that OpenCode reads last comes first."""


def additions(target: SetupTarget) -> list[Addition]:
    folder = target.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    path = next((folder / name for name in _CONFIG_FILES if (folder / name).exists()), folder / "opencode.json")
    rules: dict[str, dict[str, str]] = json.loads(target.profile.run.env.get("OPENCODE_PERMISSION", "{}"))
    return [
        Entry(
            "Lets OpenCode write and seal a job's report without asking. Restart OpenCode afterwards.",
            path,
            ("permission", tool, pattern.replace("{panewatch}", shlex.quote(target.executable))),
            action,
        )
        for tool, patterns in rules.items()
        for pattern, action in patterns.items()
    ]
