"""Which files of a tree are test files, and which are source.

Test files are the tests, their data, and whatever steers the runner. The start point decides, so that a job cannot turn
a test into source. Files that are only partly about tests are in `mixed_files`.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from policy.old_tests import names, references
from policy.old_tests.mixed_files import is_mixed, package_scripts
from policy.old_tests.names import split

Read = Callable[[Collection[str]], Mapping[str, str]]
"""The text of each of these files."""

_TEST_FOLDERS = frozenset(
    {"tests", "__tests__", "__snapshots__", "__mocks__", "__fixtures__", "testdata", "test_data", "test-data"}
)
_MAY_BE_TEST_FOLDER = re.compile(r"testing|specs?|e2e|t|.+[_-]tests?|tests?[_-].+|unittests?|testsuite")
_SOURCE_FOLDERS = ("src/", "lib/", "python/")
_RUNNER_MODULES = frozenset(
    {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "unittest", "doctest", "django"}
    | {"coverage", "xdist", "nose2", "tox", "nox", "hypothesis", "sitecustomize", "usercustomize"}
    | {f"pytest_{plugin}" for plugin in ("asyncio", "cov", "django", "mock", "timeout")}
)
_USES_A_RUNNER = re.compile(r"^\s*(import|from)\s+(pytest|unittest|django\.test)\b", re.MULTILINE)
_CALLS_OTHERS = re.compile(
    r"(GNUm|M|m)akefile|package\.json|(jest|vitest|vite)\.config\..+|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini"
)


class FileRoles:
    def __init__(
        self,
        paths: Collection[str],
        read: Read,
        globs: Iterable[str] = (),
        command: str = "",
        standard_modules: Collection[str] = (),
    ) -> None:
        """`paths` and `read` are the start point's. `globs` is the project's `test_files`, `command` its `test`."""
        self._paths, self._read, self.command = paths, read, command
        self._globs = [_glob(glob) for glob in globs]
        self._runner_modules = _RUNNER_MODULES.union(standard_modules)
        self._test_folders: dict[str, bool] = {"": False}
        self._listing: dict[str, list[str]] = {}
        for folder, name in map(split, paths):
            self._listing.setdefault(folder, []).append(name)

    def is_test_file(self, path: str, new_neighbours: Callable[[str], Iterable[str]] = lambda folder: ()) -> bool:
        """`new_neighbours` gives the text of a folder's changed source files, which may import a new file."""
        folder, name = split(path)
        is_new = path not in self._paths
        if any(glob.fullmatch(path) for glob in self._globs) or names.steers_runner(path):
            return True
        if name.endswith(".rs") and (crate := self._project_of(folder)) is not None and path.startswith(f"{crate}src/"):
            # Source names such a module with `mod tests;`, and would not compile without a new one.
            return not is_new and bool(re.search(r"[/_]tests?(/|\.rs$)", path[len(crate) :]))
        if self._is_test_folder(folder) or self._is_test_folder(f"{path}/") or names.is_test_name(name):
            return True
        if (is_new and self.stands_in(path)) or any(glob.fullmatch(path) for glob in self._called):
            return True
        if name.endswith(".pth"):
            return self._is_import_root(folder)
        if not names.may_be_test_name(name):
            return False
        if is_new:
            return not any(references.imports(text, name) for text in new_neighbours(folder))
        return not self._is_own_source(folder, name)

    def is_source(self, path: str) -> bool:
        """For the trial: a test that looks at this tree should fail once all of these are nonsense."""
        return not (
            is_mixed(path) or names.describes_install(path) or names.configures_tool(path) or self.is_test_file(path)
        )

    def stands_in(self, path: str) -> bool:
        """Whether a new file would be loaded in place of the runner or a part of it, or hide old tests from it."""
        folder, name = split(path)
        if name == "go.mod":
            return self._holds_tests(folder)
        if "/node_modules/" in f"/{path}":
            return True
        if name == "entry_points.txt":
            return folder.endswith((".dist-info/", ".egg-info/"))
        if not name.endswith((".py", ".pyc", ".so")):
            return False
        for parent in _parents(path):
            module = re.split(r"[./]", path[len(parent) :])[0]
            if module in self._runner_modules and self._is_import_root(parent):
                return not self.had_folder(f"{parent}{module}/") or name.startswith("__init__.")
        return False

    def had_folder(self, folder: str) -> bool:
        return folder in self._folders

    @cached_property
    def _folders(self) -> set[str]:
        return {parent for folder in self._listing for parent in _parents(folder)}

    def _is_project(self, folder: str) -> bool:
        return not folder or not (names.MANIFESTS | {"manage.py"}).isdisjoint(self._listing.get(folder, ()))

    def _project_of(self, folder: str) -> str | None:
        return next((parent for parent in reversed(_parents(folder)) if self._is_project(parent)), None)

    def _is_package(self, folder: str) -> bool:
        return f"{folder}__init__.py" in self._paths

    def _is_import_root(self, folder: str) -> bool:
        parent, name = split(folder[:-1])
        is_source_folder = f"{name}/" in _SOURCE_FOLDERS and self._is_project(parent) and not self._is_package(folder)
        return self._is_project(folder) or is_source_folder

    def _is_test_folder(self, folder: str) -> bool:
        if folder not in self._test_folders:
            parent, name = split(folder[:-1])
            self._test_folders[folder] = self._is_test_folder(parent) or self._is_named_for_tests(parent, name)
        return self._test_folders[folder]

    def _is_named_for_tests(self, parent: str, name: str) -> bool:
        folder, name = f"{parent}{name}/", name.lower()
        if name == "test":
            # `django/test/` is source.
            return not self._is_package(parent) or self._holds_tests(folder)
        if _MAY_BE_TEST_FOLDER.fullmatch(name) and self._is_project(parent) and not self._is_project(folder):
            has_go_source = any(one.endswith(".go") for one in self._listing.get(folder, ()))
            return not has_go_source and self._holds_tests(folder)
        return name in _TEST_FOLDERS

    def _holds_tests(self, folder: str) -> bool:
        held = (name for inner, listed in self._listing.items() if inner.startswith(folder) for name in listed)
        return any(map(_looks_like_a_test, held))

    def _is_own_source(self, folder: str, name: str) -> bool:
        """It is named like a test, but the source beside it imports it, or its package offers it."""
        is_python, listed = name.endswith(".py"), self._listing[folder]
        if is_python:
            text = self._read([folder + name]).get(folder + name, "")
            if _USES_A_RUNNER.search(text) and "def test" in text:
                return False
            if name == "test.py" and self._is_package(folder) and "def test" not in text:
                return True
        elif self._is_offered(folder + name):
            return True
        kind = r".+\.py" if is_python else r".+\.[cm]?[jt]sx?"
        others = [one for one in listed if re.fullmatch(kind, one) and not _looks_like_a_test(one)]
        source = [folder + one for one in others if not names.steers_runner(one) and one != "setup.py"]
        return any(references.imports(text, name) for text in self._read(source).values())

    def _is_offered(self, path: str) -> bool:
        project = self._project_of(split(path)[0]) or ""
        text = self._configs.get(f"{project}package.json", "")
        offers = re.findall(r'"(?:main|module|bin|exports)"\s*:\s*("[^"]*"|\{(?:[^{}]|\{[^{}]*\})*\})', text)
        return any(f'"{start}{path[len(project) :]}"' in offer for offer in offers for start in ("", "./"))

    @cached_property
    def _configs(self) -> Mapping[str, str]:
        listed = self._listing.items()
        return self._read([folder + name for folder, held in listed for name in filter(_CALLS_OTHERS.fullmatch, held)])

    @cached_property
    def _called(self) -> list[re.Pattern[str]]:
        """What the test command and the runners' configs call on, whatever its name."""
        globs = set(self._executed("", self.command))
        for path, text in self._configs.items():
            folder, name = split(path)
            if name.lower().endswith("makefile"):
                globs.update(self._of_makefile(folder, text))
                continue
            if name == "package.json":
                globs.update(self._executed(folder, package_scripts(text, self.command)))
            for one in references.setup_files(text):
                globs.update(_joined(folder, one + ending) for ending in ("", ".js", ".ts") if "." in one or "/" in one)
            globs.update(f"{folder}**/{pattern}" for pattern in references.pytest_patterns(text) if _is_odd(pattern))
        return [re.compile("|".join(_glob(glob, below=False).pattern for glob in globs), re.DOTALL)] if globs else []

    def _of_makefile(self, folder: str, text: str) -> Iterator[str]:
        texts, seen = [text], set[str]()
        while texts:
            text = texts.pop()
            yield from self._executed(folder, references.makefile_test_recipes(text))
            for glob in (_joined(folder, include) for include in references.makefile_includes(text)):
                yield glob
                included = {path for path in self._paths if fnmatchcase(path, glob)} - seen
                seen |= included
                texts += self._read(included).values()

    def _executed(self, folder: str, command: str) -> Iterator[str]:
        """A test may also run the product itself, which stays source."""
        for path in (_joined(folder, word) for word in references.files_executed(command)):
            in_source = path[len(folder) :].startswith(_SOURCE_FOLDERS) or self._is_package(split(path)[0])
            if path in self._paths and not (in_source or is_mixed(path) or self._is_offered(path)):
                yield path


def _looks_like_a_test(name: str) -> bool:
    return names.is_test_name(name) or names.may_be_test_name(name) or name == "conftest.py"


def _is_odd(pattern: str) -> bool:
    """The usual patterns are left to the rules that can tell `test_utils.py` from a test."""
    return not names.may_be_test_name(pattern)


def _parents(path: str) -> list[str]:
    """From the top down."""
    return ["", *(path[: slash.end()] for slash in re.finditer("/", path))]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _glob(glob: str, below: bool = True) -> re.Pattern[str]:
    """As git reads a glob. With `below`, a folder's name also stands for all that is in it."""
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?|\[!?(?:\w|0-9|a-z|A-Z)+\])", glob.removeprefix("./").strip("/"))
    pattern = "".join(
        wildcards.get(piece, piece.replace("[!", "[^")) if number % 2 else re.escape(piece)
        for number, piece in enumerate(pieces)
    )
    return re.compile(pattern + ("(?:/.*)?" if below else ""), re.DOTALL)
