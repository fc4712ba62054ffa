"""When the project's `setup` must run again. In doubt it does, or a stale build would be tested."""

import re
from collections.abc import Iterable

from policy.old_tests import names

_INSTALLER = re.compile(
    r"""(\w+=[^\s$`<>()]*\ )*
        (\S*/)?( uv\ (sync|venv|pip\ (install|sync)) | (poetry|pdm|pipenv)\ (install|sync) | virtualenv
               | python[\d.]*\ -m\ (venv|pip\ install) | pip[\d.]*\ install
               | (npm|pnpm|bun)\ (ci|install|i) | yarn\ install | yarn$ | corepack\ enable
               | go\ mod\ download | cargo\ fetch | cd | (\.|source)\ \S+/activate
               )(\ [^$`<>()]*)?""",
    re.VERBOSE,
)
_MARKS_ENVIRONMENT = re.compile(r"echo \* > [\w./-]+/\.gitignore|touch [\w./-]+")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_COMPILED_BY_AN_INSTALL = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90", ".gyp", "meson.build")
_INSTALLED = re.compile(
    r"(^|/)(node_modules|[^/]+\.egg-info|\.yarn|\.pnp\.[^/]+|\.husky|\.pdm-(python|build)|_version\.py|[^/]+\.lock)(/|$)"
)


def only_installs(command: str, made: Iterable[str]) -> bool:
    """Whether `setup` did no more than install dependencies. `made` has its files outside virtual environments."""
    return all(_INSTALLER.fullmatch(step) or _MARKS_ENVIRONMENT.fullmatch(step) for step in _steps(command)) and all(
        _INSTALLED.search(path) or names.describes_install(path) for path in made
    )


def _steps(command: str) -> list[str]:
    """Without their quotes, and without the brackets of a subshell."""
    plain = _QUOTED.sub(_as_one_word, command.replace("$PWD/", "./"))
    steps = (" ".join(step.split()) for step in re.split(r"&&|\|\||[;|&\n]", plain))
    return [step.removeprefix("(").removesuffix(")") for step in steps if step]


def _as_one_word(quoted: re.Match[str]) -> str:
    """Between double quotes, `$` and a backtick can still run a command, so they stay."""
    return re.sub(r"[\s;|&<>()]", "_", quoted[2] or re.sub("[$`]", "_", quoted[1] or ""))


def must_run_again(command: str, changed: Iterable[str], installs_only: bool) -> bool:
    named = {names.split(word)[1] for word in re.split(r"""[\s="']+""", command)}
    return any(
        not installs_only
        or names.describes_install(path)
        or path.endswith(_COMPILED_BY_AN_INSTALL)
        or names.split(path)[1] in named
        for path in changed
    )
