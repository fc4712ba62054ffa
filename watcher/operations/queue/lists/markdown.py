"""A Markdown list as tasks: its boxes, or with none, its top-level items."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from blake3 import blake3
from msgspec import Struct

from policy.queue.names import slug, unique
from watcher.operations.queue.lists.blocks import Block, parse_blocks, refuse_hidden_boxes, without_front_matter
from watcher.operations.queue.lists.items import Item, check_count, plain_text, refusal

MAX_CONTEXT_CHARS = 8000
_ALL_CONTEXT_CHARS = 16 << 20
"""Shared among the tasks, since each one's prompt is stored whole."""
_MAX_WAITS = 200_000
_BOX = re.compile(r"\[(?:\s{0,3}|\s?(?P<tick>[xX✓✔~/-])\s?)\](?![(\[:])[ \t]*")
_DONE = re.compile(r"~~[^~]+~~|[✅✔✓☑].*")
_PASTED_SPACES = re.compile(r"^[-*+>\d.)\[\]xX \t\xa0]{0,80}\xa0", re.MULTILINE)
"""A web page gives no-break spaces, which Markdown does not take for indentation."""
_MARKER = re.compile(r"^[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[[ xX]?\])?", re.MULTILINE)


class _Passage(Struct, frozen=True):
    """One part of a context, and through `above`, those before it. Tasks share these."""

    text: str
    above: "_Passage | None"
    heading: "_Passage | None"
    """The nearest one above."""


class _Found(Struct, frozen=True):
    block: Block
    text: str
    ticked: bool
    context: _Passage | None
    after: tuple[int, ...]


