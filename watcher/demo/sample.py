"""A small repository with a bug, and a test that shows it."""

import os
import subprocess
from pathlib import Path

from watcher.errors import PanewatchError

REQUIRE = ("changes", "keep:tests/**", "check:sh tests/port.sh")
_FILES = {"server.conf": "port=80\n", "tests/port.sh": "grep -qx port=0 server.conf\n"}


def make_repository(top: Path) -> None:
    (top / "tests").mkdir(parents=True)
    for name, text in _FILES.items():
        (top / name).write_text(text)
    # None of the user's own settings, which could sign the commit or run hooks.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    git = ("git", "-c", "user.name=demo", "-c", "user.email=demo@example.invalid")
    for step in (("init",), ("add", "."), ("commit", "-m", "Add a server and its test")):
        done = subprocess.run([*git, *step], cwd=top, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise PanewatchError(f"the demo cannot make its repository: {done.stderr.strip()} Check `git --version`.")
