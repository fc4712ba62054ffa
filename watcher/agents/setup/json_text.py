"""Edits JSON, with or without comments, by splicing its text, so that every other byte stays as it was."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from watcher.agents.setup.additions import KeyPath

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf'{_COMMENT}|("(?:[^"\\]|\\.)*"|[\w.+-]+|\S)', re.DOTALL)


@dataclass
class _Node:
    start: int
    """Of the key, for an object's member."""
    opens: int
    end: int = 0
    comma: int | None = None
    key: str | None = None
    children: list["_Node"] = field(default_factory=list)


class JsonText:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless the text is JSON or blank."""
        self._load(text if text.strip() else "{}\n")

    def put(self, keys: KeyPath, value: Any) -> None:
        self._insert(self._find(keys[:-1]), f"{json.dumps(keys[-1], ensure_ascii=False)}: ", value)

    def append(self, keys: KeyPath, item: str) -> None:
        self._insert(self._find(keys), "", item)

    def remove(self, keys: KeyPath, index: int | None = None) -> None:
        """The value at `keys`, or one item of the list there."""
        parent = self._find(keys[:-1] if index is None else keys)
        node = self._find(keys) if index is None else parent.children[index]
        text, before = self.text, [child for child in parent.children if child.start < node.start]
        head = text[: node.start].rstrip()
        tail = text[node.end :] if node.comma is None else text[node.end : node.comma] + text[node.comma + 1 :]
        if node.comma is None and before and (comma := before[-1].comma) is not None:
            head = head[:comma] + head[comma + 1 :]
        if len(head) == parent.opens + 1 and len(parent.children) == 1 and tail.lstrip()[0] in "]}":
            tail = tail.lstrip()
        elif "//" in head.rpartition("\n")[2] and "\n" in text[len(head) : node.start] and not re.match(r"\s*\n", tail):
            head += "\n"  # or that comment would swallow what follows
        self._load(head + tail)

    def _load(self, text: str) -> None:
        tokens = [found for found in _TOKEN.finditer(text) if found[1]]
        words = [found[1] for found in tokens]
        plain = (word for word, after in zip(words, [*words[1:], ""], strict=True) if word + after not in (",]", ",}"))
        try:
            self.value = json.loads(" ".join(plain))
        except json.JSONDecodeError as error:
            raise ValueError(f"{error.msg}, near {error.doc[max(error.pos - 30, 0) : error.pos + 10]!r}") from error
        self.text, self._root = text, _parse(tokens[::-1])

    def _find(self, keys: KeyPath) -> _Node:
        node = self._root
        for key in keys:
            node = [child for child in node.children if child.key == key][-1]
        return node

    def _insert(self, parent: _Node, label: str, value: Any) -> None:
        text = self.text
        step = self._indent_at(self._root.children[0].start) if self._root.children else "  "
        last = parent.children[-1] if parent.children else None
        outer = self._indent_at(parent.opens)
        inline = "\n" not in text[parent.opens : last.start] if last else not step
        gap = " " if inline else "\n" + (self._indent_at(last.start) if last else outer + step)
        member = gap + label + json.dumps(value, ensure_ascii=False, indent=None if inline else step).replace("\n", gap)
        # After any comments, so that they stay with the member that they follow.
        at = len(text[: parent.end - 1].rstrip())
        if inline and "\n" in text[at : parent.end]:
            member = f"\n{outer}{step}{member.lstrip()}"
        elif last is None and not inline and "\n" not in text[at : parent.end]:
            member += f"\n{outer}"
        member = member.replace("\n", "\r\n") if "\r\n" in text else member
        if last and last.comma is None:
            self._load(f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}")
        else:
            self._load(f"{text[:at]}{member}{',' if last else ''}{text[at:]}")

    def _indent_at(self, position: int) -> str:
        line = self.text[:position].rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip())]


def _parse(stack: list[re.Match[str]]) -> _Node:
    """Takes one value's tokens off the end of `stack`. They are known to be valid."""
    first = last = stack.pop()
    node = _Node(first.start(), first.start())
    if first[1] in "[{":
        while stack[-1][1] not in "]}":
            if first[1] == "{":
                key, _colon = stack.pop(), stack.pop()
                child = _parse(stack)
                child.start, child.key = key.start(), json.loads(key[1])
            else:
                child = _parse(stack)
            child.comma = stack.pop().start() if stack[-1][1] == "," else None
            node.children.append(child)
        last = stack.pop()
    node.end = last.end()
    return node
