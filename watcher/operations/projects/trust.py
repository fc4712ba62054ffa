"""`trust`. The file is read once, so what is trusted is what was shown."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from watcher.checks import PROJECT_FILE
from watcher.checks.project import drop_copy, keep_copy, moved_text, trusted_text
from watcher.checks.project_file import Project, parse_project, read_text
from watcher.context import Context
from watcher.errors import BadInput
from watcher.git.command import Git, TreeUnreadable
from watcher.git.repository import WorkTree, find_work_tree
from watcher.git.trusted_filters import keep_filters, trusted_filters
from watcher.operations.authority import refuse_agents
from watcher.operations.jobs.records import active_jobs
from watcher.operations.jobs.trusted_edit import add_to_start_point
from watcher.text import printable


class Offer(Struct, frozen=True):
    """What a person is asked to trust."""

    tree: WorkTree
    text: str | None
    """None: the file is gone, and a yes drops its copy."""
    trusted: str | None
    filters: dict[str, str]
    """The commands of the repository's own git filters, which a yes lets run."""
    trusted_filters: dict[str, str]

    @property
    def is_new(self) -> bool:
        return (self.text, self.filters) != (self.trusted, self.trusted_filters)

    @property
    def path(self) -> Path:
        return self.tree.top / PROJECT_FILE

    def parsed(self, text: str | None) -> Project | None:
        return None if text is None else parse_project(text, self.tree.top)


def offer_file(context: Context, cwd: str) -> Offer:
    refuse_agents(context, "trust")
    tree = work_tree_at(cwd)
    offer = offer_text(context, tree, read_text(tree.top / PROJECT_FILE))
    if offer.text is None and offer.trusted is None:
        offer = replace(offer, trusted=moved_text(context.root, tree))
    if offer.parsed(offer.text) is None and offer.trusted is None:
        raise BadInput(f"there is no {offer.path}. `panewatch init` proposes one.")
    return offer


def offer_text(context: Context, tree: WorkTree, text: str | None) -> Offer:
    own: dict[str, str] = {}
    # With no git that we can use, the checks can still be trusted.
    with suppress(TreeUnreadable):
        own = {} if text is None else Git(str(tree.top), os.environ).own_filters
    commands = {key: value for key, value in own.items() if not key.endswith(".required")}
    return Offer(tree, text, trusted_text(context.root, tree), commands, trusted_filters(context.root, tree))


def grant(context: Context, offer: Offer) -> None:
    did = "no longer trusts" if offer.text is None else "trusts"
    detail = printable(f"{did} {offer.path}")
    context.engine.audit.record("trust", request="trust", source=context.source, outcome="accepted", detail=detail)
    if offer.text is None:
        drop_copy(context.root, offer.tree)
    else:
        keep_copy(context.root, offer.tree, offer.text)
    keep_filters(context.root, offer.tree, offer.filters)


def update_running_jobs(context: Context, offer: Offer) -> None:
    """Also when that version was trusted already, since it may have come into a job's work tree only now."""
    for job in active_jobs(context):
        add_to_start_point(context, job, offer.tree.git_dir)


def work_tree_at(cwd: str) -> WorkTree:
    if tree := find_work_tree(cwd):
        return tree
    raise BadInput(f"{cwd} is not in a git work tree. Go to your repository, or run `git init` here.")