def parse_markdown(text: str, path: str, known: Mapping[str, str] = {}) -> list[Item]:
    """Ticked items too, and all may be. `known` has the place of each key that earlier loads of the file added."""
    text = without_front_matter(plain_text(text))
    text = _PASTED_SPACES.sub(lambda found: found[0].replace("\xa0", " "), text)
    blocks = parse_blocks(text, path)
    found = _Reader(text.split("\n"), _has_box(blocks), path).read(blocks)
    most = min(MAX_CONTEXT_CHARS, _ALL_CONTEXT_CHARS // max(1, sum(not one.ticked for one in found)))
    places = [_place(one.context) for one in found]
    keys, titles = (
        _keys([one.text for one in found], places, known),
        [one.text.partition("\n")[0].strip() for one in found],
    )
    contexts = {id(one.context): one.context for one in found if not one.ticked}
    texts = {key: _context(passage, most) for key, passage in contexts.items()}
    return [
        Item(
            key=key,
            place=place,
            name=name,
            title=title,
            text=one.text,
            context="" if one.ticked else texts[id(one.context)],
            after=tuple(keys[number] for number in one.after),
            ticked=one.ticked,
        )
        for one, key, place, title, name in zip(
            found, keys, places, titles, unique(slug(t, "task") for t in titles), strict=True
        )
    ]


def _lead(item: Block) -> str:
    return item.children[0].text if item.children else ""


def _has_box(blocks: Sequence[Block]) -> bool:
    return any((one.kind == "list_item" and _BOX.match(_lead(one))) or _has_box(one.children) for one in blocks)


class _Reader:
    def __init__(self, rows: Sequence[str], has_boxes: bool, path: str) -> None:
        self._rows, self._has_boxes, self._path = rows, has_boxes, path
        self._found: list[_Found] = []
        self._tasks: list[int] = []
        self._waits = 0

    def read(self, blocks: Sequence[Block]) -> list[_Found]:
        self._section(blocks, None, ())
        return self._found

    def _section(self, blocks: Sequence[Block], context: _Passage | None, after: tuple[int, ...]) -> None:
        """A heading ends what stood under the last one of its rank. A paragraph after a list starts anew too."""
        headings: list[tuple[str, _Passage | None]] = []
        heading, before_list, follows_list = context and context.heading, context, False
        for block in blocks:
            refuse_hidden_boxes(block, self._path)
            if block.kind == "heading":
                while headings and headings[-1][0] >= block.token.tag:
                    context = headings.pop()[1]
                headings.append((block.token.tag, context))
                text = f"{'#' * int(block.token.tag[1])} {block.text}"
                heading = context = before_list = _Passage(text, context, _heading_of(context))
                follows_list = False
            elif block.kind.endswith("_list") and (self._has_boxes or block.token.level == 0):
                follows_list = self._list(block, context, after) or follows_list
                if not follows_list:
                    context = _Passage(self._source(block), context, heading)
            elif block.kind == "blockquote" and _has_box(block.children):
                self._section(block.children, context, after)
            elif block.kind in ("paragraph", "fence", "blockquote"):
                text = block.text or self._source(block)
                if text.endswith(":") and len(text) < 80:
                    # A label, such as "Later:", is about one list alone.
                    context = before_list if follows_list else context
                    before_list, context = context, _Passage(text, context, heading)
                else:
                    before_list = context = _Passage(text, before_list if follows_list else context, heading)
                follows_list = False

    def _list(self, block: Block, context: _Passage | None, after: tuple[int, ...]) -> bool:
        """Whether it has any item, ticked or not."""
        first = len(self._found)
        for item in block.children:
            tasks = len(self._tasks)
            self._item(item, context, after)
            if block.kind == "ordered_list":
                after = tuple(self._tasks[tasks:]) or after
        return len(self._found) > first

    def _item(self, item: Block, context: _Passage | None, after: tuple[int, ...]) -> None:
        box = _BOX.match(_lead(item))
        if box or not self._has_boxes:
            text = self._own_text(item, box.end() if box else 0)
            ticked = bool(box["tick"] if box else _DONE.fullmatch(text.partition("\n")[0]))
            if text:
                self._add(_Found(item, text, ticked, context, () if ticked else after))
            if not ticked:
                return
        if self._has_boxes:
            self._section(item.children, context, after)

    def _add(self, found: _Found) -> None:
        if not found.ticked:
            self._tasks.append(len(self._found))
        self._found.append(found)
        self._waits += len(found.after)
        check_count(len(self._tasks), self._path)
        if self._waits > _MAX_WAITS:
            raise refusal(self._path, "too many tasks wait for too many others. Put fewer under each number")

    def _own_text(self, item: Block, skipped: int) -> str:
        start, end = item.token.map or (0, 0)
        if not (lead := _lead(item)):
            return _MARKER.sub("", f"{self._source(item)} ", count=1).strip()
        start = (item.children[0].token.map or (start,))[0]
        rows = self._rows[start + 1 : end]
        if self._rows[start].lstrip().startswith(">"):
            rows = [row.lstrip().removeprefix(">") for row in rows]
        first = lead.partition("\n")[0][skipped:]
        return "\n".join((first, textwrap.dedent("\n".join(rows)))).strip()

    def _source(self, block: Block) -> str:
        return "\n".join(self._rows[slice(*block.token.map or (0, 0))]).strip()


def _heading_of(passage: _Passage | None) -> _Passage | None:
    return passage if passage is None or passage.text.startswith("#") else passage.heading


def _digest(text: str) -> str:
    return blake3(" ".join(text.split()).encode(errors="replace")).hexdigest(8)


def _place(context: _Passage | None) -> str:
    near = (passage.text[:200] for passage in (context, _heading_of(context)) if passage)
    return _digest(" ".join(_BOX.sub("", text) for text in near))


def _keys(texts: Sequence[str], places: Sequence[str], known: Mapping[str, str]) -> list[str]:
    """Spacing, and the bullets and ticks of sub-items, do not count. Identical items go by place, then by order."""
    digests = [_digest(_MARKER.sub("", text)) for text in texts]
    earlier = defaultdict[tuple[str, str], list[str]](list)
    for key in sorted(known, key=lambda key: (len(key), key), reverse=True):
        earlier[key.partition("-")[0], known[key]].append(key)
    stayed = [earlier[pair].pop() if earlier.get(pair) else None for pair in zip(digests, places, strict=True)]
    taken, numbers = set(stayed), defaultdict[str, Iterator[int]](lambda: count(1))
    return [
        key or next(free for number in numbers[digest] if (free := f"{digest}-{number}") not in taken)
        for key, digest in zip(stayed, digests, strict=True)
    ]


def _context(passage: _Passage | None, most: int) -> str:
    """Where it is too long, the nearest text stays, and the headings above that."""
    parts, room = list[str](), most * 3 // 4
    while passage and room > 0:
        parts.append(passage.text if len(passage.text) <= room else f"{passage.text[:room]}…")
        room -= len(parts[-1]) + 8
        passage = passage.above
    if passage:
        parts.append("…")
    while passage := _heading_of(passage):
        parts.append(passage.text[: most // 24])
        passage = passage.heading if len(parts) < most and (room := room - most // 24) > -most // 4 else None
    return "\n\n".join(reversed(parts))
