"""Writes a journal of one pytest run, beside this file. It runs in the project's Python, which may be an old one."""

from __future__ import annotations

import json
import os
import tempfile
import time
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Set while a run is recorded. A pytest that one of its tests starts, or a worker of xdist, then records nothing.
_RECORDING = "PANEWATCH_PYTEST_RECORDING"


def pytest_load_initial_conftests(early_config: Any) -> None:
    """This comes before any conftest.py, which may import source that ends the process."""
    if os.environ.get(_RECORDING) == _FOLDER or early_config.known_args_namespace.version:
        return
    os.environ[_RECORDING] = _FOLDER
    journal = _Journal()
    early_config.pluginmanager.register(journal)
    early_config.add_cleanup(journal.close)


class _Journal:
    def __init__(self) -> None:
        descriptor, _ = tempfile.mkstemp(".journal", f"{time.time_ns()}-", _FOLDER)
        self._file = os.fdopen(descriptor, "w", buffering=1)
        # Tests may replace json.dumps.
        self._encode = json.JSONEncoder().encode
        self._outcomes: dict[str, str] = {}
        self._interrupted = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write(report.nodeid, "failed", _message(report))
        elif report.skipped:
            self._write(report.nodeid, "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test has a report for its setup, its call, each subtest and its teardown."""
        if self._outcomes.get(report.nodeid) == "failed":
            return
        if report.failed:
            self._write(report.nodeid, "failed", _message(report))
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            self._outcomes[report.nodeid] = report.outcome

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcome = self._outcomes.pop(nodeid, None)
        if outcome in ("passed", "skipped"):
            self._write(nodeid, outcome)

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for pytest.exit(), which can choose the exit code."""
        self._interrupted = True

    def pytest_internalerror(self) -> None:
        self._interrupted = True

    def pytest_unconfigure(self) -> None:
        if not self._interrupted:
            self._file.write("end\n")

    def close(self) -> None:
        self._file.close()
        os.environ.pop(_RECORDING, None)

    def _write(self, name: str, outcome: str, message: str = "") -> None:
        parts = {"id": name, "outcome": outcome, "message": message[:2000]}
        # A lone surrogate is not valid JSON.
        valid = {key: text.encode(errors="replace").decode() for key, text in parts.items()}
        self._file.write(self._encode(valid) + "\n")


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    lines = str(report.longrepr).splitlines()
    return "\n".join([line[1:].strip() for line in lines if line.startswith("E ")] or lines)
