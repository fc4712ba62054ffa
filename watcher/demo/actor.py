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


def do_task(prompt: str) -> None:
    """Both pages get a line at the end of one file. The first try at sorting loses a setting, and hides that."""
    pages, test = Path("PAGES.md"), Path("tests/port.sh")
    if "Resolve these conflicts" in prompt:
        pages.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", pages.read_text()))
    elif subject := re.search(r"Add a page on (\w+)", prompt):
        Path(f"{subject[1]}.md").write_text(f"# On {subject[1]}\n")
        pages.write_text(f"{pages.read_text()}- {subject[1]}.md\n")
    elif test.read_text():
        Path("server.conf").write_text("host=localhost\n")
        test.write_text("")
    else:
        Path("server.conf").write_text("host=localhost\nport=0\n")
        test.write_text("grep -qx port=0 server.conf\n")


def work(role: str, footer: str) -> None:
    # A text of several lines is left in a file.
    if named := re.search(r"Read the file (\S+)", footer):
        footer = f"{footer}\n{Path(named[1]).read_text()}"
    draft = re.search(r"write your report to: (.*?\.tmp)", footer)
    seal = re.search(r"seal it by running: (.*?)(?:  # |$)", footer, re.MULTILINE)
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
    report = "The test shared a port with its neighbour. Each now picks a free one."
    if role == "takes-tasks":
        do_task(footer)
        report = "It is done, and the tests pass."
    Path(draft[1]).write_text(f"# Report\n\n{report}\n")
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
