"""pytest, through a plugin. `--junitxml` would keep only the last of two runs, and displace the project's own."""

import os
import re
import shutil
from pathlib import Path

from policy.gate.per_test import CaseResult, RunResults, with_totals
from watcher.checks.results import Launch, Runner, totals
from watcher.checks.results.journal import HOOKS

_MODULE = "panewatch_pytest_plugin"
_SUMMARY = re.compile(r"^(?:=+ )?(no tests ran|\d+ [a-z][a-z\d, ]*) in [\d.]+s\b", re.MULTILINE)
_FAILURE = re.compile(r"^(?:FAILED|ERROR) (\S+\.py\b.*?)(?: - (.*))?$", re.MULTILINE)
# tox starts its commands with few of our variables. These are its names in an INI file, and in the two kinds of TOML.
_TOX_PASSES = ";".join(
    f"{table}.pass_env+=PYTHONPATH" for table in ("testenv", "env_run_base", "tool.tox.env_run_base")
)


def _prepare(launch: Launch, scratch: Path) -> Launch:
    """An entry point, unlike `-p`, does no harm where the command sets a PYTHONPATH of its own."""
    shutil.copyfile(HOOKS / "pytest_plugin.py", scratch / f"{_MODULE}.py")
    package = scratch / f"{_MODULE}-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_MODULE}\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[pytest11]\n{_MODULE} = {_MODULE}\n")
    return launch.with_first("PYTHONPATH", str(scratch), os.pathsep).with_first("TOX_OVERRIDE", _TOX_PASSES, ";")


def _read_output(text: str) -> RunResults:
    summaries = _SUMMARY.findall(text)
    counts = totals(summaries)
    failures = [CaseResult(name, "failed", why) for name, why in _FAILURE.findall(text)] if counts.failed else []
    unfinished = len(re.findall(r"^=+ test session starts", text, re.MULTILINE)) > len(summaries)
    return with_totals(failures, counts, unfinished or "! _pytest.outcomes.Exit" in text)


RUNNER = Runner(_read_output, _prepare)
