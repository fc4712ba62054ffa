"""Other people's words in Markdown that a forge will render. They stay text, and give nothing of this machine away."""

import re
from collections.abc import Collection, Mapping
from textwrap import wrap

from msgspec import Struct

from policy.queue.commit_message import clean, inert

_COLUMNS = 88
_PLAIN_WORD = re.compile(r"(?!www\.|gh-\d)[(\"']?[^\W_]+(?:[_'’./-][^\W_]+)*[)\"',.;:!?%…]*|[-–—…+=]", re.IGNORECASE)
_PATH = re.compile(r"(?:file://|(?<![\w.~/…]))(~|/[\w.@+-]+)((?:/[^\s/'\"`:;,()<>\[\]]+)*)")


class Privacy(Struct, frozen=True):
    secrets: Mapping[str, str]
    checkouts: Collection[str]
    """A path inside one of these is given from its top."""
    homes: Collection[str]
    top_folders: Collection[str]
    """The names in `/`, which tell a path from a route such as `/api/users`."""

    def applied(self, text: str) -> str:
        """Do this before the text is cut, or a part of a secret or of a path would stay."""
        text = clean(text, self.secrets)
        for folders, inside, itself in ((self.checkouts, "", "."), (self.homes, "~/", "~")):
            for folder in sorted(set(folders) - {"/", ""}, key=len, reverse=True):
                start = rf"(?:file://|(?<![\w.-])){re.escape(folder)}"
                text = re.sub(rf"{start}(?![\w-])", itself, re.sub(f"{start}/", inside, text))
        return _PATH.sub(self._last_name, text)

    def _last_name(self, path: re.Match[str]) -> str:
        is_ours = path[2] and (path[1] == "~" or path[1][1:] in self.top_folders)
        return f"…/{path[2].rpartition('/')[2]}" if is_ours else path[0]


def code(text: str) -> str:
    line = " ".join(inert(text).replace("`", "'").split())
    return f"`{line}`" if line else ""


def words(text: str) -> str:
    """For the middle of a line. No escape stops a mention or a link, so each word that could be one is code."""
    parts = re.findall(r"`[^`]+`[,.;:]?|\S+", inert(text))
    return " ".join(part if _PLAIN_WORD.fullmatch(part) else _code_word(part) for part in parts)


def _code_word(word: str) -> str:
    stem = word.rstrip(",.;:")
    return code(stem.replace("`", "")) + word[len(stem) :]


def block(text: str, most_lines: int) -> str:
    """A forge wraps no code, so this does."""
    lines = [
        part
        for line in inert(text).strip().split("\n")
        for part in wrap(line, _COLUMNS, break_on_hyphens=False) or [""]
    ]
    # Wrapping may have split a word, and so made another.
    shown = inert("\n".join(lines if len(lines) <= most_lines else [*lines[:most_lines], "…"]))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}text\n{shown}\n{fence}"
