"""Trusting a project's file: directly, or by the command as a person runs it."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.bed import PANEWATCH
from tests.waiting import until
from watcher.checks.project import keep_copy
from watcher.checks.repository import find_work_tree


def trust(root, top):
    keep_copy(root, find_work_tree(str(top)), (top / ".panewatch.toml").read_text())


def as_person(bed, cwd, *args, code=0):
    """Run `panewatch` in a new window with no terminal for input. Whoever runs the tests may be an agent."""
    folder = Path(tempfile.mkdtemp(dir=bed.folder))
    command = shlex.join([PANEWATCH, *args])
    script = f"{command} </dev/null >{folder}/out 2>{folder}/err; echo $? >{folder}/new; mv {folder}/new {folder}/code"
    bed.backend.open_window(["/bin/sh", "-c", script], os.fspath(cwd))
    until((folder / "code").exists)
    out, err, returned = ((folder / name).read_text() for name in ("out", "err", "code"))
    assert int(returned) == code and "unexpected" not in err, (returned, out, err)
    return subprocess.CompletedProcess(args, code, out, err)
