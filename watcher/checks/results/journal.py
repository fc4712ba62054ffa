"""What our hooks inside a runner write. Each start of the runner has its own file, so none overwrites another.

A file has a line of JSON for each test, and then the line `end`. Without that line, the runner ended early.
"""

import errno
import shutil
from pathlib import Path

import msgspec

from policy.gate.per_test import CaseResult, RunResults
from watcher.checks.results import MAX_RESULTS_BYTES, Launch
from watcher.files import read_regular

HOOKS = Path(__file__).with_name("hooks")


def with_node_hook(runner: str, launch: Launch, scratch: Path) -> Launch:
    """Every Node process of the command loads the hook, which acts only in the runner."""
    for path in (HOOKS / "journal.cjs", *HOOKS.glob(f"{runner}-*")):
        shutil.copyfile(path, scratch / path.name)
    quoted = str(scratch / f"{runner}-hook.cjs").replace("\\", "\\\\").replace('"', '\\"')
    return launch.with_first("NODE_OPTIONS", f'--require "{quoted}"', " ")


def read(scratch: Path) -> RunResults:
    """Raises OSError."""
    paths = sorted(scratch.glob("*.journal"))
    if sum(path.stat().st_size for path in paths) > MAX_RESULTS_BYTES:
        raise OSError(errno.EFBIG, "File too large")
    cases, ended_early = [], False
    for path in paths:
        lines, _, last = read_regular(path, MAX_RESULTS_BYTES).removesuffix(b"\n").rpartition(b"\n")
        ended_early |= last != b"end"
        for line in [*lines.splitlines(), *([] if last == b"end" else [last])]:
            try:
                cases.append(msgspec.json.decode(line, type=CaseResult))
            except ValueError:
                ended_early = True
    return RunResults(tuple(cases), ended_early=ended_early)
