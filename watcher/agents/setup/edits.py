"""Adds to one file's text, and takes the same back. No I/O."""

import functools
from pathlib import Path
from typing import Any

from msgspec import Struct

from watcher.agents.setup.additions import Addition, Entry, File, Items, KeyPath
from watcher.agents.setup.json_text import JsonText
from watcher.agents.setup.toml_text import TomlText

_BOM = "\ufeff"
_ABSENT = object()


class Added(Struct, frozen=True, omit_defaults=True):
    """One value that setup put in a file. With no keys, the whole file."""

    keys: KeyPath
    value: Any
    in_list: bool = False
    found_depth: int = 0
    """How many of the keys were there already. The containers below them are ours."""


class Conflict(ValueError):
    """The user's file has something else in that place."""


def add(addition: Addition, text: str | None) -> tuple[str | None, list[Added]]:
    """`text` is None for a file that does not exist. Raises ValueError for one that cannot be added to."""
    if isinstance(addition, File):
        if text not in (None, addition.text):
            raise Conflict("it already exists, with other content")
        return addition.text, [] if text else [Added((), addition.text)]
    document = _parse(addition.path, text or "")
    added = _add_items(document, addition) if isinstance(addition, Items) else _add_entry(document, addition)
    if added and not _is_there(document, added[-1]):
        raise Conflict(f"{'.'.join(addition.keys)} cannot be added to the file as it is laid out")
    return _text_of(document, text) if added else text, added


def take_back(path: Path, text: str, added: list[Added]) -> str | None:
    """Values that the user has changed since are theirs now, and stay. None removes the file."""
    if not added[0].keys:
        return None if any(text == each.value for each in added) else text
    document = _parse(path, text)
    for each in reversed(added):
        if _is_there(document, each):
            found = _lookup(document.value, each.keys)
            document.remove(each.keys, len(found) - 1 - found[::-1].index(each.value) if each.in_list else None)
            for depth in range(len(each.keys), each.found_depth, -1):
                if _lookup(document.value, each.keys[:depth]) in ({}, []):
                    document.remove(each.keys[:depth])
    return _text_of(document, text)


def _add_items(document: JsonText | TomlText, addition: Items) -> list[Added]:
    keys, found = addition.keys, _lookup(document.value, addition.keys)
    if found is _ABSENT:
        depth = _put(document, keys, [*addition.default, *addition.items])
        # Once our items are out again, the list goes too, unless the user has edited it.
        bare_list = Added(keys, list(addition.default), False, depth)
        return [bare_list, *(Added(keys, item, True, len(keys)) for item in addition.items)]
    if not isinstance(found, list):
        raise Conflict(f"{'.'.join(keys)} is not a list")
    missing = [item for item in addition.items if item not in found]
    for item in missing:
        document.append(keys, item)
    return [Added(keys, item, True, len(keys)) for item in missing]


def _add_entry(document: JsonText | TomlText, addition: Entry) -> list[Added]:
    found = _lookup(document.value, addition.keys)
    if found is _ABSENT:
        return [Added(addition.keys, addition.value, False, _put(document, addition.keys, addition.value))]
    if found != addition.value:
        raise Conflict(f"{'.'.join(addition.keys)} is already set to something else")
    return []


def _put(document: JsonText | TomlText, keys: KeyPath, value: Any) -> int:
    depth = next(depth for depth in range(len(keys)) if _lookup(document.value, keys[: depth + 1]) is _ABSENT)
    if not isinstance(_lookup(document.value, keys[:depth]), dict):
        raise Conflict(f"{'.'.join(keys[:depth]) or 'its top level'} is not a table of settings")
    document.put(keys[: depth + 1], functools.reduce(lambda inner, key: {key: inner}, keys[:depth:-1], value))
    return depth


def _is_there(document: JsonText | TomlText, added: Added) -> bool:
    found = _lookup(document.value, added.keys)
    return isinstance(found, list) and added.value in found if added.in_list else bool(found == added.value)


def _lookup(value: Any, keys: KeyPath) -> Any:
    for key in keys:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _parse(path: Path, text: str) -> JsonText | TomlText:
    return (TomlText if path.suffix == ".toml" else JsonText)(text.removeprefix(_BOM))


def _text_of(document: JsonText | TomlText, original: str | None) -> str:
    return (_BOM if original and original.startswith(_BOM) else "") + document.text
