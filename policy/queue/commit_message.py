"""The message of a task's commit. Text from a list or an agent cannot add a trailer, close an issue or skip CI."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from policy.secrets import redact
from policy.wording import cut

LANDING_TRAILER = "Panewatch-Landing"
_SUBJECT_CHARS, _BODY_CHARS, _BODY_LINES, _TRAILER_CHARS = 100, 2000, 40, 400
_READ_CHARS = 100_000
# The words of GitHub, GitLab and Gitea, wherever an issue's number or address follows.
_CLOSES = re.compile(
    r"(?<![^\W_])((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|(?:implement|reopen)(?:s|ed|ing)?)(?![^\W_])"
    r"(?=[^\w#!]{0,40}(?:_+\W*)?(?:issues?\W*)?(?:[\w./-]*[#!]\d|gh-\d|https?://|[A-Z]\w+-\d))",
    re.IGNORECASE,
)
_SKIPS_CI = re.compile(r"\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]", re.IGNORECASE)
_ACTIVE_START = re.compile(
    r"^(?=(?:fixup|squash|amend)!|#|---|(?:[\w-]+-by|panewatch-\w+|skip-checks|change-id) ?:)", re.IGNORECASE
)


class CommitFacts(Struct, frozen=True, kw_only=True):
    title: str
    report: str = ""
    task: str
    agent: str
    checks: Sequence[str] = ()
    issue: int | None = None


def landing_message(facts: CommitFacts, landing_id: str, secrets: Mapping[str, str]) -> str:
    closes = f"Closes #{facts.issue}\n\n" if facts.issue else ""
    checks = _line(", ".join(facts.checks), secrets, _TRAILER_CHARS) or "none"
    trailers = inert(f"{_names(facts, secrets)}Panewatch-Checks: {checks}\n")
    return f"{_text(facts, '', secrets)}{closes}{trailers}{LANDING_TRAILER}: {landing_id}\n"


def kept_message(facts: CommitFacts, secrets: Mapping[str, str]) -> str:
    """It closes no issue, and names no check."""
    return _text(facts, "Unfinished: ", secrets) + inert(_names(facts, secrets))


def _names(facts: CommitFacts, secrets: Mapping[str, str]) -> str:
    task, agent = (_line(name, secrets, _TRAILER_CHARS) for name in (facts.task, facts.agent))
    return f"Panewatch-Task: {task}\nPanewatch-Agent: {agent}\n"


def _text(facts: CommitFacts, prefix: str, secrets: Mapping[str, str]) -> str:
    title = _line(facts.title.strip().partition("\n")[0], secrets, _SUBJECT_CHARS) or "Task"
    rows = cut(clean(facts.report, secrets).strip(), _BODY_CHARS).split("\n")
    rows[_BODY_LINES:] = ["…"] * (len(rows) > _BODY_LINES)
    # Quoted, no line is a trailer, a comment or the start of a patch.
    body = "".join(f"> {row}".rstrip() + "\n" for row in rows) + "\n" if any(rows) else ""
    return inert(f"{_ACTIVE_START.sub('Task: ', prefix + title)}\n\n{body}")


def clean(text: str, secrets: Mapping[str, str]) -> str:
    """Secrets go before the text is cut, or a part of one would stay."""
    rows = redact(text[:_READ_CHARS], secrets).splitlines()
    shown = (
        "".join(" " if one.isspace() else one for one in row if one.isprintable() or one.isspace()) for row in rows
    )
    return redact("\n".join(shown), secrets)


def _line(text: str, secrets: Mapping[str, str], most: int) -> str:
    return cut(" ".join(clean(text, secrets).split()), most)


def inert(text: str) -> str:
    return _SKIPS_CI.sub(r"(\1)", _CLOSES.sub(r"\1 (ref)", text))
