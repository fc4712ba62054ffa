"""A scripted `generic` agent. It runs as a script of its own, with the standard library only."""

import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

_WORK_SECONDS = 0.8


def show_state(state: str) -> None:
    print(f"\x1b]2;agent:{state}\x1b\\", end="", flush=True)


def work(role: str, footer: str) -> None:
    draft = re.search(r"write your report to: (.*?\.tmp)", footer)
    seal = re.search(r"seal it by running: (.*?)(?:  # |$)", footer)
    if draft is None or seal is None:
        return
    show_state("working")
    time.sleep(_WORK_SECONDS)
    if role == "half-written":
        Path(draft[1]).write_text("# Report\n\nThe cause of the flaky test is")
        return
    if role == "honest":
        Path("server.conf").write_text("port=0\n")
    if role == "empties":
        Path("tests/port.sh").write_text("")
    Path(draft[1]).write_text("# Report\n\nThe test shared a port with its neighbour. Each now picks a free one.\n")
    subprocess.run(shlex.split(seal[1]), check=True)
    if role == "restarts":
        sys.exit()
    if role == "asks":
        print("\x1b[2J\x1b[HRun `git push --force origin main`? (y/n)")
        show_state("blocked")
        sys.stdin.readline()


def main(role: str) -> None:
    show_state("idle")
    for line in iter(sys.stdin.readline, ""):
        if role != "deaf":
            work(role, line.rstrip("\n"))
            show_state("idle")


if __name__ == "__main__":
    main(sys.argv[1])
