"""What a path's name alone says about it."""

import re

_JS = r"\.[cm]?[jt]sx?"
_RUNNER_CONFIG = re.compile(
    rf"""conftest\.pyc? | \.?pytest\.(ini|toml) | \.coveragerc | (site|user)customize\.pyc? | noxfile\.py | tox\.toml
    | (jest|vitest)[.-](.+\.)?(config|setup|workspace|projects|preset)(\..+)?({_JS}|\.json) | setupTests{_JS}
    | \.(mocharc|c8rc|nycrc|taprc)(\..+)? | (ava|node)\.config\..+""",
    re.VERBOSE,
)
_LAUNCHER = re.compile(
    rf"""(GNUm|M|m)akefile | .+\.mk | \.?[jJ]ustfile | Taskfile\.ya?ml | manage\.py | run[-_]?tests?(\.(py|sh)|{_JS})?
    | tests?\.sh | \.npmrc | \.yarnrc(\.yml)? | \.pnpmfile\.cjs | bunfig\.toml | turbo\.json
    | vite\.config{_JS} | babel\.config\..+ | \.babelrc(\..+)? | \.swcrc""",
    re.VERBOSE,
)
_CARGO_CONFIG = ("/.cargo/config.toml", "/.cargo/config", "/.config/nextest.toml")
_TEST = re.compile(rf".+_test\.go | .+[._-](test|spec){_JS} | .+\.test-d\.ts | .+\.(snap|snapshot|ambr)", re.VERBOSE)
_TEST_OR_SOURCE = re.compile(rf"tests?(_.*)?\.py | .+_tests?\.py | (tests?|spec|test-.+){_JS}", re.VERBOSE)

MANIFESTS = frozenset({"pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod"})
_DEPENDENCIES = re.compile(
    r""".+\.lockb? | .+[.-]lock\.(json|ya?ml) | npm-shrinkwrap\.json | go\.(sum|work|work\.sum) | pylock\..*toml
    | .*(requirements|constraints).*\.(txt|in) | Pipfile | Gemfile | MANIFEST\.in | environment\.ya?ml
    | (uv|poetry|pdm|hatch|pixi|mise)\.toml | pnpm-workspace\.yaml | rust-toolchain(\.toml)? | hatch_build\.py
    | \.(npmrc|yarnrc(\.yml)?|pnpmfile\.cjs|nvmrc|tool-versions|.+-version) | .+\.(patch|whl|tgz)
    | (_*version_*|__about__)\.py | VERSION(\.txt)?""",
    re.VERBOSE,
)
_TOOL_CONFIG = re.compile(
    r"\..+ | .+\.config\.\w+ | [jt]sconfig.*\.json | (tox|mypy)\.ini | (ruff|rustfmt|clippy|deny)\.toml", re.VERBOSE
)

COMPILER_CACHES = frozenset({"__pycache__", ".mypy_cache", ".ruff_cache"})
CACHES = COMPILER_CACHES | {".pytest_cache", ".hypothesis", ".cache", ".tox", ".nox", ".DS_Store"}
INSTALL_FOLDERS = frozenset({"node_modules", ".venv", "venv"})


def split(path: str) -> tuple[str, str]:
    """The folder, which is empty or ends with a slash, and the name."""
    cut = path.rfind("/") + 1
    return path[:cut], path[cut:]


def configures_runner(path: str) -> bool:
    """A test runner reads it with nobody asking, and no build makes one."""
    return bool(_RUNNER_CONFIG.fullmatch(split(path)[1]))


def steers_runner(path: str) -> bool:
    return configures_runner(path) or bool(_LAUNCHER.fullmatch(split(path)[1])) or f"/{path}".endswith(_CARGO_CONFIG)


def is_test_name(name: str) -> bool:
    return bool(_TEST.fullmatch(name))


def may_be_test_name(name: str) -> bool:
    """Packages also give such names to source: `jinja2/tests.py`, `aiohttp/test_utils.py`."""
    return bool(_TEST_OR_SOURCE.fullmatch(name))


def describes_install(path: str) -> bool:
    """Manifests, lock files, and whatever else says which packages and versions get installed."""
    folder, name = split(path)
    return name in MANIFESTS or bool(_DEPENDENCIES.fullmatch(name)) or f"/{folder}".endswith("/requirements/")


def configures_tool(path: str) -> bool:
    return bool(_TOOL_CONFIG.fullmatch(split(path)[1])) or "/." in f"/{path}"
