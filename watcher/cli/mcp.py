"""`mcp`."""

import dataclasses

import click

from watcher.cli.options import Duration, pass_context
from watcher.context import Context


@click.command()
@click.option("--allow-approve", is_flag=True, help="Let it answer dialogs, and accept or complete jobs.")
@click.option(
    "--allow-checks",
    is_flag=True,
    help="Let it require check:, command:, http: and git-push, which run outside its sandbox.",
)
@click.option(
    "--spawn", "commands", multiple=True, metavar="CMD", help="Let it start only these agents, exactly as given."
)
@click.option(
    "--spawn-in",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    help="Let it start agents under this folder, as well as under the current one.",
)
@click.option(
    "--max-wait",
    type=Duration(),
    default="45s",
    help="Return from a call within this time. Keep it below the agent's own timeout. Default: 45s.",
)
@pass_context
def mcp(
    context: Context,
    allow_approve: bool,
    allow_checks: bool,
    commands: tuple[str, ...],
    folders: tuple[str, ...],
    max_wait: float,
) -> None:
    """Run the MCP server that lets one agent give jobs to others.

    The lead agent starts this command itself, and talks to it on stdio. `panewatch setup claude` and `panewatch setup
    codex` add it to that agent's config.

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
