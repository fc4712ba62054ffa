"""Which variables are secret, and text with their values replaced by their names."""

import json
import re
from collections.abc import Iterator, Mapping
from shlex import quote
from urllib.parse import quote_plus, unquote

MIN_SECRET_CHARS = 8
"""A shorter value would also match harmless text."""
_MIN_PART_CHARS = 12
"""Test runners shorten and wrap long values, so this much of a secret is hidden too."""
_PROBE_STEP = _MIN_PART_CHARS - MIN_SECRET_CHARS + 1
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|PASSCODE|CREDENTIAL|WEBHOOK|COOKIE|BEARER|AUTHORIZATION"
    r"|(?:KEYS?|(?<!BY)(?<!ASK)PASS|AUTH|_PWD|_PW|_PAT|_PSW|DSN|JWT|SALT|CREDS)(?![A-Z])|^(?:BW|OP)_SESSION"
)
_NAMES_A_PLACE = re.compile(r"_(?:SOCK|FILE|PATH|DIR|HOME)$")
_PASSWORD_INSIDE = re.compile(
    r"://[^\s/:@]*:([^\s]+)@|://([^\s/:@]{20,})@|(?:password|pwd|token|secret|key)=([^\s;&]+)", re.IGNORECASE
)
_ASSIGNMENT = re.compile(
    r"""^[^\w\n]*(?:export )?([\w.-]+)[ \t]*[=:][ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))""", re.MULTILINE
)


def is_secret(name: str, value: str) -> bool:
    is_place = value.startswith("/") and _NAMES_A_PLACE.search(name.upper())
    return bool(_PASSWORD_INSIDE.search(value) or (_SECRET_NAME.search(name.upper()) and not is_place))


def secrets_in(environ: Mapping[str, str]) -> dict[str, str]:
    """Each secret value, with its variable's name."""
    found: dict[str, str] = {}
    for name, value in environ.items():
        if is_secret(name, value):
            inside = [match[match.lastindex or 0] for match in _PASSWORD_INSIDE.finditer(value)]
            values = value, *inside, *map(unquote, inside)
            found |= {one: name for one in values if len(one) >= MIN_SECRET_CHARS}
    return found


def secrets_in_env_file(text: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, double_quoted, quoted, bare in _ASSIGNMENT.findall(text.replace("\0", "")):
        value = double_quoted or quoted or bare.partition(" #")[0].strip()
        found |= secrets_in({name: value}) | secrets_in({name: value.replace("\\n", "\n").replace('\\"', '"')})
    return found


def redact(text: str, secrets: Mapping[str, str]) -> str:
    spans = [(*span, name) for value, name in secrets.items() for span in _spans(text, value)]
    pieces, done = list[str](), 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > done:
            pieces += text[done:start], f"${name}"
            done = end
    return "".join(pieces) + text[done:]


def _spans(text: str, value: str) -> Iterator[tuple[int, int]]:
    escaped = json.dumps(value)[1:-1], repr(value)[1:-1], quote(value).strip("'"), quote_plus(value, errors="replace")
    for form in {value, *escaped}:
        # The rest of a URL is no secret, and its password is looked for by itself.
        least = len(form) if _PASSWORD_INSIDE.search(value) else min(len(form), _MIN_PART_CHARS)
        for offset in range(0, len(form) - MIN_SECRET_CHARS + 1, _PROBE_STEP):
            yield from (span for span in _matches_around(text, form, offset) if span[1] - span[0] >= least)


def _matches_around(text: str, value: str, offset: int) -> Iterator[tuple[int, int]]:
    """Each run of `text` that equals the part of `value` around `offset`, made as long as it goes."""
    probe, end = value[offset : offset + MIN_SECRET_CHARS], 0
    while (start := text.find(probe, end)) >= 0:
        shift, end = offset - start, start + len(probe)
        while start and start + shift and text[start - 1] == value[start + shift - 1]:
            start -= 1
        while end < len(text) and end + shift < len(value) and text[end] == value[end + shift]:
            end += 1
        yield start, end
