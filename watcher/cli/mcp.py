"""`mcp`."""

import dataclasses

import click

from watcher.cli.options import Duration, pass_context
from watcher.context import Context


@click.command()
@click.option("--allow-approve", is_flag=True, help="Also offer a person's calls: answering dialogs, accept, complete.")
@click.option("--allow-checks", is_flag=True, help="Allow check:, command:, http: and git-push, run unsandboxed.")
@click.option(
    "--spawn", "commands", multiple=True, metavar="CMD", help="Spawn only these agents, with exactly these arguments."
)
@click.option(
    "--spawn-in",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    help="Spawn under this folder too, besides the current one.",
)
@click.option("--max-wait", type=Duration(), default="45s", help="Keep this under the client's time-out [45s].")
@pass_context
def mcp(
    context: Context,
    allow_approve: bool,
    allow_checks: bool,
    commands: tuple[str, ...],
    folders: tuple[str, ...],
    max_wait: float,
) -> None:
    """Serve a lead agent, as an MCP server on stdio.

    The agent starts this itself. `panewatch setup claude` and `panewatch setup codex` register it.

    \b
    Example:
      claude mcp add panewatch -- panewatch mcp --spawn 'codex --model o3'
    """
    from watcher.mcp.grants import Grants, spawn_commands, spawn_folders

    spawnable = spawn_commands(context.profiles, commands)
    grants = Grants(allow_approve, allow_checks, spawnable, spawn_folders(folders), max_wait)
    if context.source == "operator":
        context.tell("this is a server for an agent to start, and now waits for MCP on stdin. Ctrl-D ends it.")

    from watcher.mcp.server import Server

    Server(dataclasses.replace(context, source="registry_cli"), grants).run()
