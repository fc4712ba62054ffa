"""Bringing a project's file of release 0.2 up to date. What the user wrote in it stays."""

import re
from typing import Any

import tomlkit
from tomlkit.items import Array

from watcher.operations.projects.ecosystems import runner_named
from watcher.operations.projects.proposal import OLD_TESTS_COMMENT, Proposal, ProposedCheck, toml_string

# What `init` of 0.2 could write.
_KEEP_COMMENT = "# keep: holds a job that changes or removes one of these files. New files are allowed."
_KEEP = re.compile(
    r"keep:((tests?|__tests__|spec)/\*\*|\*\*/(test_\*\.py|\*_test\.(go|py)|\*\.(test|spec)\.[cm]?[jt]sx?))"
)
_TEST_NAME = re.compile(r"test(-(python|js|rust|go))?")
_TEST_COMMAND = re.compile(
    r"""make\ (tests?|check) | (npm|pnpm|yarn|bun\ run|cargo)\ test | go\ test\ \./\.\.\.
      | ((uv|poetry|pdm)\ run\ python|\.venv/bin/python|python3)\ -m\ (pytest|unittest(\ discover\ -s\ \w+)?)""",
    re.VERBOSE,
)


def upgrade(text: str, proposal: Proposal, with_results: bool = True) -> str | None:
    """`text` is a sound file. None if it is up to date, or requires no test that `old-tests` could run."""
    document = tomlkit.parse(text)
    require, checks = document.get("require", []), document.get("checks", {})
    tests = [name for name in checks if _TEST_NAME.fullmatch(name) and name in require]
    if "old-tests" in require or "setup" in document or any("results" in _table(checks[name]) for name in tests):
        return None
    commands = [_table(checks[name])["run"] for name in tests]
    if len(tests) == len(proposal.tests) and tests and all(map(_TEST_COMMAND.fullmatch, commands)):
        _replace_tests(document, tests, proposal)
    elif "test" in tests:
        command = _table(checks["test"])["run"]
        _set_check(checks, "test", ProposedCheck(command, runner_named(command) if with_results else None))
    else:
        return None
    for line in [line for line in require if _KEEP.fullmatch(line)]:
        require.remove(line)
    require.append("old-tests")
    if proposal.setup:
        # As a new key it would come last, between [checks] and the comment above that.
        require.trivia.trail = f"\n{proposal.setup_line}{require.trivia.trail}"
    still_keeps = any(line.startswith("keep:") for line in require)
    return tomlkit.dumps(document).replace(_KEEP_COMMENT, f"{_KEEP_COMMENT}\n" * still_keeps + OLD_TESTS_COMMENT)


def _replace_tests(document: Any, tests: list[str], proposal: Proposal) -> None:
    """With several languages, 0.2 had no check named `test`. The one that the proposal lacks takes that name."""
    checks = document["checks"]
    for old in [name for name in tests if name not in proposal.tests][:1]:
        checks["test"] = checks.pop(old)
        for listed in (document["require"], document.get("after_turn")):
            if isinstance(listed, Array) and old in listed:
                listed[listed.index(old)] = "test"
    for name in proposal.tests:
        if name in checks:
            _set_check(checks, name, proposal.checks[name])


def _set_check(checks: Any, name: str, check: ProposedCheck) -> None:
    if isinstance(checks[name], str):
        checks[name] = check.as_toml()
    else:
        checks[name].update({"run": toml_string(check.run)} | ({"results": check.results} if check.results else {}))


def _table(check: Any) -> Any:
    return {"run": check} if isinstance(check, str) else check
