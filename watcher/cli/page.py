"""`serve` and `pair`."""

import os
import sys
from dataclasses import replace

import click

from shadow.journal import timestamp
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json, print_result, print_table, print_text
from watcher.config.web import DEFAULT_LISTEN, parse_listen
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations import daemon
from watcher.operations.admin import pairing
from watcher.panes.connect import ADDRESS_VARIABLE


@click.command()
@click.option("--listen", "address", metavar="ADDR", help=f"Listen here. Default: config.toml, else {DEFAULT_LISTEN}.")
@click.option("--plain-http", is_flag=True, help="Allow an address other than loopback. Nothing is encrypted.")
@pass_context
def serve(context: Context, address: str | None, plain_http: bool) -> None:
    """Serve a web page for answering your agents from a phone.

    Only a device that you have paired with `panewatch pair` can use it. Reach it through `tailscale serve` or an ssh
    tunnel. If you set `listen` under [web] in config.toml, the watcher keeps the page running for you.

    \b
    Example:
      panewatch serve --listen 127.0.0.1:7433
    """
    try:
        listen = parse_listen(address or context.config.web.listen or DEFAULT_LISTEN)
    except ValueError as error:
        raise BadInput(f"{error}. Give --listen another.") from error
    if not (listen.is_loopback or plain_http):
        raise BadInput(
            f"{listen} is not loopback, so tokens and screens would cross the network unencrypted. "
            "Listen on 127.0.0.1 behind a tunnel, or add --plain-http if the network itself encrypts."
        )
    from watcher.web import server

    watchers_panes = os.environ.pop(ADDRESS_VARIABLE, None)
    context = replace(context, address=watchers_panes or context.address, source="operator")
    with server.listening(context.root, listen) as (listener, bound):
        if not watchers_panes:
            daemon.ensure_watcher(context)
        context.tell(f"serving the page at {pairing.local_url(bound)}. `panewatch pair` lets a device in.")
        server.run(context, listener, until_stdin_ends=bool(watchers_panes))


@click.command()
@click.option("--name", metavar="NAME", help="Give the device this name. Default: phone, phone-2 and so on.")
@click.option("--list", "lists", is_flag=True, help="List the paired devices.")
@click.option("--revoke", "revoked", metavar="NAME", help="Stop this device from using the page, at once.")
@json_option
@pass_context
def pair(context: Context, name: str | None, lists: bool, revoked: str | None, as_json: bool) -> None:
    """Print a link and a QR code that let a phone use the page.

    The link works once, within 5 minutes. Whoever opens it can type into your agents until you revoke that device.

    \b
    Example:
      panewatch pair --name phone
      panewatch pair --revoke phone
    """
    if (name is not None) + lists + (revoked is not None) > 1:
        raise BadInput("--name, --list and --revoke do not go together. Give one of them.")
    if lists:
        _list(context, as_json)
    elif revoked is not None:
        pairing.revoke(context, revoked)
        print_result({"revoked": revoked}, f"{revoked} can no longer use the page.", as_json)
    elif as_json:
        print_json(pairing.invite(context, name))
    else:
        _show(context, pairing.invite(context, name))


def _list(context: Context, as_json: bool) -> None:
    devices = pairing.list_devices(context)
    if as_json:
        print_json(devices)
    elif devices:
        print_table(("PAIRED", "NAME"), ((f"{timestamp(one.paired_at)[:19]}Z", one.name) for one in devices))
    else:
        context.tell("no device is paired. `panewatch pair` lets one in.")


def _show(context: Context, invitation: pairing.Invitation) -> None:
    import io

    import segno

    drawn = io.StringIO()
    segno.make_qr(invitation.url).terminal(drawn, border=2, compact=True)
    # White on black whatever the terminal's own colours, or a light theme would show the negative.
    paint = "\x1b[97;40m{}\x1b[0m" if sys.stdout.isatty() else "{}"
    print("\n".join(map(paint.format, drawn.getvalue().splitlines())))
    print_text(invitation.url)
    context.tell(
        f"open it on {invitation.name!r} within 5 minutes. It works once, and lets that device type into your agents."
    )
    if context.config.web.url is None:
        context.tell("if the device reaches the page at another address, set `url` under [web] in config.toml.")
