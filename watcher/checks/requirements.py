"""The side effects that an operator can declare with `--require`."""

from typing import Literal, get_args
from urllib.parse import urlsplit

from msgspec import Struct

from watcher.errors import BadInput
from watcher.text import has_controls

MAX_REQUIREMENT_CHARS = 4000
Kind = Literal["report", "git-push", "file", "http", "command"]
_FORMS = "report, git-push[:REMOTE/BRANCH], file:PATH, http:URL or command:CMD"


class Requirement(Struct, frozen=True):
    text: str
    kind: Kind
    target: str


def parse_requirement(text: str) -> Requirement:
    name, _, target = text.partition(":")
    if name in ("http", "https") and target.startswith("//"):
        name, target = "http", text
    kind = next((kind for kind in get_args(Kind) if kind == name), None)
    if kind is None or has_controls(text) or len(text) > MAX_REQUIREMENT_CHARS or not _is_valid(kind, target):
        raise BadInput(f"--require {text[:80]!r} is not understood. Write {_FORMS}.")
    return Requirement(text if target else kind, kind, target)


def side_effects(require: tuple[str, ...]) -> list[Requirement]:
    return [parse_requirement(text) for text in require if text != "report"]


def _is_valid(kind: Kind, target: str) -> bool:
    match kind:
        case "report":
            return not target
        case "git-push":
            return not target.startswith(("-", "/")) and not target.endswith("/")
        case "http":
            try:
                url = urlsplit(target)
            except ValueError:
                return False
            return url.scheme in ("http", "https") and bool(url.hostname)
        case _:
            return bool(target.strip())
