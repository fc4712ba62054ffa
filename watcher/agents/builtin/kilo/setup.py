"""Kilo: the permission rules that `panewatch run` passes in the environment."""

from watcher.agents.builtin.opencode.setup import permission_rules
from watcher.agents.setup.additions import Addition, SetupTarget


def additions(target: SetupTarget) -> list[Addition]:
    return permission_rules(target, "Kilo")
