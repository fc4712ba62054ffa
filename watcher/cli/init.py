"""`init`."""

import os

import click

from policy.gate.trial import Trial
from watcher.cli.consent import show, yes_option
from watcher.cli.options import json_option, pass_context
from watcher.cli.output import print_json
from watcher.cli.project import WARNING, changes, described, described_filters, trusted_fields, warn_and_ask
from watcher.context import Context
from watcher.operations.projects.init import InitOffer, initialise, offer_init


@click.command()
@yes_option
@json_option
@pass_context
def init(context: Context, yes: bool, as_json: bool) -> None:
    """Set up the checks that this repository's jobs must pass.

    It looks for the tests of a Make, Python, Node, Cargo or Go project, and proposes a .panewatch.toml that runs them,
    or an upgrade of the one you have. If you agree, it writes the file, trusts it, and tries the tests in a clean
    checkout. If they fail, it tells you and still exits 0. An agent cannot run this command.

    \b
    Example:
      panewatch init
    """
    run_init(context, yes, as_json)


def run_init(context: Context, yes: bool, as_json: bool) -> None:
    offered = offer_init(context, os.getcwd())
    show("\n".join([*_proposed(offered), *_others(offered)]), as_json, yes)
    question = f"{'Write' if offered.old_text is None else 'Upgrade'} this file, trust it, and try it?"
    done = initialise(context, offered) if warn_and_ask(question, yes, WARNING) else None
    if as_json:
        trial = done and done.trial and {name: getattr(done.trial, name) for name in ("outcome", "why", "tests")}
        print_json(trusted_fields(done.offer if done else offered.offer, done is not None) | {"trial": trial})
    if done is None:
        context.tell("nothing was changed.")
        return
    for line in (_verdict(done.trial), *done.advice):
        context.tell(line)
    context.tell("the file is trusted. Commit it, and run `panewatch trust` again whenever you edit it.")


def _proposed(offered: InitOffer) -> list[str]:
    offer = offered.offer
    if offered.old_text is None:
        return [f"{offer.path} (new)\n\n{offer.text}", *described_filters(offer.filters)]
    return [f"{offer.path} (an upgrade)", "", *changes(offer), ""]


def _others(offered: InitOffer) -> list[str]:
    """Each line in which a later candidate differs from the first."""
    first, *others = offered.candidates
    lines, shared = [], described(first.project)
    for number, candidate in enumerate(others, 2):
        rows = described(candidate.project)
        differing = [row for row in rows if row not in shared]
        if first.has_results and not candidate.has_results:
            differing.append("The list of tests is not read, and only the exit code of `test` counts.")
        differing = differing or [f"This is left out: {row}" for row in shared if row not in rows]
        lines.append(f"  {number}. " + "\n     ".join(differing))
    heading = "That is candidate 1. If it runs no test, panewatch tries the same file with these changes:"
    return [heading, *lines, ""] if lines else []


def _verdict(trial: Trial | None) -> str:
    if trial is None:
        return "no tests were found, so a job only has to change something. Add your test command to the file."
    if trial.why:
        return trial.why
    if trial.tests is None:
        return "the trial passed. With no `results`, only the exit code of `test` counts."
    return f"the trial passed: {trial.tests.passed} passed, {trial.tests.skipped} skipped."
