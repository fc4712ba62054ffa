"""What a task may be called, in any script."""

import re
import unicodedata

_NAME = re.compile(r"\w[\w .+@/-]{0,62}(?<! )")
_MAX_CHARS = 250
_JOINERS = "\u200c\u200d"
"""Persian and the Indic scripts spell words with these."""


def is_name(text: str) -> bool:
    """An accent or a vowel sign belongs to the letter before it, and does not count towards the length."""
    if not 0 < len(text) <= _MAX_CHARS:
        return False
    rest = (char for char in text[1:] if char not in _JOINERS and not unicodedata.category(char).startswith("M"))
    return _NAME.fullmatch(text[0] + "".join(rest)) is not None


def name_key(name: str) -> str:
    """The same whether an accent is saved as part of its letter or after it."""
    return unicodedata.normalize("NFC", name)
