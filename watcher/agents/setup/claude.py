"""Claude Code: the permission rules that `panewatch run` passes as flags."""

from watcher.agents.launch import flag_values
from watcher.agents.setup.additions import Addition, Context, Items

_FLAG = "--allowedTools="


def additions(context: Context) -> list[Addition]:
    return [
        Items(
            "Lets Claude Code write and seal a job's report without asking. Running panes pick it up in seconds.",
            context.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
            ("permissions", "allow"),
            flag_values(context.profile, _FLAG, context.executable),
        )
    ]
