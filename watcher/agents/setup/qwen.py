"""Qwen Code: the permission rules that `panewatch run` passes as flags."""

import shlex

from watcher.agents.setup.additions import Addition, Context, Items

_FLAG = "--allowed-tools="


def additions(context: Context) -> list[Addition]:
    rules = (word.removeprefix(_FLAG) for word in context.profile.run.args if word.startswith(_FLAG))
    return [
        Items(
            "Lets Qwen Code write and seal a job's report without asking. Restart Qwen Code afterwards.",
            context.folder("QWEN_HOME", ".qwen") / "settings.json",
            ("permissions", "allow"),
            tuple(rule.replace("{panewatch}", shlex.quote(context.executable)) for rule in rules),
        )
    ]
