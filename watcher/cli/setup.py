"""`setup`: the group, and its commands that only print."""

import os
import sys
from contextlib import suppress

import click

from watcher.cli import setup_agent
from watcher.cli.globals import Globals
from watcher.cli.options import json_option
from watcher.cli.output import print_json, print_text
from watcher.context import executable, tell
from watcher.errors import Unreachable
from watcher.files import MACOS_PRIVACY
from watcher.operations.admin import snippets
from watcher.panes.connect import address_options
from watcher.panes.tmux import Tmux

_INSTALL = {
    "systemd": "save this as ~/.config/systemd/user/panewatch.service, then run "
    "`systemctl --user enable --now panewatch`.",
    "launchd": f"save this as ~/Library/LaunchAgents/{snippets.LAUNCHD_LABEL}.plist, then run "
    f"`launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{snippets.LAUNCHD_LABEL}.plist`. {MACOS_PRIVACY}",
}


@click.group(commands=setup_agent.COMMANDS)
def setup() -> None:
    """Set up an agent, tmux or a service to work with panewatch.

    \b
    Example:
      panewatch setup claude
      panewatch setup tmux >> ~/.tmux.conf
    """


@setup.command()
@json_option
@click.pass_obj
def tmux(options: Globals, as_json: bool) -> None:
    """Print three lines for your tmux config.

    They show `panewatch status` in the status line, start a watcher when tmux starts, open the console on prefix A, and
    jump to a waiting pane on prefix a. They never take a key that you have bound. Put them last in the file.

    \b
    Example:
      panewatch setup tmux >> ~/.tmux.conf && tmux source-file ~/.tmux.conf
    """
    named = options.root or os.environ.get("MAM_ROOT")
    context, bindings = options.context(), {}
    with suppress(Unreachable):
        if isinstance(backend := context.connect(context.address), Tmux):
            bindings = backend.prefix_bindings()
    keys = [snippets.free_key(wanted, bindings) for wanted in (snippets.CONSOLE_KEYS, snippets.JUMP_KEYS)]
    lines = snippets.tmux_lines([executable(), *(("--root", str(context.root.path)) if named else ())], *keys)
    if as_json:
        print_json({"lines": lines})
    else:
        print_text("\n".join(lines))
        tell(
            f"once tmux has loaded these (`tmux source-file ~/.tmux.conf`), prefix {keys[0]} will open the console, "
            f"and prefix {keys[1]} will jump to a waiting pane, unless you have bound that key."
        )


@setup.command()
@click.option(
    "--manager",
    type=click.Choice(list(_INSTALL)),
    default="launchd" if sys.platform == "darwin" else "systemd",
    help="Write the file for this service manager. Default: the one that this system uses.",
)
@json_option
@click.pass_obj
def service(options: Globals, manager: str, as_json: bool) -> None:
    """Print a systemd user unit or a launchd file for the watcher.

    The service uses the data folder, tmux server and PATH that you use now. Its other settings come from config.toml.

    \b
    Example:
      panewatch setup service > ~/.config/systemd/user/panewatch.service
    """
    context = options.context()
    argv = [executable(), "--root", str(context.root.path), *address_options(context.address), "watch"]
    environment = snippets.service_environment(os.environ)
    if manager == "systemd":
        text = snippets.systemd_unit(argv, environment)
    else:
        text = snippets.launchd_file(argv, environment, os.path.expanduser("~/Library/Logs/panewatch.log"))
    if as_json:
        print_json({"manager": manager, "text": text})
    else:
        print_text(text)
        tell(_INSTALL[manager])
