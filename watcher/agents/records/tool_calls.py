"""The tool calls that an agent's record shows as unfinished. A dialog that the screen cuts is about one of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol, runtime_checkable

from msgspec import Struct

_DIRECT = frozenset(("command", "commands", "file_path", "filePath", "path", "patchText", "input", "plan"))


class ToolCall(Struct, frozen=True):
    tool: str
    arguments: Mapping[str, object]

    @property
    def values(self) -> list[tuple[str, str]]:
        """Every argument that says something, by its dotted name. Those of several lines come last."""
        return sorted(_flattened("", self.arguments), key=lambda pair: "\n" in pair[1])

    @property
    def text(self) -> str:
        return "\n".join([self.tool, *(_labelled(name, value) for name, value in self.values)]).strip("\n")


@runtime_checkable
class ListsCalls(Protocol):
    """A reader that can complete a dialog. It is asked after `read`, and only while a cut dialog is on screen."""

    def open_calls(self) -> tuple[ToolCall, ...] | None:
        """All that the dialog could be about, or none if some cannot be read. None while the record catches up."""


def unless_delegating(calls: Iterable[ToolCall]) -> tuple[ToolCall, ...]:
    """For a reader that cannot see a sub-agent's calls. Any call but a command, an edit or a plan may run one."""
    every = tuple(calls)
    direct = all(_DIRECT & call.arguments.keys() and "prompt" not in call.arguments for call in every)
    return every if direct else ()


def _flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(f"{name}.{key}" if name else str(key), item)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _flattened(f"{name}.{number}" if len(value) > 1 else name, item)
    elif value is not None:
        yield name, value.replace("\r\n", "\n") if isinstance(value, str) else str(value).lower()


def _labelled(name: str, value: str) -> str:
    """The count of lines shows where a value ends, whatever it holds."""
    lines = value.removesuffix("\n")
    count = lines.count("\n") + 1
    return f"{name} ({count} lines):\n{lines}" if count > 1 else f"{name}: {lines}"
