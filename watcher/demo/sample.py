"""A small repository with a bug, and a test that shows it."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from watcher.errors import PanewatchError

ACTOR = str(Path(__file__).with_name("actor.py"))
GIT_VARIABLES = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "demo"), ("EMAIL", "demo@example.invalid"))
}
"""None of the user's own settings, which could sign a commit or run hooks."""
REQUIRE = ("changes", "keep:tests/**", "check:sh tests/port.sh")
_FILES = {"server.conf": "port=80\n", "tests/port.sh": "grep -qx port=0 server.conf\n"}


def make_repository(top: Path, more: Mapping[str, str] = {}) -> None:
    (top / "tests").mkdir(parents=True)
    for name, text in {**_FILES, **more}.items():
        (top / name).write_text(text)
    for step in (("init",), ("add", "."), ("commit", "-m", "Add a server and its test")):
        git(top, *step)


def git(top: Path, *words: str) -> str:
    environment = {"PATH": os.environ.get("PATH", os.defpath), **GIT_VARIABLES}
    done = subprocess.run(["git", *words], cwd=top, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise PanewatchError(f"git failed in the demo's repository: {done.stderr.strip()} Check `git --version`.")
    return done.stdout.strip()
