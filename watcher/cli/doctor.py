"""`doctor`."""

import sys

import click

from watcher.cli.globals import Globals
from watcher.cli.options import json_option
from watcher.cli.output import print_json, print_table

_MARKS = {"ok": "✓", "warn": "!", "fail": "✗"}


@click.command()
@click.option("--test-alert", is_flag=True, help="Also send a test alert to every sink.")
@json_option
@click.pass_obj
def doctor(options: Globals, test_alert: bool, as_json: bool) -> None:
    """Check the setup, and say how to mend what is wrong.

    It looks at the registry, the config, the multiplexer, the watcher, each running agent's signals, the alert
    sinks, the broker and the page. It exits 1 if a check fails; a warning alone is exit 0.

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
