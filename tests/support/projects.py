"""Trusting a project's file: directly, or by the command as a person runs it."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.bed import PANEWATCH
from tests.support.waiting import PATIENCE_SECONDS, until
from watcher.checks.project import keep_copy
from watcher.git.repository import find_work_tree


def trust(root, top):
    keep_copy(root, find_work_tree(str(top)), (top / ".panewatch.toml").read_text())


def start_as_person(bed, cwd, *argv):
    """In a new window with no terminal for input, since whoever runs the tests may be an agent. Returns the wait."""
    folder = Path(tempfile.mkdtemp(dir=bed.folder))
    command = shlex.join(map(str, argv))
    script = f"{command} </dev/null >{folder}/out 2>{folder}/err; echo $? >{folder}/new; mv {folder}/new {folder}/code"
    bed.backend.open_window(["/bin/sh", "-c", script], os.fspath(cwd))

    def wait(seconds=PATIENCE_SECONDS):
        until((folder / "code").exists, command, seconds)
        out, err, returned = ((folder / name).read_text() for name in ("out", "err", "code"))
        return subprocess.CompletedProcess(argv, int(returned), out, err)

    return wait


def as_person(bed, cwd, *args, code=0):
    done = start_as_person(bed, cwd, PANEWATCH, *args)()
    assert done.returncode == code and "unexpected" not in done.stderr, done
    return done


def trust_new_project(bed, folder, text):
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".panewatch.toml").write_text(text)
    bed.run("trust", "--yes", cwd=folder)
