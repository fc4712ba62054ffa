"""Codex asks nothing for the footer's steps, but only its title can say for certain which thread a pane shows."""

from watcher.agents.setup import delegation
from watcher.agents.setup.additions import Addition, Entry, Items, SetupTarget


def additions(target: SetupTarget) -> list[Addition]:
    return [
        Items(
            "Shows the thread's id in the terminal title, to tie a pane to its session. Restart Codex afterwards.",
            target.folder("CODEX_HOME", ".codex") / "config.toml",
            ("tui", "terminal_title"),
            ("thread-id",),
            default=("activity", "thread-title", "project"),
        )
    ]


def lead_additions(target: SetupTarget) -> list[Addition]:
    folder = target.folder("CODEX_HOME", ".codex")
    server = {
        "command": target.executable,
        "args": ["mcp"],
        # Codex hands a server only the variables that are named.
        "env_vars": list(delegation.SERVER_VARIABLES),
        "startup_timeout_sec": 30,
    }
    return [
        delegation.skill(folder),
        Entry(delegation.SERVER_WHY, folder / "config.toml", ("mcp_servers", "panewatch"), server),
    ]
