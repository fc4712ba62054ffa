"""Edits TOML, keeping its comments and order."""

import functools
import operator
import tomllib
from typing import Any

import tomlkit

from watcher.agents.setup.additions import KeyPath


class TomlText:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless the text is TOML."""
        tomllib.loads(text)
        self._crlf = "\r\n" in text and "\n" not in text.replace("\r\n", "")
        self._document = tomlkit.parse(text.replace("\r\n", "\n") if self._crlf else text)

    @property
    def text(self) -> str:
        text = self._document.as_string()
        return text.replace("\n", "\r\n") if self._crlf else text

    @property
    def value(self) -> Any:
        return tomllib.loads(self.text)

    def put(self, keys: KeyPath, value: Any) -> None:
        self._find(keys[:-1])[keys[-1]] = value

    def append(self, keys: KeyPath, item: str) -> None:
        self._find(keys).append(item)

    def remove(self, keys: KeyPath, index: int | None = None) -> None:
        """The value at `keys`, or one item of the list there."""
        if index is None:
            del self._find(keys[:-1])[keys[-1]]
        else:
            del self._find(keys)[index]

    def _find(self, keys: KeyPath) -> Any:
        return functools.reduce(operator.getitem, keys, self._document)
