"""Claude Code: the permission rules that `panewatch run` passes as flags."""

import shlex

from watcher.agents.setup.additions import Addition, Context, Items

_FLAG = "--allowedTools="


def additions(context: Context) -> list[Addition]:
    rules = (word.removeprefix(_FLAG) for word in context.profile.run.args if word.startswith(_FLAG))
    return [
        Items(
            "Lets Claude Code write and seal a job's report without asking. Running panes pick it up in seconds.",
            context.folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
            ("permissions", "allow"),
            tuple(rule.replace("{panewatch}", shlex.quote(context.executable)) for rule in rules),
        )
    ]
