"""The output of `gh issue list --json number,title,body`."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from policy.queue.names import slug, unique
from watcher.operations.queue.lists.items import Item, check_count, plain_text, refusal
from watcher.text import one_line

_EXPECTED = "Give what `gh issue list --json number,title,body` prints"


class _Issue(Struct, frozen=True, gc=False):
    number: Annotated[int, Meta(ge=1, le=2**53)]
    title: Annotated[str, Meta(pattern=r"\S")]
    body: str | None
    state: str = "open"


def parse_issues(text: str, path: str) -> list[Item]:
    """A closed issue counts as ticked."""
    try:
        issues = msgspec.json.decode(text.removeprefix("\ufeff"), type=list[_Issue])
    except (ValueError, RecursionError) as error:
        raise refusal(path, f"{one_line(str(error))}. {_EXPECTED}") from error
    check_count(len(issues), path)
    by_number: dict[int, _Issue] = {}
    for issue in issues:
        if by_number.setdefault(issue.number, issue) != issue:
            raise refusal(path, f"two issues have the number {issue.number}. Give those of one repository")
    names = unique(slug(plain_text(issue.title), f"issue-{number}") for number, issue in by_number.items())
    return [_item(issue, name) for issue, name in zip(by_number.values(), names, strict=True)]


def _item(issue: _Issue, name: str) -> Item:
    title = " ".join(plain_text(issue.title).split()) or f"Issue {issue.number}"
    text = f"{title}\n\n{plain_text(issue.body or '')}".strip()
    is_closed = issue.state.lower() == "closed"
    return Item(key=f"issue-{issue.number}", name=name, title=title, text=text, ticked=is_closed, issue=issue.number)
