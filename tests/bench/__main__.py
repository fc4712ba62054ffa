"""`make bench [ONLY="cost latency"]`: one table, with its baselines measured in the same run. A miss exits 1."""

import os
import platform
import resource
import subprocess
import sys
from importlib import import_module

from rich.console import Console
from rich.table import Table

PARTS = (
    "night",
    "list_speed",
    "long_list",
    "cost",
    "rest",
    "latency",
    "dialogs",
    "finish",
    "proof",
    "old_tests",
    "clean_tree",
    "replay",
    "transcripts",
    "frozen",
    "dispatches",
    "waiting_tasks",
    "startup",
    "backlog",
    "soak",
    "classify",
    "shadow",
    "console",
    "page",
    "mqtt",
)


def main(parts):
    # tmux keeps a descriptor open for each of 1,000 panes.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192 if hard < 0 else min(hard, 8192), hard))
    tmux = subprocess.check_output(["tmux", "-V"], text=True).strip()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    rows = []
    for part in parts or PARTS:
        print(f"measuring: {part}", file=sys.stderr)
        for row in import_module(f"tests.bench.{part}").measure():
            # At once, so that a long run which is cut short still tells what it had found.
            print(f"  {'MISSED ' if row.met is False else ''}{row.measure}: {row.value}", file=sys.stderr)
            rows.append(row)
    return report(f"{machine}, Python {platform.python_version()}, {tmux}", rows)


def report(title, rows):
    """Print them, and return the exit code."""
    table = Table("Measure", "Result", "Target", "Met", title=title)
    for row in rows:
        table.add_row(row.measure, row.value, row.target, {True: "yes", False: "NO", None: ""}[row.met])
    Console(markup=False, width=None if sys.stdout.isatty() else 180).print(table)
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
