"""`fleet`."""

import os
import shlex
import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from policy.queue.scheduling import progress
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import STYLES, print_json, print_table, print_text
from watcher.context import Context
from watcher.errors import BadInput
from watcher.text import brief_duration, one_line
from watcher.turn_text import turn_summary

if TYPE_CHECKING:
    from watcher.messaging.mqtt.hosts import Host

_MAX_KEY_BYTES = 4096
_PANE_HEADINGS = ("HOST", "PANE", "WHERE", "AGENT", "STATE", "FOR", "JOB", "NOTE")
_STATE = _PANE_HEADINGS.index("STATE")


@click.command()
@click.argument("names", metavar="[HOST]...", nargs=-1)
@click.option("--broker", "url", metavar="URL", help="Use this MQTT broker. Default: [mqtt] in config.toml.")
@click.option("--brief", is_flag=True, help="Show only the hosts, and what needs you.")
@click.option("--trust", "trusted", metavar="HOST", help="Read this host's key from stdin, and trust it.")
@json_option
@pass_context
def fleet(
    context: Context, names: tuple[str, ...], url: str | None, brief: bool, trusted: str | None, as_json: bool
) -> None:
    """Show the agents and jobs of all your machines.

    Each machine runs its own watcher, and all of them use the same MQTT broker. To act on another machine, run the ssh
    command that is printed.

    \b
    Example:
      ssh build1 cat .mam/keys/notify.key | panewatch fleet --trust build1    # once per host
      panewatch fleet --broker mqtt://localhost
    """
    from watcher.operations.admin.fleet import read_fleet, trust

    if trusted is not None:
        key_text = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(_MAX_KEY_BYTES)
        context.tell(f"kept the key of {trusted} in {trust(context, trusted, key_text)}.")
        return
    hosts = [host for host in read_fleet(context, url) if not names or host.name in names]
    if missing := sorted(set(names) - {host.name for host in hosts}):
        raise BadInput(f"the broker knows no host {missing[0]!r}. `panewatch fleet --brief` lists them.")
    if as_json:
        print_json(hosts)
    elif not hosts:
        context.tell("no host is known to the broker. Run `panewatch watch --broker URL` on each, and check its ACL.")
    else:
        # What matters most comes last, where a long list leaves it on the screen.
        if not brief:
            _print_panes(hosts)
        print_table(("HOST", "STATUS", "PANES", "JOBS", "NEEDS", "NOTE"), map(_host_cells, hosts))
        _print_next_steps(hosts)


def _print_panes(hosts: list["Host"]) -> None:
    """Padded here, because Rich takes seconds to lay out a table of thousands of rows."""
    from rich.cells import cell_len, set_cell_size

    rows = [[one_line(str(cell or "")) for cell in row] for host in hosts for row in _pane_rows(host)]
    if not rows:
        return
    widths = [max(map(cell_len, column)) for column in zip(_PANE_HEADINGS, *rows, strict=True)]
    lines = [click.style("  ".join(map(set_cell_size, _PANE_HEADINGS, widths)).rstrip(), bold=True)]
    for row in rows:
        cells = list(map(set_cell_size, row, widths))
        if style := STYLES.get(row[_STATE]):
            cells[_STATE] = click.style(cells[_STATE], style.split()[-1], bold="bold" in style)
        lines.append("  ".join(cells).rstrip())
    click.echo("\n".join([*lines, ""]), color=False if os.environ.get("NO_COLOR") else None)


def _pane_rows(host: "Host") -> list[tuple[object, ...]]:
    name, was = one_line(host.name, 40), "was " if host.silent else ""
    notes = {job.job_id: f"{job.status}: {', '.join(job.holds) or 'approved'}" for job in host.jobs}
    rows: list[tuple[object, ...]] = []
    for pane in host.panes:
        lasted = None if pane.for_seconds is None else brief_duration(pane.for_seconds)
        turn, where = pane.turn, f"{pane.location} {one_line(pane.window or '', 20)}".strip()
        said = [turn and turn.unread and "unread", pane.background and "background work", turn and turn_summary(turn)]
        note = notes.pop(pane.job_id or "", "; ".join(part for part in said if isinstance(part, str) and part))
        rows.append((name, pane.pane, where, pane.agent, was + pane.state, lasted, pane.job_id, note))
    paneless = (job for job in host.jobs if job.job_id in notes)
    return rows + [(name, job.pane, None, None, None, None, job.job_id, notes[job.job_id]) for job in paneless]


def _host_cells(host: "Host") -> tuple[object, ...]:
    if host.status == "unverified":
        return one_line(host.name, 40), host.status, None, None, None, host.note
    states = ", ".join(f"{count} {state}" for state, count in Counter(p.state for p in host.panes).most_common())
    states = "; ".join(filter(None, (states, progress(host.tasks) if host.tasks else None)))
    return one_line(host.name, 40), host.status, len(host.panes), len(host.jobs), len(host.needs), host.note or states


def _print_next_steps(hosts: list["Host"]) -> None:
    for host in hosts:
        for need in host.needs:
            job = f" (job {need.job_id})" if need.job_id else ""
            verb = "needed you when last heard" if host.silent else "needs you"
            print_text(f"\n{one_line(host.name)} {need.pane}{job} {verb}: {one_line(need.text or need.cause, 400)}")
            print_text(f"  look: {need.look}" + (f"\n  act:  {need.act}" if need.act and not host.silent else ""))
    if example := next((host for host in hosts if host.ssh and not host.is_local), None):
        print_text(f"\nTo work on {one_line(example.name)}: {example.ssh}")
    if stranger := next((host for host in hosts if host.status == "unverified"), None):
        name = shlex.quote(one_line(stranger.name, 255))
        print_text(f"\nIf {name} is yours: ssh -- {name} cat .mam/keys/notify.key | panewatch fleet --trust {name}")
