"""What lets an agent lead the others: the skill, and the MCP server."""

from pathlib import Path

from watcher.agents.setup.additions import File
from watcher.panes import connect

SKILL = Path(__file__).with_name("skill") / "SKILL.md"
SERVER_WHY = "Lets it give jobs to agents in other panes, through `panewatch mcp`. Restart it afterwards."
READING_TOOLS = ("panes", "wait", "explain", "result", "queue_wait")
SERVER_VARIABLES = ("MAM_ROOT", "MAM_AUTOSTART", "MAM_ENGINE_CAS", *connect.VARIABLES)


def skill(folder: Path) -> File:
    path = folder / "skills" / "panewatch" / SKILL.name
    return File("A skill that says how to delegate, and when to believe that a job is done.", path, SKILL.read_text())
