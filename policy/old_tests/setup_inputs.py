"""When the project's `setup` must run again. In doubt it does, or a stale build would be tested."""

import re
from collections.abc import Iterable

from policy.old_tests import names

_INSTALLER = re.compile(
    r"""(\S*/)?( uv\ (sync|venv|pip\ (install|sync)) | (poetry|pdm|pipenv)\ (install|sync) | virtualenv
               | python[\d.]*\ -m\ (venv|pip\ install) | pip[\d.]*\ install
               | (npm|pnpm|bun)\ (ci|install|i) | yarn\ install | yarn$ | corepack\ enable
               | go\ mod\ download | cargo\ fetch | cd | (\.|source)\ \S+/activate
               )(\ [^$`<>()]*)?""",
    re.VERBOSE,
)
_COMPILED_BY_AN_INSTALL = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90", ".gyp", "meson.build")
_INSTALLED = re.compile(
    r"(^|/)(node_modules|[^/]+\.egg-info|\.yarn|\.pnp\.[^/]+|\.husky|_version\.py|[^/]+\.lock)(/|$)"
)


def only_installs(command: str, made: Iterable[str]) -> bool:
    """Whether `setup` did no more than install dependencies. `made` has its files outside virtual environments."""
    steps = (" ".join(step.split()) for step in re.split(r"&&|\|\||[;|&\n]", command))
    return all(_INSTALLER.fullmatch(step) for step in steps if step) and all(
        _INSTALLED.search(path) or names.describes_install(path) for path in made
    )


def must_run_again(command: str, changed: Iterable[str], installs_only: bool) -> bool:
    named = {names.split(word)[1] for word in re.split(r"""[\s="']+""", command)}
    return any(
        not installs_only
        or names.describes_install(path)
        or path.endswith(_COMPILED_BY_AN_INSTALL)
        or names.split(path)[1] in named
        for path in changed
    )
