"""Reading `.panewatch.toml`. An agent may have written it, so nothing in it counts until it is trusted."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from policy.jobs.check_records import NamedCommand
from policy.requirements import OLD_TESTS, TEST, kind_of
from watcher.checks import PROJECT_FILE
from watcher.checks.kinds.named import NAME
from watcher.checks.requirements import FORMS, KINDS, MAX_REQUIREMENT_CHARS, parse_requirement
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
    results: str | None = None


class Project(Struct, frozen=True):
    top: str
    require: tuple[str, ...]
    after_turn: tuple[str, ...]
    checks: dict[str, NamedCheck]
    setup: str | None = None
    test_files: tuple[str, ...] = ()

    def command(self, name: str) -> NamedCommand:
        one = self.checks[name]
        return NamedCommand(name, one.run, self.top, one.timeout_seconds, one.results, self.setup, self.test_files)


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
        _refuse_unknown_keys(table, ("require", "after_turn", "setup", "test_files", "checks"))
        checks = _checks(_typed("checks", table.get("checks", {}), dict[str, Any], "a table"))
        require, after_turn = _listed(table, "require", checks), _listed(table, "after_turn", checks)
        setup = _setup(table, checks, (*require, *after_turn))
        return Project(str(top), require, after_turn, checks, setup, _test_files(table))
    except (_Fault, ValueError, RecursionError) as error:
        raise BadInput(f"{top / PROJECT_FILE}: {error}. Fix that, then run `panewatch trust`.") from error


def _checks(table: dict[str, Any]) -> dict[str, NamedCheck]:
    if len(table) > MAX_CHECKS:
        raise _Fault("checks", f"there are {len(table)}, and the limit is {MAX_CHECKS}")
    return {name: _check(name, value) for name, value in table.items()}


def _check(name: str, value: object) -> NamedCheck:
    key = f"checks.{name}"
    if name in ("require", "after_turn") or (name == "test_files" and isinstance(value, list)):
        raise _Fault(key, "this key belongs above the line [checks]")
    if not NAME.fullmatch(name):
        raise _Fault(key, "use up to 64 ASCII letters, digits, `_`, `.` and `-`, and start with a letter or digit")
    if kind_of(name) != "named":
        raise _Fault(key, "--require has its own meaning for that word, so the check needs another name")
    form = 'a command in quotes, or {run = "COMMAND", timeout = "2m"}'
    table = {"run": value} if isinstance(value, str) else _typed(key, value, dict[str, Any], form)
    _refuse_unknown_keys(table, ("run", "timeout", "results"), f"{key}.")
    run = _command(key, _typed(f"{key}.run", table.get("run", ""), str, "a command in quotes"))
    seconds = _seconds(f"{key}.timeout", table["timeout"]) if "timeout" in table else None
    return NamedCheck(run, seconds, _results(f"{key}.results", table["results"]) if "results" in table else None)


def _command(key: str, run: str) -> str:
    if not run.strip():
        raise _Fault(key, "it has no command to run")
    if has_controls(run) or len(run) > MAX_REQUIREMENT_CHARS:
        raise _Fault(key, f"a command must have no control characters, and at most {MAX_REQUIREMENT_CHARS} characters")
    if "\xa0" in run:
        raise _Fault(key, "it has a no-break space, which the shell does not take for a space")
    return run


def _results(key: str, value: object) -> str:
    from watcher.checks.results.run import parse_results

    try:
        return parse_results(_typed(key, value, str, 'a runner or a path in quotes, such as "pytest"'))
    except BadInput as error:
        raise _Fault(key, str(error)) from error


def _setup(table: dict[str, Any], checks: dict[str, NamedCheck], listed: tuple[str, ...]) -> str | None:
    if "setup" in table:
        return _command("setup", _typed("setup", table["setup"], str, "a command in quotes"))
    # A check may have that name, but one that nothing asks for is more likely the key in the wrong place.
    if "setup" in checks and "setup" not in listed and OLD_TESTS in listed:
        raise _Fault("checks.setup", "this key belongs above the line [checks]")
    return None


def _test_files(table: dict[str, Any]) -> tuple[str, ...]:
    globs = _typed("test_files", table.get("test_files", ()), tuple[str, ...], 'a list of globs, such as ["spec/**"]')
    if len(globs) > MAX_LISTED:
        raise _Fault("test_files", f"it lists {len(globs)}, and the limit is {MAX_LISTED}")
    for glob in globs:
        if has_controls(glob) or len(glob) > MAX_REQUIREMENT_CHARS or not KINDS["keep"].accepts(glob):
            raise _Fault("test_files", f"{glob[:80]!r} is not a glob inside the work tree. Write one such as spec/**")
    return globs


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
        if requirement.kind == OLD_TESTS and TEST not in checks:
            raise _Fault(key, f"{OLD_TESTS} runs the check {TEST!r}, and [checks] has none of that name")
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
            raise _Fault(prefix + key, f"there is no such key. The keys are {', '.join(known)}")
