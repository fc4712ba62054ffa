"""Which of a repository's own filters may run. An agent can write `.git/config`, so a name there is not enough."""

import re
from collections.abc import Mapping

_NAMES_A_PROGRAM = re.compile(r"(?:filter|lfs\.extension)\..*\.(?:clean|smudge|process|required)", re.DOTALL)
_WELL_KNOWN = re.compile(
    r'(?:"(?:[^"]*/)?git-crypt"|(?:\S*/)?git-crypt)(?P<git_crypt> clean(?: --key-name=[\w-]+)?)'
    r"|git-lfs (?:clean -- %f|filter-process(?: --skip)?)"
)


def names_a_program(key: str) -> bool:
    return _NAMES_A_PROGRAM.fullmatch(key) is not None


def allowed(own: Mapping[str, str], trusted: Mapping[str, str], users: Mapping[str, str]) -> dict[str, str]:
    """What each of the repository's `own` settings is replaced by. An empty command is no filter."""
    settings = {key: _well_known(value) or trusted.get(key, users.get(key, "")) for key, value in own.items()}
    runs = running(dict(users) | settings)
    # One that fails must fail the look, or git would go on with the plain text.
    return settings | {f"filter.{name}.required": "true" if name in runs else "false" for name in _names(own)}


def running(settings: Mapping[str, str]) -> set[str]:
    """The filters that have a command for a file on its way into git."""
    return {
        name
        for name in _names(settings)
        if settings.get(f"filter.{name}.process", settings.get(f"filter.{name}.clean"))
    }


def is_secret(name: str, runs: set[str]) -> bool:
    """Whether a file with this `filter` attribute is kept out of diffs. One that does not run here may encrypt."""
    return name not in ("unspecified", "unset", "set") and (name not in runs or "crypt" in name)


def _names(settings: Mapping[str, str]) -> set[str]:
    return {key.removeprefix("filter.").rpartition(".")[0] for key in settings if key.startswith("filter.")}


def _well_known(command: str) -> str:
    """git-crypt and LFS need no trust, since the program that runs is the one on the user's PATH."""
    match = _WELL_KNOWN.fullmatch(command)
    return "" if match is None else f"git-crypt{match['git_crypt']}" if match["git_crypt"] else command
