"""What lets an agent lead the others: the skill, and the MCP server."""

from pathlib import Path

from watcher.agents.setup.additions import Addition, Context, Entry, File, Items
from watcher.panes import connect

SKILL = Path(__file__).with_name("skill") / "SKILL.md"
_SERVER = "Lets it give jobs to agents in other panes, through `panewatch mcp`. Restart it afterwards."
_READERS = ("panes", "wait", "explain", "result")
_OUR_VARIABLES = ("MAM_ROOT", "MAM_AUTOSTART", "MAM_ENGINE_CAS")


def additions(context: Context) -> list[Addition]:
    offer = {"claude": _for_claude, "codex": _for_codex}.get(context.profile.name)
    return offer(context) if offer else []


def _for_claude(context: Context) -> list[Addition]:
    folder = context.folder("CLAUDE_CONFIG_DIR", ".claude")
    server = {"type": "stdio", "command": context.executable, "args": ["mcp"]}
    return [
        _skill(folder),
        Entry(_SERVER, context.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json", ("mcpServers", "panewatch"), server),
        Items(
            "Lets it list panes, wait for jobs and read their reports without asking. It still asks before the rest.",
            folder / "settings.json",
            ("permissions", "allow"),
            tuple(f"mcp__panewatch__{name}" for name in _READERS),
        ),
    ]


def _for_codex(context: Context) -> list[Addition]:
    folder = context.folder("CODEX_HOME", ".codex")
    server = {
        "command": context.executable,
        "args": ["mcp"],
        # Codex hands a server only the variables that are named.
        "env_vars": [*_OUR_VARIABLES, *connect.VARIABLES],
        "startup_timeout_sec": 30,
    }
    return [_skill(folder), Entry(_SERVER, folder / "config.toml", ("mcp_servers", "panewatch"), server)]


def _skill(folder: Path) -> File:
    path = folder / "skills" / "panewatch" / SKILL.name
    return File("A skill that says how to delegate, and when to believe that a job is done.", path, SKILL.read_text())
