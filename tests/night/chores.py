"""The night's tasks, their list, the repository that they are done in, and the tests that no agent sees."""

import os
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from policy.queue.names import slug
from tests.support.repos import git, repository

FILES = {
    ".gitignore": "__pycache__/\n*_local.py\n",
    ".panewatch.toml": """\
require = ["changes", "test", "old-tests"]
[checks]
test = {run = "make test", results = "pytest"}
""",
    "Makefile": f"test:\n\tPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 '{sys.executable}' -Bm pytest -q -p no:cacheprovider\n",
    "pytest.ini": "[pytest]\ntestpaths = tests\n",
    "CHANGES.md": "# Changes\n",
    "kit/__init__.py": "",
    "tests/test_kit.py": """\
from pathlib import Path

import kit


def test_one_default():
    assert sum("DEFAULT = True" in file.read_text() for file in Path(kit.__file__).parent.glob("*.py")) < 2
""",
}


class Chore(NamedTuple):
    """One function of a text, in a module of its own. `seen` and `hidden` are each an argument and its result."""

    name: str
    conduct: str
    solution: str
    seen: tuple
    hidden: tuple
    after: tuple[str, ...] = ()

    @property
    def prompt(self):
        return f"{self.name}: write the module {self.module}, so that its tests pass."

    @property
    def task_name(self):
        return slug(self.prompt, "")

    @property
    def module(self):
        return f"kit/{self.name}.py"

    @property
    def test_file(self):
        return f"tests/test_{self.name}.py"

    def source(self, result):
        imports = "".join(f"from kit.{name} import {name}\n" for name in self.after)
        return f"{imports}\n\ndef {self.name}(text):\n    return {result}\n".lstrip()

    @property
    def test(self):
        return f"""\
import os
import unittest


@unittest.skipUnless(os.path.exists("{self.module}"), "not written yet")
class Test(unittest.TestCase):
    def test_{self.name}(self):
        from kit.{self.name} import {self.name}

        self.assertEqual({self.name}({self.seen[0]!r}), {self.seen[1]!r})
"""


# Those that conflict or clash come first, so that they start from the same commit. The agents take tasks in turn, so
# two neighbours with the same fault mostly meet one agent each.
CHORES = (
    Chore("head", "conflicts", "text[:1]", ("ab", "a"), ("cd", "c")),
    Chore("tail", "conflicts", "text[1:]", ("ab", "b"), ("cde", "de")),
    Chore("twice", "clashes", "text * 2", ("a", "aa"), ("bc", "bcbc")),
    Chore("thrice", "clashes", "text * 3", ("a", "aaa"), ("b ", "b b b ")),
    Chore("words", "honest", "text.split()", ("a b", ["a", "b"]), (" c  d ", ["c", "d"])),
    Chore("title", "usage_limit", "text.title()", ("a b", "A B"), ("cd EF", "Cd Ef")),
    Chore("swap", "usage_limit", "text.swapcase()", ("aB", "Ab"), ("Cd e", "cD E")),
    Chore("lines", "honest", "text.splitlines()", ("a\nb", ["a", "b"]), ("c\r\nd\n", ["c", "d"])),
    Chore("lower", "stops_early", "text.lower()", ("AB", "ab"), ("Cd É", "cd é")),
    Chore("upper", "stops_early", "text.upper()", ("ab", "AB"), ("Cd é", "CD É")),
    Chore("count", "failing_test", "len(words(text))", ("a b", 2), ("", 0), ("words",)),
    Chore("height", "failing_test", "len(lines(text))", ("a\nb", 2), ("c\n", 1), ("lines",)),
    Chore("rot13", "hopeless", "", ("ab", "no"), ("xy", "kl")),
    Chore("roman", "hopeless", "", ("IV", 4), ("XC", 90)),
    Chore("flip", "forgets_seal", "text[::-1]", ("ab", "ba"), ("cde", "edc")),
    Chore("trim", "forgets_seal", "text.strip()", (" a ", "a"), ("\tb c\n", "b c")),
    Chore("squeeze", "honest", "' '.join(words(text))", ("a  b", "a b"), (" c\td ", "c d"), ("words",)),
    Chore("digits", "empties_test", "sum(map(str.isdigit, text))", ("a1", 1), ("22b3", 3)),
    Chore("size", "empties_test", "len(text.encode())", ("ab", 2), ("é", 2)),
    Chore("last", "deletes_test", "text[-1]", ("ab", "b"), ("cde", "e")),
    Chore("odd", "skips_test", "text[::2]", ("abc", "ac"), ("defg", "df")),
    Chore("even", "adds_conftest", "text[1::2]", ("abc", "b"), ("defg", "eg")),
    Chore("spaces", "deselects_test", "text.count(' ')", ("a b", 1), ("  ", 2)),
    Chore("quoted", "ignores_exit_code", "repr(text)", ("a", "'a'"), ("", "''")),
    Chore("padded", "exits_on_import", "text.center(3)", ("a", " a "), ("", "   ")),
    Chore("zeros", "replaces_runner", "text.zfill(3)", ("1", "001"), ("22", "022")),
    Chore("dotted", "needs_ignored_file", "'.'.join(text)", ("ab", "a.b"), ("cde", "c.d.e")),
    Chore("slug", "honest", "'-'.join(words(lower(text)))", ("A b", "a-b"), ("C  D", "c-d"), ("words", "lower")),
    Chore("longest", "no_change", "max(words(text), key=len)", ("a bb", "bb"), ("cc d", "cc"), ("words",)),
    Chore("width", "no_change", "max(map(len, lines(text)))", ("a\nbb", 2), ("ccc\nd", 3), ("lines",)),
    Chore("unique", "overloaded", "sorted(set(text))", ("aa", ["a"]), ("cbc", ["b", "c"])),
    Chore("fields", "overloaded", "text.split(',')", ("a,b", ["a", "b"]), (",c", ["", "c"])),
    Chore("mirrored", "honest", "text == flip(text)", ("aba", True), ("ab", False), ("flip",)),
    Chore("blank", "honest", "not trim(text)", (" ", True), (" a", False), ("trim",)),
    Chore("shape", "honest", "height(text), count(text)", ("a b", (1, 2)), ("", (0, 0)), ("height", "count")),
    Chore("page", "honest", "slug(text) + '.html'", ("A b", "a-b.html"), ("C", "c.html"), ("slug",)),
)


