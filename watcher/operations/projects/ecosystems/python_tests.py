"""Which runner a Python project's tests are written for."""

import posixpath
import re
import shlex

from msgspec import Struct

from watcher.operations.projects.ecosystems import Folder

_SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
_TEST_FILE = re.compile(r"(?:^|/)test[^/]*\.py$|_test\.py$")
_ONLY_PYTEST = re.compile(
    r"^(?:(?:async )?def test|class Test\w*(?:\(object\))?:|(?:import|from) pytest\b)", re.MULTILINE
)
_MOST_FILES_READ = 2000


class PythonRunner(Struct, frozen=True):
    arguments: tuple[str, ...]
    """Python's, for each time that it must be started."""
    results: str
    program: str | None
    """An environment that can run it has this program. None: it comes with Python."""


def files_with_tests(folder: Folder) -> dict[str, str]:
    names = [name for name in folder.files() if _TEST_FILE.search(name) and not name.startswith(".")]
    texts = {name: folder.read(name) for name in names[:_MOST_FILES_READ]}
    return {name: text for name, text in texts.items() if re.search(r"def test|TestCase", text)}


def runners(folder: Folder, declared: str) -> list[PythonRunner]:
    """The likeliest first. `declared` has the names of the packages that the project asks for."""
    tests = files_with_tests(folder)
    settings = "\n".join([declared, *map(folder.read, _SETTINGS)])
    # Its default patterns pass over a Django app's tests.py.
    unusual = any(not re.search(r"(^|/)test_[^/]*$|_test\.py$", name) for name in tests)
    is_set = "python_files" in settings + folder.read("pytest.ini") + folder.read("pytest.toml")
    patterns = " -o 'python_files=test*.py *_test.py'" if unusual and not is_set else ""
    pytest = PythonRunner((f"-m pytest{patterns}",), "pytest", "pytest")
    needs_pytest = any(map(_ONLY_PYTEST.search, tests.values()))
    if django := _django(folder):
        return [pytest, django] if re.search(r"pytest[-_]django", settings) else [django, pytest][: 1 + needs_pytest]
    if not tests:
        return []
    # unittest passes over pytest's plain functions in silence.
    if needs_pytest:
        return [pytest]
    unittest = PythonRunner(_discoveries(folder, list(tests)), "unittest", None)
    uses_pytest = "pytest" in settings or folder.has("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
    return [pytest, unittest] if uses_pytest else [unittest, pytest]


def _django(folder: Folder) -> PythonRunner | None:
    options = "--noinput -v 2"
    # A reusable app. A manage.py in one of its folders belongs to an example.
    if "INSTALLED_APPS" in folder.read("tests/settings.py") and not folder.has("manage.py"):
        return PythonRunner((f"-m django test --settings tests.settings {options}",), "unittest", "django-admin")
    scripts = [name for name in folder.files() if re.fullmatch(r"(\w[^/]*/)?manage\.py", name)]
    for script in sorted(scripts, key=len):
        if "django" in folder.read(script) and not script.startswith(("example", "sample", "demo")):
            # It looks for tests in the current folder, unless it is given another.
            words = [script, "test", *filter(None, [posixpath.dirname(script)])]
            return PythonRunner((f"{shlex.join(words)} {options}",), "unittest", "django-admin")
    return None


def _discoveries(folder: Folder, tests: list[str]) -> tuple[str, ...]:
    """unittest looks only into packages, and for one pattern at a time."""
    options = set()
    for name in tests:
        start, file = posixpath.split(name)
        while start and folder.has(f"{start}/__init__.py"):
            start = posixpath.dirname(start)
        place = f" -s {shlex.quote(f'./{start}' if start.startswith('-') else start)}" if start else ""
        options.add(place + ("" if file.startswith("test") else " -p '*_test.py'"))
    return tuple(f"-m unittest discover{words}" for words in sorted(options))
