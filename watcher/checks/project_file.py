"""Reading `.panewatch.toml`. An agent may have written it, so nothing in it counts until it is trusted."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from policy.requirements import kind_of
from watcher.checks import PROJECT_FILE
from watcher.checks.kinds.named import NAME
from watcher.checks.requirements import FORMS, MAX_REQUIREMENT_CHARS, parse_requirement
from watcher.config import parse_duration
from watcher.errors import BadInput
from watcher.files import read_regular
from watcher.text import has_controls, one_line

MAX_FILE_BYTES = 64 << 10
MAX_CHECKS = 64
MAX_LISTED = 32

Value = TypeVar("Value")


class NamedCheck(Struct, frozen=True):
    run: str
    timeout_seconds: float | None = None


class Project(Struct, frozen=True):
    top: str
    require: tuple[str, ...]
    after_turn: tuple[str, ...]
    checks: dict[str, NamedCheck]


class _Fault(Exception):
    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{one_line(key, 80)}: {cause.rstrip('.')}")


def read_text(path: Path) -> str | None:
    """None if there is no such file. Raises BadInput."""
    try:
        return read_regular(path, MAX_FILE_BYTES).decode("utf-8-sig").replace("\r\n", "\n")
    except FileNotFoundError:
        return None
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. It must be text of up to {MAX_FILE_BYTES >> 10} KB.") from error


def parse_project(text: str, top: Path) -> Project:
    """Raises BadInput, with the file, the key and the cause."""
    try:
        table = tomllib.loads(text)
        _refuse_unknown_keys(table, ("require", "after_turn", "checks"))
        checks = _checks(_typed("checks", table.get("checks", {}), dict[str, Any], "a table"))
        return Project(str(top), _listed(table, "require", checks), _listed(table, "after_turn", checks), checks)
    except (_Fault, ValueError, RecursionError) as error:
        raise BadInput(f"{top / PROJECT_FILE}: {error}. Mend that, then run `panewatch trust`.") from error


def _checks(table: dict[str, Any]) -> dict[str, NamedCheck]:
    if len(table) > MAX_CHECKS:
        raise _Fault("checks", f"there are {len(table)}, and the limit is {MAX_CHECKS}")
    return {name: _check(name, value) for name, value in table.items()}


def _check(name: str, value: object) -> NamedCheck:
    key = f"checks.{name}"
    if name in ("require", "after_turn"):
        raise _Fault(key, "this key belongs above the line [checks]")
    if not NAME.fullmatch(name):
        raise _Fault(key, "a name starts with an ASCII letter or digit, and has up to 64 of those, `_`, `.` and `-`")
    if kind_of(name) != "named":
        raise _Fault(key, "that is a kind of --require, so the check needs another name")
    form = 'a command in quotes, or {run = "COMMAND", timeout = "2m"}'
    table = {"run": value} if isinstance(value, str) else _typed(key, value, dict[str, Any], form)
    _refuse_unknown_keys(table, ("run", "timeout"), f"{key}.")
    run = _typed(f"{key}.run", table.get("run", ""), str, "a command in quotes")
    if not run.strip():
        raise _Fault(key, "it has no command to run")
    if has_controls(run) or len(run) > MAX_REQUIREMENT_CHARS:
        raise _Fault(key, f"a command has no control characters, and at most {MAX_REQUIREMENT_CHARS} characters")
    if "\xa0" in run:
        raise _Fault(key, "it has a no-break space, which the shell does not take for a space")
    return NamedCheck(run, _seconds(f"{key}.timeout", table["timeout"]) if "timeout" in table else None)


def _seconds(key: str, value: object) -> float:
    try:
        seconds = parse_duration(str(value)[:80])
    except BadInput as error:
        raise _Fault(key, str(error)) from error
    if not seconds:
        raise _Fault(key, "it must be more than 0")
    return seconds


def _listed(table: dict[str, Any], key: str, checks: dict[str, NamedCheck]) -> tuple[str, ...]:
    texts = _typed(key, table.get(key, ()), tuple[str, ...], 'a list of strings, such as ["test"]')
    if len(texts) > MAX_LISTED:
        raise _Fault(key, f"it lists {len(texts)}, and the limit is {MAX_LISTED}")
    spelled = []
    for text in texts:
        try:
            requirement = parse_requirement(text)
        except BadInput as error:
            raise _Fault(key, f"{text[:80]!r} is not understood. Write one of: {FORMS}") from error
        if requirement.kind == "named" and text not in checks:
            raise _Fault(key, f"[checks] has no {text!r}")
        spelled.append(requirement.text)
    return tuple(dict.fromkeys(spelled))


def _typed(key: str, value: object, expected: type[Value], form: str) -> Value:
    try:
        return msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        raise _Fault(key, f"it must be {form}") from error


def _refuse_unknown_keys(table: dict[str, Any], known: tuple[str, ...], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            raise _Fault(prefix + key, f"there is no such key, only {', '.join(known)}")
