"""Files that are only partly about tests. Those parts are put back, while new dependencies and versions stay."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import tomlkit
from msgspec import Struct

from policy.old_tests.names import split
from policy.old_tests.references import scripts_for_tests

Table = dict[str, Any]
Key = tuple[str, ...]

_NODE_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap", "c8", "nyc")
_NOT_A_VERSION = re.compile(r"[/:]|^\.")
_CARGO_TARGETS = ("bin", "example", "bench")
_UNREADABLE = (ValueError, TypeError, KeyError, RecursionError, configparser.Error)


class _Format(Struct, frozen=True):
    load: Callable[[str], Table]
    dump: Callable[[Table], str]
    parts: tuple[str, ...]
    """Each is a path of keys, with spaces between them, and may have wildcards."""
    lists_of_packages: tuple[str, ...] = ()
    """These may grow. To drop a package from one drops its tests."""


def _load_json(text: str) -> Table:
    return {**json.loads(text or "{}")}


def _dump_json(table: Table) -> str:
    return json.dumps(table, indent=2) + "\n"


def _load_ini(text: str) -> Table:
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump_ini(table: Table) -> str:
    lines = []
    for section, settings in table.items():
        lines += [f"[{section}]", *(f"{key} = {value}".replace("\n", "\n    ") for key, value in settings.items()), ""]
    return "\n".join(lines)


def _load_cargo(text: str) -> Table:
    """With targets by name, so that a path of keys reaches into one."""
    table = tomllib.loads(text)
    return table | {kind: {one["name"]: one for one in table[kind]} for kind in _CARGO_TARGETS if kind in table}


def _dump_cargo(table: Table) -> str:
    kinds = (kind for kind in _CARGO_TARGETS if kind in table)
    return tomlkit.dumps(table | {kind: [{"name": name} | one for name, one in table[kind].items()] for kind in kinds})


_FORMATS = {
    "pyproject.toml": _Format(
        tomllib.loads,
        tomlkit.dumps,
        (
            *(f"tool {tool}" for tool in ("pytest*", "coverage", "tox", "poe", "taskipy")),
            *(f"tool {scripts}" for scripts in ("pdm scripts", "rye scripts", "pixi tasks", "hatch envs * scripts")),
            *("tool hatch envs hatch-test *args", "tool hatch envs * env-vars", "tool uv sources pytest"),
            *("project entry-points pytest11", "tool poetry plugins pytest11"),
            *("project scripts pytest", "tool poetry scripts pytest"),
        ),
    ),
    "setup.cfg": _Format(
        _load_ini, _dump_ini, ("tool:pytest", "pytest", "coverage:*", "tox:*", "testenv*", "*entry_points pytest11")
    ),
    "tox.ini": _Format(_load_ini, _dump_ini, ("pytest", "coverage:*", "tox", "testenv*", "base", "DEFAULT")),
    "package.json": _Format(
        _load_json,
        _dump_json,
        (*_NODE_RUNNERS, "babel", "config", "wireit", *(f"bin {name}" for name in (*_NODE_RUNNERS, "node"))),
        ("workspaces", "workspaces packages"),
    ),
    "Cargo.toml": _Format(
        _load_cargo,
        _dump_cargo,
        (
            *("test", "package auto*", "profile test", "profile dev debug-assertions", "profile dev overflow-checks"),
            *("workspace default-members", "workspace exclude"),
            *(f"lib {key}" for key in ("test", "doctest", "harness")),
            *(f"{kind} * {key}" for kind in ("bin", "example") for key in ("test", "harness", "required-features")),
        ),
        ("workspace members",),
    ),
}


def is_mixed(path: str) -> bool:
    return split(path)[1] in _FORMATS


def package_scripts(text: str, command: str) -> str:
    """The commands in a package.json that its tests run."""
    with suppress(*_UNREADABLE):
        scripts = _scripts(_load_json(text.removeprefix("\ufeff")))
        return "\n".join(str(scripts[name]) for name in scripts_for_tests(scripts, command))
    return ""


def parts_for_tests(path: str, old: str, new: str, command: str = "") -> tuple[str, str]:
    """Of both versions, only the parts about tests that differ. A file that cannot be read counts whole."""
    try:
        form, before, after, keys = _compare(path, old, new, command)
        shown = (form.dump(_with_values({}, table, keys)) for table in (before, after))
        return (next(shown), next(shown)) if keys else ("", "")
    except _UNREADABLE:
        return old, new


def put_back(path: str, old: str, new: str, command: str = "", is_new_package: bool = False) -> str:
    """The new text with the old one's parts about tests. A file that is absent has an empty text."""
    try:
        form, before, after, keys = _compare(path, old, new, command)
        if is_new_package and ("scripts", "test") in keys:
            # It has no old tests, and `npm test --workspaces` fails on a package with no such script.
            before = {"scripts": {"test": "exit 0"}}
        return form.dump(_with_values(after, before, keys)) if keys else new
    except _UNREADABLE:
        return old


def _compare(path: str, old: str, new: str, command: str) -> tuple[_Format, Table, Table, list[Key]]:
    form = _FORMATS[split(path)[1]]
    before, after = (form.load(text.removeprefix("\ufeff")) for text in (old, new))
    keys = {key for table in (before, after) for part in form.parts for key in _matching(table, part.split())}
    if form is _FORMATS["package.json"]:
        keys.update(_of_package(before, command), _of_package(after, command))
    for key in (tuple(part.split()) for part in form.lists_of_packages):
        if isinstance(was := _value(before, key), list) and any(one not in (_value(after, key) or ()) for one in was):
            keys.add(key)
    for section in [key[0] for key in keys if key[0].startswith("testenv") and key[0] in before and key[0] in after]:
        keys.remove((section,))
        keys.update((section, name) for name in {*before[section], *after[section]} - {"deps", "extras"})
    return form, before, after, sorted(key for key in keys if _value(before, key) != _value(after, key))


def _of_package(table: Table, command: str) -> Iterator[Key]:
    yield from (("scripts", name) for name in scripts_for_tests(_scripts(table), command))
    # A runner may get a new version, but not be swapped for another package.
    for key in (key for name in _NODE_RUNNERS for key in _matching(table, ["*", name])):
        if _NOT_A_VERSION.search(str(_value(table, key)).removeprefix("catalog:")) and key[0] != "scripts":
            yield key


def _scripts(table: Table) -> Table:
    return {**table.get("scripts", {})}


def _matching(table: object, patterns: list[str]) -> Iterator[Key]:
    if not patterns:
        yield ()
    elif isinstance(table, dict):
        for name in (name for name in table if fnmatchcase(name, patterns[0])):
            yield from ((name, *rest) for rest in _matching(table[name], patterns[1:]))


def _value(table: Any, key: Key) -> Any:
    for name in key:
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _with_values(target: Table, source: Table, keys: list[Key]) -> Table:
    for key in keys:
        if (value := _value(source, key)) is not None:
            table = target
            for name in key[:-1]:
                table = table.setdefault(name, {})
            table[key[-1]] = value
        elif _value(target, key) is not None:
            _delete(target, key)
    return target


def _delete(table: Table, key: Key) -> None:
    """With the tables that this leaves empty."""
    if key[1:]:
        _delete(table[key[0]], key[1:])
    if not key[1:] or not table[key[0]]:
        del table[key[0]]
