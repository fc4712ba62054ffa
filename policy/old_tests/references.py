"""Which scripts and files a test command, a Makefile or a runner's config calls on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

_WORD = r"""[^\s;&|()<>"'`]+"""
_TEST_SCRIPT = re.compile(r"(^|[:_-])(pre|post)?tests?($|[:_-])")
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently|turbo|node\s+--run)\b([^;&|]*)")
_EXECUTED = re.compile(
    rf"""(?: \b(?:sh|bash|node|tsx|python[\d.]*|PYTHON[)}}]) (?:\s+-{_WORD})* \s+
           | \s(?:-[cfr]|--(?:require|import|config|loader|test-reporter|rcfile))[=\s]+
           | (?:^|[;&|]) [\s@-]* (?=[\w.-]+/)
         ) ["']? ({_WORD})""",
    re.VERBOSE | re.MULTILINE,
)
_INCLUDE = re.compile(r"^ *[-s]?include\s+(.+)", re.MULTILINE)
_TEST_RECIPE = re.compile(r"^[\w-]*(?:test|check)[\w -]*:.*\n((?:\t.*\n?)+)", re.MULTILINE)
_SETUP_FILES = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|testSequencer|runner|reporters|preset)
        ["']?\s*:\s*(\[[^\]]*\]|[^,\n]+)""",
    re.VERBOSE,
)
_PYTHON_FILES = re.compile(r"^python_files\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.+)*)", re.MULTILINE)


def scripts_for_tests(scripts: Mapping[str, object], command: str) -> set[str]:
    """Of a package.json's scripts: those for tests, those that `command` calls, and all that these call."""
    found: set[str] = set()
    waiting = [*filter(_TEST_SCRIPT.search, scripts), *_scripts_called(command, scripts)]
    while waiting:
        if (name := waiting.pop()) in scripts and name not in found:
            found.add(name)
            waiting += f"pre{name}", f"post{name}", *_scripts_called(str(scripts[name]), scripts)
    return found


def _scripts_called(command: str, names: Iterable[str]) -> list[str]:
    words = [word.removeprefix("npm:") for call in _SCRIPT_CALL.findall(command) for word in re.findall(_WORD, call)]
    return [name for name in names if any(fnmatchcase(name, word) for word in words)]


def files_executed(command: str) -> list[str]:
    """Not each file that it names, since `eslint index.js` names source."""
    return _EXECUTED.findall(command)


def makefile_includes(text: str) -> Iterator[str]:
    """As globs, in which a variable matches anything."""
    for line in _INCLUDE.findall(text):
        line = re.sub(r"\$[({](CURDIR|PWD)[)}]/|\$\(wildcard |#.*", "", line)
        words = re.sub(r"\$[({][^)}]*[)}]", "*", line).replace(")", "").split()
        yield from (word for word in words if word.strip("*/"))


def makefile_test_recipes(text: str) -> str:
    return "\n".join(_TEST_RECIPE.findall(text))


def setup_files(config: str) -> list[str]:
    """What a config of jest or vitest loads around the tests."""
    names = (name for value in _SETUP_FILES.findall(config) for name in re.findall(r"""["']([^"']+)["']""", value))
    return [name.removeprefix("<rootDir>/") for name in names]


def pytest_patterns(config: str) -> list[str]:
    """A project's own names for test modules. `*.py` is left out, since it tells no test from source."""
    words = (word for value in _PYTHON_FILES.findall(config) for word in re.findall(r"[\w*?/.-]+\.py", value))
    return [word for word in words if word not in ("*.py", "__init__.py")]


def imports(text: str, name: str) -> bool:
    """Whether a module's text imports the file of this name, from the same folder."""
    stem = re.escape(name.rpartition(".")[0])
    if name.endswith(".py"):
        pattern = rf"^\s*(from\s+[\w.]*\b{stem}\s+import|(from\s+[\w.]+\s+)?import\s[\w., ]*\b{stem}\b)"
    else:
        pattern = rf"""(from|import|require)[\s(]*["']\./{stem}(\.\w+)?["']"""
    return bool(re.search(pattern, text, re.MULTILINE))
