"""`watch`."""

import os
import sys
from dataclasses import replace

import click
import msgspec

from watcher.cli.globals import Globals
from watcher.cli.options import Duration
from watcher.errors import BadInput
from watcher.operations import daemon
from watcher.panes.connect import ADDRESS_VARIABLE
from watcher.registry.state import watcher_runs


@click.command()
@click.option("--commit/--shadow", default=None, help="Complete approved jobs, or only log them (the default).")
@click.option(
    "--quiet-seconds", type=Duration(), metavar="S", help="A report must stay unchanged this long. Default: 15."
)
@click.option("--broker", "url", metavar="URL", help="Also use this MQTT broker. Default: [mqtt] in config.toml.")
@click.option("--metrics", metavar="ADDR", help="Serve Prometheus metrics at PORT (on loopback) or HOST:PORT.")
@click.option("--start", is_flag=True, help="Start a watcher in the background, unless one runs already.")
@click.option("--stop", is_flag=True, help="Stop the watcher that is running.")
@click.pass_obj
def watch(options: Globals, /, start: bool, stop: bool, url: str | None, metrics: str | None, **flags: object) -> None:
    """Run the watcher, which judges every job and sends alerts.

    In shadow mode, a job that the gate approves waits for you to run `panewatch accept`. With --commit the watcher
    completes it. Only one watcher runs for each data folder. If tmux is not running, it waits for it.

    \b
    Example:
      panewatch watch --commit --quiet-seconds 5
      panewatch watch --broker mqtt://localhost --metrics 9464
    """
    context = options.context()
    if start:
        if stop or any(flag is not None for flag in (url, metrics, *flags.values())):
            raise BadInput("--start takes no other option. Put the settings in config.toml.")
        context.config  # noqa: B018 - a typo is reported here, and not only in the watcher's log
        daemon.ensure_watcher(context)
        sys.exit(0 if watcher_runs(context.root) else 1)
    # Before the config is read: a watcher must be stoppable while that has a typo.
    if stop:
        pid = daemon.stop_watcher(context)
        context.tell("no watcher was running." if pid is None else f"stopped the watcher (pid {pid}).")
        return
    from watcher.loop.service import Service
    from watcher.messaging.mqtt.broker import PASSWORD_VARIABLE, find_broker

    config = msgspec.structs.replace(context.config, **{name: flag for name, flag in flags.items() if flag is not None})
    address = os.environ.pop(ADDRESS_VARIABLE, None)
    url = url or (daemon.last_broker(context.root) if address else None)
    broker = find_broker(context.root, config.mqtt, url)
    # Checks and alert commands would inherit it, and their output is kept.
    os.environ.pop(PASSWORD_VARIABLE, None)
    service = Service(replace(context, address=address or context.address), config, bool(address), broker, metrics)
    service.run(on_start=lambda: daemon.note_broker(context.root, url))
