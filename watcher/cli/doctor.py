"""`doctor`."""

import sys

import click

from watcher.cli.globals import Globals
from watcher.cli.options import json_option
from watcher.cli.output import print_json, print_table

_MARKS = {"ok": "✓", "warn": "!", "fail": "✗"}


@click.command()
@click.option("--test-alert", is_flag=True, help="Also send a test alert to every place that alerts go.")
@json_option
@click.pass_obj
def doctor(options: Globals, test_alert: bool, as_json: bool) -> None:
    """Check your setup, and say how to fix what is wrong.

    It checks panewatch's data folder, its config, git, tmux, the watcher, each running agent, the alerts, the MQTT
    broker and the phone page. It exits 1 if a check fails, and 0 if there are only warnings.

    \b
    Example:
      panewatch doctor --test-alert
    """
    from watcher.operations.admin.doctor import examine

    checks = examine(options.context(), test_alert)
    if as_json:
        print_json(checks)
    else:
        rows = [(_MARKS[one.result], one.name, "\n".join(filter(None, (one.detail, one.mend)))) for one in checks]
        print_table(("", "", ""), rows)
    sys.exit(1 if any(check.result == "fail" for check in checks) else 0)
