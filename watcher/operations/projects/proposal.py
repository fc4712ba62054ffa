"""A project's file, proposed from what the repository has. Files are read, and none of them is run."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from watcher.files import read_regular
from watcher.git.command import Git

_MAX_READ_BYTES = 1 << 20
_TEST_FOLDERS = ("tests", "test", "__tests__", "spec")
_TEST_FILE = re.compile(r"(_test\.(?:go|py)|\.(?:test|spec)\.[cm]?[jt]sx?)$")
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")


class _Commands(Struct, frozen=True):
    test: str | None = None
    lint: str | None = None


def propose(top: Path) -> str:
    listed = Git(str(top), os.environ).words("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = {name for name in listed if os.path.lexists(top / name)}
    checks = _checks(top, names)
    tests = [name for name in checks if name.startswith("test")]
    kept = [f"keep:{glob}" for glob in _test_globs(names)]
    lines = [
        "# What every job must show. --require adds to it. After an edit, run `panewatch trust`.",
        *(["# keep: holds a job that changes or removes one of these files. New files are allowed."] if kept else []),
        f"require = {json.dumps(['changes', *kept, *tests])}",
        *(["# To run the tests after each turn that you type by hand too, take the next line in."] if tests else []),
        *([f"# after_turn = {json.dumps(tests)}"] if tests else []),
        "",
        "[checks]",
        *(f"{name} = {json.dumps(command)}" for name, command in checks.items()),
        *([] if tests else ['# No tests were found. Name their command here, and add "test" to require.']),
        *([] if tests else ['# test = "./run-tests"']),
    ]
    return "\n".join(lines) + "\n"


def _checks(top: Path, names: Collection[str]) -> dict[str, str]:
    """A Makefile's target speaks for the whole project. Without one, each language has its own."""
    make = _make(top)
    languages = {
        "python": _python(top, names),
        "js": _npm(top, names),
        "rust": _Commands("cargo test", "cargo clippy") if "Cargo.toml" in names else _Commands(),
        "go": _Commands("go test ./...", "go vet ./...") if "go.mod" in names else _Commands(),
    }
    checks: dict[str, str] = {}
    for job in _Commands.__struct_fields__:
        sources = {"make": make} if getattr(make, job) else languages
        found = {source: command for source, commands in sources.items() if (command := getattr(commands, job))}
        checks |= {job if len(found) == 1 else f"{job}-{source}": command for source, command in found.items()}
    return checks


def _make(top: Path) -> _Commands:
    makefile = next(filter(None, (_read(top / name) for name in ("GNUmakefile", "makefile", "Makefile"))), "")
    rules = re.findall(r"^([^\s#:=][^\n#:=]*)::?(?![:=])", makefile, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    test = next((f"make {target}" for target in ("test", "tests", "check") if target in targets), None)
    return _Commands(test, "make lint" if "lint" in targets else None)


def _python(top: Path, names: Collection[str]) -> _Commands:
    tests = sorted(name for name in names if re.search(r"(?:^|/)test[^/]*\.py$|_test\.py$", name))
    if not tests or not any(name in names for name in (*_PYTHON_FILES, *(t for t in tests if t.count("/") < 2))):
        return _Commands()
    settings = "\n".join(_read(top / name) for name in _PYTHON_FILES)
    runner = next((f"{tool} run python" for tool in ("uv", "poetry", "pdm") if f"{tool}.lock" in names), None)
    python = runner or (".venv/bin/python" if (top / ".venv/bin/python").exists() else "python3")
    lint = f"{python} -m ruff check ." if "[tool.ruff" in settings or "ruff.toml" in names else None
    # unittest passes over pytest's plain functions in silence, so it is proposed only where it is plainly in use.
    if "pytest" in settings or not all("TestCase" in _read(top / name) for name in tests[:50]):
        return _Commands(f"{python} -m pytest", lint)
    bare = next((f for f in _TEST_FOLDERS if tests[0].startswith(f"{f}/") and f"{f}/__init__.py" not in names), None)
    return _Commands(f"{python} -m unittest" + (f" discover -s {bare}" if bare else ""), lint)


def _npm(top: Path, names: Collection[str]) -> _Commands:
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
    tool = next((tool for lock, tool in locks.items() if lock in names), "npm")
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        scripts = json.loads(_read(top / "package.json"))["scripts"]
        has_tests = scripts.get("test") and "no test specified" not in scripts["test"]
        test = "bun run test" if tool == "bun" else f"{tool} test"
        return _Commands(test if has_tests else None, f"{tool} run lint" if scripts.get("lint") else None)
    return _Commands()


def _test_globs(names: Collection[str]) -> list[str]:
    """Each matches a file, since `keep:` refuses one that does not."""
    folders = [folder for folder in _TEST_FOLDERS if any(name.startswith(f"{folder}/") for name in names)]
    others = [name for name in names if name.partition("/")[0] not in folders]
    endings = {found[1] for name in others if (found := _TEST_FILE.search(name))}
    prefixed = ["**/test_*.py"] if any(re.search(r"(?:^|/)test_[^/]*\.py$", name) for name in others) else []
    return [*(f"{folder}/**" for folder in folders), *(f"**/*{ending}" for ending in sorted(endings)), *prefixed]


def _read(path: Path) -> str:
    with suppress(OSError):
        return read_regular(path, _MAX_READ_BYTES).decode("utf-8-sig", errors="replace")
    return ""
