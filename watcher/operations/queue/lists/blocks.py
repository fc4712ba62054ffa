"""The headings, paragraphs and lists of a Markdown text, read within limits that keep any text quick."""

import re
from itertools import count

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block
from markdown_it.token import Token
from msgspec import Struct

from watcher.operations.queue.lists.items import check_count, refusal

MAX_LINES = 200_000
MAX_DEPTH = 20
_MAX_STEPS = 2 * MAX_LINES
_MAX_RESCANNED_CHARS = 64 << 20
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=[\w\"'-]+ *[:=]).*?\n(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_BOX_LINE = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[ \]", re.MULTILINE)
_HIDES_ITS_TEXT = re.compile(r"\s*<(?:!--|pre|script|style|textarea)", re.IGNORECASE)


class Block(Struct):
    kind: str
    token: Token
    children: list["Block"]
    text: str = ""
    """Of a heading or a paragraph."""


def without_front_matter(text: str) -> str:
    """Lines keep their numbers."""
    found = _FRONT_MATTER.match(text)
    return "\n" * found[0].count("\n") + text[found.end() :] if found and not _BOX_LINE.search(found[0]) else text


def parse_blocks(text: str, path: str) -> list[Block]:
    if text.count("\n") > MAX_LINES:
        raise refusal(path, f"a list can have up to {MAX_LINES} lines. Split it")
    stack = [Block("root", Token("root", "", 0), [])]
    for token in _parser(path).parse(text):
        if token.type == "inline":
            stack[-1].text = token.content
        elif token.nesting < 0:
            stack.pop()
        else:
            stack[-1].children.append(block := Block(token.type.removesuffix("_open"), token, []))
            stack += [block] * token.nesting
    return stack[0].children


def _parser(path: str) -> MarkdownIt:
    steps, boxes, chars = count(), count(1), 0

    def limit(state: StateBlock, line: int, _end: int, silent: bool) -> bool:
        nonlocal chars
        chars += state.eMarks[line] - state.bMarks[line]
        if state.level > 2 * MAX_DEPTH:
            raise refusal(path, f"line {line + 1} is nested over {MAX_DEPTH} levels deep. Indent it less")
        if next(steps) > _MAX_STEPS or chars > _MAX_RESCANNED_CHARS:
            raise refusal(path, "it has too many items, paragraphs and quotes for one list. Split it")
        if state.level == 2 and not silent and state.src.startswith("[ ] ", state.bMarks[line] + state.tShift[line]):
            check_count(next(boxes), path)
        return False

    # People indent whole lists, so indentation alone makes no code. Past `maxNesting`, text is dropped in silence.
    parser = MarkdownIt("commonmark", {"maxNesting": 4 * MAX_DEPTH}).disable(["inline", "reference", "code"])
    parser.block.ruler.before("fence", "limit", limit, {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.after("list", "indented_item", _is_indented_item, {"alt": ["paragraph"]})
    return parser


def _is_indented_item(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """In CommonMark, the second item of a list that is indented by four columns is more text of the first."""
    indent, state.listIndent = state.listIndent, -1
    found = silent and list_block(state, line, end, silent)
    state.listIndent = indent
    return found


def refuse_hidden_boxes(block: Block, path: str) -> None:
    """HTML runs on to the next empty line, as does a paragraph before an item `2.` or a deeply indented one."""
    text = block.text or block.token.content
    if block.kind in ("html_block", "paragraph") and block.token.map and not _HIDES_ITS_TEXT.match(text):
        shown = text.partition("<!--")[0]
        if box := _BOX_LINE.search(shown):
            line = block.token.map[0] + shown.count("\n", 0, box.start()) + 1
            raise refusal(path, f"the box on line {line} is part of the text above it. Put an empty line before it")
