"""The list of commands, and the global options."""

import os
from importlib import import_module

import click

from watcher.cli.globals import Globals
from watcher.panes.connect import KINDS
from watcher.version import VERSION

# A command's name, and the module of this package that defines it under that name.
SECTIONS = {
    "Most used": {
        "console": "console",
        "panes": "panes",
        "dispatch": "dispatch",
        "explain": "explain",
        "queue": "queue",
        "digest": "digest",
    },
    "Setting up": {
        "demo": "demo",
        "setup": "setup",
        "init": "init",
        "trust": "project",
        "run": "run",
        "spawn": "spawn",
        "watch": "watch",
        "doctor": "doctor",
    },
    "Panes": {
        "status": "status",
        "jump": "jump",
        "check": "check",
        "approve": "answers",
        "deny": "answers",
        "answer": "answers",
        "fleet": "fleet",
        "serve": "page",
        "pair": "page",
    },
    "Jobs": {
        "wait": "wait",
        "result": "jobs",
        "diff": "proof",
        "jobs": "jobs",
        "show": "jobs",
        "say": "dispatch",
        "recheck": "proof",
        "accept": "endings",
        "complete": "endings",
        "cancel": "endings",
        "retry": "dispatch",
        "resume": "resume",
        "redispatch": "dispatch",
        "finalize": "endings",
    },
    "For agents": {"report": "worker", "event": "worker", "mcp": "mcp"},
    "Review and upkeep": {
        "shadow": "shadow",
        "events": "events",
        "audit": "audit",
        "prune": "prune",
        "classify": "classify",
        "capture": "capture",
    },
}
_MODULES = {name: module for commands in SECTIONS.values() for name, module in commands.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"watcher.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl([(f"{n:10}", c.get_short_help_str(64)) for n, c in commands if c])


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--root", metavar="DIR", help="Keep panewatch's data here. Default: $MAM_ROOT, else ~/.mam.")
@click.option(
    "--backend", type=click.Choice(KINDS), help="Use this terminal multiplexer. Default: the one you are in, else tmux."
)
@click.option(
    "--socket",
    metavar="PATH",
    help="Use the server at this socket. Default: $MAM_TMUX_SOCKET, else the server you are in, else the default one.",
)
@click.version_option(VERSION, prog_name="panewatch", message="%(prog)s %(version)s")
@click.pass_context
def panewatch(ctx: click.Context, root: str | None, backend: str | None, socket: str | None) -> None:
    """Know when a coding agent in a tmux pane has really finished, and which pane waits for you.

    \b
    Example:
      panewatch                                            # see who needs you
      panewatch run -- claude                              # in one pane
      panewatch dispatch %1 'Fix the flaky test' --wait    # in another
      panewatch queue load TODO.md                         # run a to-do list
    """
    ctx.obj = Globals(root, socket, backend, at_terminal=os.isatty(0))
    if ctx.invoked_subcommand is not None:
        return
    if os.isatty(0) and os.isatty(1):
        ctx.invoke(import_module("watcher.cli.console").console)
    else:
        click.echo(ctx.get_help())
