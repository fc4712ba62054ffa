"""Qwen Code: the permission rules that `panewatch run` passes as flags."""

from watcher.agents.launch import flag_values
from watcher.agents.setup.additions import Addition, Items, SetupTarget

_FLAG = "--allowed-tools="


def additions(target: SetupTarget) -> list[Addition]:
    return [
        Items(
            "Lets Qwen Code write and seal a job's report without asking. Restart Qwen Code afterwards.",
            target.folder("QWEN_HOME", ".qwen") / "settings.json",
            ("permissions", "allow"),
            flag_values(target.profile, _FLAG, target.executable),
        )
    ]
