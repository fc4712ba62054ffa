"""OpenCode: the permission rules that `panewatch run` passes in the environment."""

import json
import shlex

from watcher.agents.setup.additions import Addition, Entry, SetupTarget


def additions(target: SetupTarget) -> list[Addition]:
    return permission_rules(target, "OpenCode")


def permission_rules(target: SetupTarget, brand: str) -> list[Addition]:
    """A fork calls its folder, files and variable after its own `brand`."""
    own = brand.lower()
    folder = target.folder("XDG_CONFIG_HOME", ".config") / own
    read_last_first = (f"{own}.jsonc", f"{own}.json", "config.json")
    path = next((folder / name for name in read_last_first if (folder / name).exists()), folder / f"{own}.json")
    rules: dict[str, dict[str, str]] = json.loads(target.profile.run.env.get(f"{brand.upper()}_PERMISSION", "{}"))
    return [
        Entry(
            f"Lets {brand} write and seal a job's report without asking. Restart {brand} afterwards.",
            path,
            ("permission", tool, pattern.replace("{panewatch}", shlex.quote(target.executable))),
            action,
        )
        for tool, patterns in rules.items()
        for pattern, action in patterns.items()
    ]
