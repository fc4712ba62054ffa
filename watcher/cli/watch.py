"""`watch`."""

import os
from dataclasses import replace

import click
import msgspec

from watcher.cli.globals import Globals
from watcher.cli.options import Duration
from watcher.operations import daemon
from watcher.panes.connect import ADDRESS_VARIABLE


@click.command()
@click.option("--commit/--shadow", default=None, help="Complete approved jobs, or only log them (the default).")
@click.option("--quiet-seconds", type=Duration(), metavar="S", help="How long a report must stay unchanged [15].")
@click.option("--broker", "url", metavar="URL", help="Also use this MQTT broker. Default: [mqtt] in config.toml.")
@click.option("--metrics", metavar="ADDR", help="Serve Prometheus metrics at PORT (on loopback) or HOST:PORT.")
@click.option("--stop", is_flag=True, help="End the watcher that runs on this root.")
@click.pass_obj
def watch(options: Globals, /, stop: bool, url: str | None, metrics: str | None, **flags: object) -> None:
    """Watch the panes, judge every job, and send notifications.

    In shadow mode an approved job is only logged as candidate_approved, and waits for `accept`. With --commit the
    watcher completes it. One watcher runs per root; it waits for tmux if none runs.

    \b
    Example:
      panewatch watch --commit --quiet-seconds 5
      panewatch watch --broker mqtt://localhost --metrics 9464
    """
    context = options.context()
    # Before the config is read: a watcher must be stoppable while that has a typo.
    if stop:
        pid = daemon.stop_watcher(context)
        context.tell("no watcher was running." if pid is None else f"stopped the watcher (pid {pid}).")
        return
    from watcher.backplane.mqtt.broker import PASSWORD_VARIABLE, find_broker
    from watcher.loop.service import Service

    config = msgspec.structs.replace(context.config, **{name: flag for name, flag in flags.items() if flag is not None})
    address = os.environ.pop(ADDRESS_VARIABLE, None)
    url = url or (daemon.last_broker(context.root) if address else None)
    broker = find_broker(context.root, config.mqtt, url)
    # Checks and alert commands would inherit it, and their output is kept.
    os.environ.pop(PASSWORD_VARIABLE, None)
    service = Service(replace(context, address=address or context.address), config, bool(address), broker, metrics)
    service.run(on_start=lambda: daemon.note_broker(context.root, url))
