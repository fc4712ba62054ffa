"""Targets for the lists that tasks come from. Bad input may raise BadInput alone."""

from contextlib import suppress

from policy.queue.names import is_name
from watcher.errors import BadInput
from watcher.operations.queue.lists.issues import parse_issues
from watcher.operations.queue.lists.markdown import MAX_CONTEXT_CHARS, parse_markdown

MARKDOWN = (
    b"---\ntitle: x\n---\n# A\n\nWhy.\n\nNow:\n1. [ ] one\n\t- [x] sub\n2. [X] two\n   * [ ] three\n\n"
    b"```\n- [ ] no\n```\n<!-- - [ ] no -->\n> + [ ] quoted\n>   more\n\nB\n-\n- plain\n  - [ ] [one](x)\n",
    b"- a\n\n  b\n-\n  ```\n  c\n  ```\n- ~~d~~\n- # e\n1) f\n",
)
ISSUES = (
    b'[{"number": 1, "title": "A", "body": "b\\r\\nc"}, {"number": 2, "title": "A", "body": null, "state": "OPEN"}]'
)


def _check(parse, data):
    with suppress(BadInput):
        items = parse(data.decode(errors="replace"), "list")
        assert len({item.name for item in items}) == len({item.key for item in items}) == len(items)
        earlier = set()
        for item in items:
            assert is_name(item.name) and item.title and item.prompt.encode().strip()
            assert earlier.issuperset(item.after) and len(item.context) <= MAX_CONTEXT_CHARS + 100
            earlier |= set() if item.ticked else {item.key}


TARGETS = {
    "markdown": (lambda data: _check(parse_markdown, data), lambda: MARKDOWN),
    "issues": (lambda data: _check(parse_issues, data), lambda: [ISSUES]),
}
