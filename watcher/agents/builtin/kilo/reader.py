"""Kilo keeps OpenCode's database under its own name."""

from watcher.agents.builtin.opencode.reader import Brand, OpenCodeReader
from watcher.agents.records.reader import AgentProcess, Reader

_KILO = Brand("Kilo", home_title="Kilo CLI", session_title="Kilo CLI | ")


def open_reader(process: AgentProcess) -> Reader:
    return OpenCodeReader(process, _KILO)
