"""What a task may be called, in any script, and names for tasks and branches that are made from any text."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from itertools import count

_NAME = re.compile(r"\w[\w .+@/-]{0,62}(?<! )")
_MAX_NAME_CHARS = 250
_JOINERS = "\u200c\u200d"
"""Persian and the Indic scripts spell words with these."""
_MAX_WORDS = 5
_MAX_CHARS = 40
_LINK_TARGET = re.compile(r"\]\([^)]*\)|https?://")


def is_name(text: str) -> bool:
    """An accent or a vowel sign belongs to the letter before it, and does not count towards the length."""
    if not 0 < len(text) <= _MAX_NAME_CHARS:
        return False
    rest = (char for char in text[1:] if char not in _JOINERS and not unicodedata.category(char).startswith("M"))
    return _NAME.fullmatch(text[0] + "".join(rest)) is not None


def name_key(name: str) -> str:
    """The same whether an accent is saved as part of its letter or after it."""
    return unicodedata.normalize("NFC", name)


def slug(text: str, otherwise: str) -> str:
    """The first words, in letters, digits and hyphens."""
    plain = _LINK_TARGET.sub(" ", unicodedata.normalize("NFC", text[:400]).lower()).replace("'", "")
    # Accents and vowel signs are no letters to a pattern, but belong to their word.
    spaced = "".join(one if one.isalnum() or unicodedata.category(one) in ("Mn", "Mc") else " " for one in plain)
    return "-".join(re.findall(r"\w\S*", spaced)[:_MAX_WORDS])[:_MAX_CHARS].rstrip("-") or otherwise


def unique(names: Iterable[str], in_use: Iterable[str] = ()) -> Iterator[str]:
    """A name that comes again gets a number."""
    taken, numbers = set(in_use), dict[str, int]()
    for name in names:
        free = name
        while free in taken:
            numbers[name] = numbers.get(name, 1) + 1
            free = f"{name}-{numbers[name]}"
        taken.add(free)
        yield free


def default_branch(list_name: str, month: int, day: int, branches: Collection[str]) -> str:
    return free_branch(f"{slug(list_name, 'tasks')}-{month:02}{day:02}", branches)


def free_branch(name: str, branches: Collection[str]) -> str:
    """Git keeps a branch in a file, so none may be another's folder, nor differ from it only by case."""
    taken = {branch.casefold() for branch in branches}
    wanted = f"panewatch-{name}" if "panewatch" in taken else f"panewatch/{name}"
    taken |= {"/".join(branch.split("/")[: wanted.count("/") + 1]) for branch in taken}
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(one for one in names if one.casefold() not in taken)
