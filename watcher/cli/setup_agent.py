"""`setup AGENT`."""

import os

import click

from watcher.agents import builtin
from watcher.cli.consent import agrees, show, yes_option
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json
from watcher.context import Context, executable


def _command(agent: str) -> click.Command:
    @click.command(
        agent,
        short_help=f"Add what panewatch needs to {agent}'s own config.",
        help=f"""Show what panewatch needs in {agent}'s own config, and add it if you agree.

        You need this only for an agent that you start without `panewatch run`. Your own settings stay as they are.

        \b
        Example:
          panewatch setup {agent}
          panewatch setup {agent} --undo
        """,
    )
    @yes_option
    @click.option("--undo", is_flag=True, help="Take back what an earlier setup added.")
    @click.option("--no-lead", is_flag=True, help="Leave out the skill and MCP server that let it lead other agents.")
    @json_option
    @pass_context
    def command(context: Context, yes: bool, undo: bool, no_lead: bool, as_json: bool) -> None:
        _set_up(context, agent, yes, undo, no_lead, as_json)

    return command


def _set_up(context: Context, agent: str, yes: bool, undo: bool, no_lead: bool, as_json: bool) -> None:
    from watcher.agents.setup import plans
    from watcher.agents.setup.additions import SetupTarget

    undo_log = context.root.path / "setup" / f"{agent}.json"
    target = SetupTarget(context.profiles[agent], executable(), os.environ)
    additions = plans.additions_for(target, to_lead=not no_lead)
    plan = plans.plan_undo(undo_log) if undo else plans.plan_setup(additions, undo_log)
    for change in plan.changes:
        state = " (new)" if change.before is None else " (removed)" if change.after is None else ""
        show("\n".join([f"{change.path}{state}", *change.reasons, *change.diff(), ""]), as_json, yes)
    agreed = bool(plan.changes) and agrees("Go ahead?", yes)
    if undo and (agreed or not plan.changes):
        plans.carry_out_undo(plan)
    elif agreed:
        plans.carry_out_setup(plan)
    if as_json:
        changes = [{"path": str(each.path), "why": each.reasons, "diff": each.diff()} for each in plan.changes]
        print_json({"agent": agent, "applied": agreed, "changes": changes})
    if agreed:
        context.tell("taken back." if undo else f"done. `panewatch setup {agent} --undo` takes it back.")
    elif plan.changes:
        context.tell("nothing was changed.")
    elif undo:
        context.tell(f"nothing that `panewatch setup {agent}` added is left to take back.")
    else:
        context.tell(f"{agent} is set up already." if additions else f"{agent} has nothing to set up.")


COMMANDS: list[click.Command] = [_command(agent) for agent in builtin.profile_paths() if agent != "generic"]