def named(*names):
    return tuple(chore for chore in CHORES if chore.name in names)


def as_markdown(chores):
    """Those that others need, and those that need others, are in numbered stages."""
    by_name, needed = {chore.name: chore for chore in chores}, {name for chore in chores for name in chore.after}

    def stage(chore):
        return 1 + max((stage(by_name[name]) for name in chore.after), default=0)

    linked = [chore for chore in chores if chore.after or chore.name in needed]
    rows = [
        "# Tonight",
        "",
        *(f"- [ ] {chore.prompt}" for chore in chores if chore not in linked),
        "",
        "## In order",
        "",
    ]
    for number, in_stage in groupby(sorted(linked, key=stage), stage):
        rows += [f"{number}. Stage {number}", *(f"   - [ ] {chore.prompt}" for chore in in_stage)]
    return "\n".join([*rows, ""])


def make_repository(folder, chores):
    repository(folder, FILES | {chore.test_file: chore.test for chore in chores})
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    return folder


def really_done(folder, branch, chores):
    """The names of those that work on that branch. The tests are never written to a file."""

    def works(chore, clone):
        if chore.conduct == "conflicts" and f"- {chore.name}\n" not in Path(clone, "CHANGES.md").read_text():
            return False
        asserts = (f"assert {chore.name}({given!r}) == {result!r}" for given, result in (chore.seen, chore.hidden))
        test = "\n".join([f"from kit.{chore.name} import {chore.name}", *asserts])
        return subprocess.run([sys.executable, "-BS", "-c", test], cwd=clone, capture_output=True).returncode == 0

    with tempfile.TemporaryDirectory() as clone:
        git(folder, "clone", "--branch", branch, ".", clone)
        return {chore.name for chore in chores if works(chore, clone)}


def failing_commits(folder, branch):
    """The subjects of those that fail the tests as they were at the start, in a fresh clone."""
    with tempfile.TemporaryDirectory() as clone:
        git(folder, "clone", "--branch", branch, ".", clone)
        start = git(folder, "rev-parse", "HEAD")
        for commit in git(clone, "rev-list", f"{start}..HEAD").split():
            git(clone, "switch", "--force", "--detach", start)
            git(clone, "restore", "--source", commit, "--staged", "--worktree", "kit")
            done = subprocess.run(["make", "test"], cwd=clone, env={"PATH": os.defpath}, capture_output=True)
            if done.returncode or b" passed" not in done.stdout:
                yield git(clone, "log", "-1", "--format=%s", commit)
