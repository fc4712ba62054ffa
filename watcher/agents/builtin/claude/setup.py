"""Claude Code: the permission rules that `panewatch run` passes as flags."""

from watcher.agents.launch import flag_values
from watcher.agents.setup import delegation
from watcher.agents.setup.additions import Addition, Entry, Items, SetupTarget

_FLAG = "--allowedTools="


def additions(target: SetupTarget) -> list[Addition]:
    return [
        Items(
            "Lets Claude Code write and seal a job's report without asking. Running panes pick it up in seconds.",
            target.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
            ("permissions", "allow"),
            flag_values(target.profile, _FLAG, target.executable),
        )
    ]


def lead_additions(target: SetupTarget) -> list[Addition]:
    folder = target.folder("CLAUDE_CONFIG_DIR", ".claude")
    server = {"type": "stdio", "command": target.executable, "args": ["mcp"]}
    return [
        delegation.skill(folder),
        Entry(
            delegation.SERVER_WHY,
            target.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json",
            ("mcpServers", "panewatch"),
            server,
        ),
        Items(
            "Lets it list panes, wait for jobs and read their reports without asking. It still asks before the rest.",
            folder / "settings.json",
            ("permissions", "allow"),
            tuple(f"mcp__panewatch__{name}" for name in delegation.READING_TOOLS),
        ),
    ]
