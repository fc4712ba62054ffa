"""What our commands import first. It is installed as `panewatch_launcher`, a name that no project has.

With `PYTHONPATH=.`, a user's own `watcher.py` or `policy.py` would be taken for our package of that name.
"""

import os
import sys


def main() -> None:
    _put_our_packages_first()
    from watcher.cli import main as command

    command.main()


def worker() -> None:
    _put_our_packages_first()
    from watcher.cli import main as command

    command.worker()


def _put_our_packages_first() -> None:
    # PYTHONPATH is searched last. The variable itself stays, for the checks and agents that we start.
    if listed := os.environ.get("PYTHONPATH"):
        theirs = {os.path.abspath(folder) for folder in listed.split(os.pathsep)} - {os.path.dirname(__file__)}
        sys.path.sort(key=theirs.__contains__)
