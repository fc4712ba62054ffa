"""`init` and `trust`."""

import os
from difflib import ndiff

import click

from watcher.checks.project_file import Project
from watcher.cli.consent import agrees, show, yes_option
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json
from watcher.context import Context
from watcher.operations.projects.trust import (
    Offer,
    grant,
    offer_file,
    offer_proposal,
    update_running_jobs,
    write_proposal,
)
from watcher.text import printable

WARNING = (
    "These checks will run code that agents wrote, with all of your rights and outside any sandbox.\n"
    "Even a harmless command such as `make test` runs whatever an agent has put in the tests."
)


@click.command()
@yes_option
@json_option
@pass_context
def init(context: Context, yes: bool, as_json: bool) -> None:
    """Propose what this repository's jobs must pass.

    It looks for the tests of a Make, Python, npm, Cargo or Go project, and shows a .panewatch.toml for them. On a
    yes it writes that file, and trusts it. An agent cannot run this.

    \b
    Example:
      panewatch init
    """
    offer = offer_proposal(context, os.getcwd())
    show("\n".join([f"{offer.path} (new)\n\n{offer.text}", *_filters(offer.filters)]), as_json, yes)
    agreed = _warn_and_ask("Write this file, and trust it?", yes, WARNING)
    if agreed:
        write_proposal(offer)
        grant(context, offer)
    _conclude(context, offer, agreed, as_json)


@click.command()
@yes_option
@json_option
@pass_context
def trust(context: Context, yes: bool, as_json: bool) -> None:
    """Let this repository's .panewatch.toml count.

    It shows what the file says, and on a yes keeps a copy in the registry. Only that copy counts, in this repository
    and its work trees, until you run this again. If the file is gone, a yes drops the copy. An agent cannot run this.

    \b
    Example:
      panewatch trust
    """
    offer = offer_file(context, os.getcwd())
    show("\n".join([f"{offer.path}{' (gone)' if offer.text is None else ''}", "", *_changes(offer), ""]), as_json, yes)
    if offer.text is None:
        agreed = _warn_and_ask("Drop the trusted copy?", yes, "In none of this repository's work trees will it count.")
    else:
        agreed = not offer.is_new or _warn_and_ask("Trust it?", yes, WARNING)
    if agreed and offer.is_new:
        grant(context, offer)
    _conclude(context, offer, agreed, as_json)


def _changes(offer: Offer) -> list[str]:
    """What the file means, so that no comment, escape or run of blank lines can hide a command."""
    new = _described(offer.parsed(offer.text)) + _filters(offer.filters)
    old = new if offer.trusted is None else _described(offer.parsed(offer.trusted)) + _filters(offer.trusted_filters)
    return [line for line in ndiff(old, new) if not line.startswith("?")]


def _filters(filters: dict[str, str]) -> list[str]:
    return [printable(f"git runs {key}: {' ⏎ '.join(command.splitlines())}") for key, command in filters.items()]


def _described(project: Project | None) -> list[str]:
    if project is None:
        return []
    rows = [("require", text) for text in project.require] + [("after a turn", text) for text in project.after_turn]
    for name, check in project.checks.items():
        limit = f" (up to {check.timeout_seconds:g} s)" if check.timeout_seconds else ""
        rows.append((f"check {name}{limit}", check.run))
    return [f"{label}: {' ⏎ '.join(text.strip().splitlines())}" for label, text in rows] or ["(it asks for nothing)"]


def _warn_and_ask(question: str, yes: bool, warning: str) -> bool:
    click.echo(warning, err=True)
    return agrees(question, yes)


def _conclude(context: Context, offer: Offer, agreed: bool, as_json: bool) -> None:
    if agreed:
        update_running_jobs(context, offer)
    if as_json:
        project = offer.parsed(offer.text if agreed else offer.trusted)
        fields = {name: getattr(project, name, None) for name in ("require", "after_turn", "checks")}
        print_json({"path": printable(str(offer.path)), "trusted": project is not None, **fields})
    if not agreed:
        context.tell("nothing was changed.")
    elif offer.text is None:
        context.tell("the trusted copy was dropped.")
    else:
        already = " already" if offer.text == offer.trusted else ""
        context.tell(f"trusted{already}. After an edit of the file, run `panewatch trust` again.")
