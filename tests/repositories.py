"""Real git repositories, and a project's file that a person has trusted."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.bed import PANEWATCH
from tests.waiting import until
from watcher.checks.project import keep_copy
from watcher.checks.repository import find_work_tree


def git(folder, *args):
    settings = ["user.name=Tester", "user.email=tester@example.invalid", "protocol.file.allow=always"]
    argv = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, args)]
    return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(top, files=None):
    for name, text in {"README": "A project.\n", **(files or {})}.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    git(top, "init", "-q")
    git(top, "add", ".")
    git(top, "commit", "-qm", "Start")
    return top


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
