"""`trust`, and how a project's file is shown before it is trusted."""

import os
from difflib import ndiff

import click

from watcher.checks.project_file import Project
from watcher.cli.consent import agrees, show, yes_option
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json
from watcher.context import Context
from watcher.operations.projects.trust import Offer, grant, offer_file, update_running_jobs
from watcher.text import printable

WARNING = (
    "These checks will run code that agents wrote, with all of your rights and outside any sandbox.\n"
    "Even a harmless command such as `make test` runs whatever an agent has put in the tests."
)


@click.command()
@yes_option
@json_option
@pass_context
def trust(context: Context, yes: bool, as_json: bool) -> None:
    """Review and trust this repository's .panewatch.toml.

    It shows what the file asks for. If you agree, panewatch keeps a copy, and uses only that copy in this repository
    and its work trees until you run this command again. So an agent cannot weaken your checks by editing the file. If
    the file is gone, it offers to drop the copy. An agent cannot run this command.

    \b
    Example:
      panewatch trust
    """
    offer = offer_file(context, os.getcwd())
    show("\n".join([f"{offer.path}{' (gone)' if offer.text is None else ''}", "", *changes(offer), ""]), as_json, yes)
    if offer.text is None:
        agreed = warn_and_ask("Drop the trusted copy?", yes, "Its checks will no longer apply in this repository.")
    else:
        agreed = not offer.is_new or warn_and_ask("Trust it?", yes, WARNING)
    if agreed and offer.is_new:
        grant(context, offer)
    if agreed:
        update_running_jobs(context, offer)
    if as_json:
        print_json(trusted_fields(offer, agreed))
    if not agreed:
        context.tell("nothing was changed.")
    elif offer.text is None:
        context.tell("the trusted copy was dropped.")
    else:
        already = " already" if offer.text == offer.trusted else ""
        context.tell(f"trusted{already}. Whenever you edit the file, run `panewatch trust` again.")


def changes(offer: Offer) -> list[str]:
    """What the file means, so that no comment, escape or run of blank lines can hide a command."""
    new = described(offer.parsed(offer.text)) + described_filters(offer.filters)
    old = described(offer.parsed(offer.trusted)) + described_filters(offer.trusted_filters)
    return [line for line in ndiff(new if offer.trusted is None else old, new) if not line.startswith("?")]


def described_filters(filters: dict[str, str]) -> list[str]:
    return [printable(f"git runs {key}: {' ⏎ '.join(command.splitlines())}") for key, command in filters.items()]


def described(project: Project | None) -> list[str]:
    if project is None:
        return []
    rows = [("require", text) for text in project.require] + [("after a turn", text) for text in project.after_turn]
    rows += [("setup", project.setup)] if project.setup else []
    rows += [("test files", glob) for glob in project.test_files]
    for name, check in project.checks.items():
        limit = f" (up to {check.timeout_seconds:g} s)" if check.timeout_seconds else ""
        rows.append((f"check {name}{limit}", check.run))
        rows += [(f"results of {name}", check.results)] if check.results else []
    return [f"{label}: {' ⏎ '.join(text.strip().splitlines())}" for label, text in rows] or ["(it asks for nothing)"]


def warn_and_ask(question: str, yes: bool, warning: str) -> bool:
    click.echo(warning, err=True)
    return agrees(question, yes)


def trusted_fields(offer: Offer, agreed: bool) -> dict[str, object]:
    project = offer.parsed(offer.text if agreed else offer.trusted)
    fields = {name: getattr(project, name, None) for name in ("require", "after_turn", "setup", "test_files", "checks")}
    return {"path": printable(str(offer.path)), "trusted": project is not None, **fields}
