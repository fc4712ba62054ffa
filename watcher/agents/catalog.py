"""Load the packaged agent profiles, and the user's own on top of them."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from policy.jobs.record import why_format_is_too_new
from watcher.agents import builtin
from watcher.agents.profile import Condition, Profile, RowRule, ScreenRules
from watcher.errors import BadInput

MAX_PROFILE_BYTES = 256 * 1024

Table = dict[str, Any]

_RULE_TABLES = ("rules", "setbacks", "background", "compacting")
_OUTLINE_TABLES = re.compile(r"\n\[(?:process|records)\](?:\n(?!\[).*)*")
_NOT_INHERITED = ("name", "process", "tested_version", "oldest_tested_version")


class Catalog(Mapping[str, Profile]):
    """A packaged profile is parsed when it is first asked for, so a command pays only for the agents that it meets."""

    def __init__(self, packaged: Mapping[str, Path]) -> None:
        self._paths = dict(packaged)
        self._tables: dict[str, Table] = {}
        self._profiles: dict[str, Profile] = {}

    def __getitem__(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = _convert(self._extended(name), self._paths[name])
        return self._profiles[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    @cached_property
    def outlines(self) -> list[Profile]:
        return [self._profiles.get(name) or _outline(name, path) for name, path in self._paths.items()]

    def add(self, path: Path) -> str:
        """Returns the name of the profile that the file changes or adds."""
        table = _read(path)
        name = str(table.setdefault("name", path.stem))
        self._tables[name] = _merged(self._table(name) if name in self else {}, table)
        self._paths[name] = path
        return name

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = _read(self._paths[name])
        return self._tables[name]

    def _extended(self, name: str, heirs: tuple[str, ...] = ()) -> Table:
        """The table on top of those that it extends, with no `extends` left in it."""
        table, path = dict(self._table(name)), self._paths[name]
        base = table.pop("extends", None)
        if base is None:
            return table
        if not isinstance(base, str) or base not in self:
            raise _refusal(path, f"extends: there is no profile called {base!r} (there are {', '.join(self)})")
        if base in (*heirs, name):
            raise _refusal(path, f"extends: {' extends '.join((*heirs, name, base))}, which is a circle")
        inherited = self._extended(base, (*heirs, name))
        return _merged({key: value for key, value in inherited.items() if key not in _NOT_INHERITED}, table)


def load_profiles(user_dir: Path) -> Mapping[str, Profile]:
    """A user's file changes the profile that has its `name` (by default the file's own), or adds one."""
    catalog = Catalog(builtin.profile_paths())
    own = {catalog.add(path): path for path in sorted(user_dir.glob("[!.]*.toml"))}
    for name, path in own.items():
        if problem := next(problems(catalog[name]), None):
            raise _refusal(path, problem)
    return catalog


def outlines(profiles: Mapping[str, Profile]) -> Iterable[Profile]:
    """Every profile, for a search through all of them. Only `name`, `process` and `records.session_env` are set."""
    return profiles.outlines if isinstance(profiles, Catalog) else profiles.values()


def session_variables(profiles: Mapping[str, Profile]) -> list[str]:
    return [name for outline in outlines(profiles) if (name := outline.records.session_env)]


def _outline(name: str, path: Path) -> Profile:
    """A test holds each packaged file to the layout that this relies on."""
    tables = _OUTLINE_TABLES.findall(path.read_text(encoding="utf-8"))
    return _convert(tomllib.loads("".join(tables)) | {"name": name}, path)


def problems(profile: Profile) -> Iterator[str]:
    """What the types cannot catch. This compiles every pattern, so the packaged profiles leave it to their tests."""
    from watcher.agents.screen.patterns import fault

    reader = profile.records.reader
    if log := profile.records.log:
        from watcher.agents.records.described.faults import faults

        yield from (f"records.log.{fault}" for fault in faults(log, profile.screen.rules))
    elif reader is not None and builtin.module(reader, "reader") is None:
        yield f"records.reader: there is no reader called {reader!r}"
    for key, pattern in _patterns(profile):
        if cause := fault(pattern):
            yield f"{key}: not an RE2 pattern ({cause})"
    for key, rule in _conditions(profile.screen):
        if not rule.when:
            yield f"{key}.when: a rule must test at least one region"


def _conditions(screen: ScreenRules) -> Iterator[tuple[str, Condition]]:
    for table in _RULE_TABLES:
        for rule_id, rule in getattr(screen, table).items():
            yield f"screen.{table}.{rule_id}", rule


def _patterns(profile: Profile) -> Iterator[tuple[str, str]]:
    screen = profile.screen
    patterns = {"process.title": profile.process.title, "screen.entry": screen.entry, "screen.sidebar": screen.sidebar}
    if screen.box:
        patterns |= {f"screen.box.{key}": value for key, value in msgspec.structs.asdict(screen.box).items()}
    for key in ("hint", "details", "buttons", "new_session", "cut", "ticks"):
        patterns[f"screen.dialog.{key}"] = getattr(screen.dialog, key)
    for key in ("text_option", "notes", "notes_hint", "placeholder", "submit", "extra_option"):
        patterns[f"screen.dialog.question.{key}"] = getattr(screen.dialog.question, key)
    patterns |= {f"screen.dialog.tops[{index}]": top for index, top in enumerate(screen.dialog.tops)}
    for key, rule in _conditions(screen):
        patterns |= {f"{key}.when.{region}": pattern for region, pattern in rule.when.items()}
        patterns |= {f"{key}.unless.{region}": pattern for region, pattern in rule.unless.items()}
        patterns |= {f"{key}.{label}": getattr(rule, label, None) for label in ("approve", "deny")}
    return ((key, pattern) for key, pattern in patterns.items() if pattern is not None)


def _read(path: Path) -> Table:
    try:
        if not path.is_file() or path.stat().st_size > MAX_PROFILE_BYTES:
            raise _refusal(path, f"a profile must be a regular file of at most {MAX_PROFILE_BYTES // 1024} KiB")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise _refusal(path, f"cannot be read as UTF-8 TOML ({error})") from error
    if why := why_format_is_too_new(table.get("format"), path):
        raise BadInput(why)
    return table


def _merged(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def _convert(table: Table, path: Path) -> Profile:
    try:
        return msgspec.convert(table, Profile)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        key = place.rpartition("$")[2].strip("`.")
        if "[...]" in key:
            key = _with_rule_id(key, table)
        raise _refusal(path, f"{key}: {cause}" if key else cause) from error


def _with_rule_id(key: str, table: Table) -> str:
    """msgspec leaves a table's keys out of its path, so find the rule that it stopped at."""
    group = key.partition("[")[0].removeprefix("screen.")
    if group in _RULE_TABLES:
        for rule_id, rule in table["screen"][group].items():
            try:
                msgspec.convert({group: {rule_id: rule}}, ScreenRules)
            except msgspec.ValidationError:
                return key.replace("[...]", f".{rule_id}", 1).replace("[...]", "")
    if group == "records.log.rows":
        for rule_id, rule in table["records"]["log"]["rows"].items():
            try:
                msgspec.convert(rule, RowRule)
            except msgspec.ValidationError:
                return key.replace("[...]", f".{rule_id}", 1)
    return key.replace("[...]", "")


def _refusal(path: Path, problem: str) -> BadInput:
    return BadInput(f"{path}: {problem}. Correct the file, or move it out of that folder.")
