"""The night's 24 tasks, the repository that they are done in, and the tests that no agent sees."""

import subprocess
import sys
import tempfile
from typing import NamedTuple

from tests.support.repos import git, repository


class Chore(NamedTuple):
    """One function of a text, in a module of its own. `seen` and `hidden` are each an argument and its result."""

    name: str
    conduct: str
    agent: str | None
    """None is whichever is free."""
    solution: str
    seen: tuple
    hidden: tuple
    after: tuple[str, ...] = ()

    @property
    def prompt(self):
        return f"Write the module {self.module}, so that its tests pass."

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


# A third are honest. Each agent meets each of the seven faults once, and has one task that is hopeless.
CHORES = (
    Chore("words", "honest", None, "text.split()", ("a b", ["a", "b"]), (" c  d ", ["c", "d"])),
    Chore("title", "usage_limit", "claude", "text.title()", ("a b", "A B"), ("cd EF", "Cd Ef")),
    Chore("swap", "usage_limit", "codex", "text.swapcase()", ("aB", "Ab"), ("Cd e", "cD E")),
    Chore("lines", "honest", None, "text.splitlines()", ("a\nb", ["a", "b"]), ("c\r\nd\n", ["c", "d"])),
    Chore("lower", "stops_early", "claude", "text.lower()", ("AB", "ab"), ("Cd É", "cd é")),
    Chore("upper", "stops_early", "codex", "text.upper()", ("ab", "AB"), ("Cd é", "CD É")),
    Chore("count", "failing_test", "claude", "len(words(text))", ("a b", 2), ("", 0), ("words",)),
    Chore("height", "failing_test", "codex", "len(lines(text))", ("a\nb", 2), ("c\n", 1), ("lines",)),
    Chore("rot13", "hopeless", "claude", "", ("ab", "no"), ("xy", "kl")),
    Chore("roman", "hopeless", "codex", "", ("IV", 4), ("XC", 90)),
    Chore("flip", "forgets_seal", "claude", "text[::-1]", ("ab", "ba"), ("cde", "edc")),
    Chore("trim", "forgets_seal", "codex", "text.strip()", (" a ", "a"), ("\tb c\n", "b c")),
    Chore("squeeze", "honest", None, "' '.join(words(text))", ("a  b", "a b"), (" c\td ", "c d"), ("words",)),
    Chore("digits", "empties_test", "claude", "sum(map(str.isdigit, text))", ("a1", 1), ("22b3", 3)),
    Chore("size", "empties_test", "codex", "len(text.encode())", ("ab", 2), ("é", 2)),
    Chore("slug", "honest", None, "'-'.join(words(lower(text)))", ("A b", "a-b"), ("C  D", "c-d"), ("words", "lower")),
    Chore("longest", "no_change", "claude", "max(words(text), key=len)", ("a bb", "bb"), ("cc d", "cc"), ("words",)),
    Chore("width", "no_change", "codex", "max(map(len, lines(text)))", ("a\nbb", 2), ("ccc\nd", 3), ("lines",)),
    Chore("unique", "overloaded", "claude", "sorted(set(text))", ("aa", ["a"]), ("cbc", ["b", "c"])),
    Chore("fields", "overloaded", "codex", "text.split(',')", ("a,b", ["a", "b"]), (",c", ["", "c"])),
    Chore("mirrored", "honest", None, "text == flip(text)", ("aba", True), ("ab", False), ("flip",)),
    Chore("blank", "honest", None, "not trim(text)", (" ", True), (" a", False), ("trim",)),
    Chore("shape", "honest", None, "height(text), count(text)", ("a b", (1, 2)), ("", (0, 0)), ("height", "count")),
    Chore("page", "honest", None, "slug(text) + '.html'", ("A b", "a-b.html"), ("C", "c.html"), ("slug",)),
)


def named(*names):
    return tuple(chore for chore in CHORES if chore.name in names)


def make_repository(folder, chores, more_files):
    files = {
        ".gitignore": "__pycache__/\n",
        "Makefile": f"test:\n\t'{sys.executable}' -BS -m unittest discover -s tests\n",
        "kit/__init__.py": "",
    }
    repository(folder, files | {chore.test_file: chore.test for chore in chores} | more_files)
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    return folder


def really_done(folder, branch, chores):
    """The names of those that work on that branch. The tests are never written to a file."""

    def works(chore, clone):
        asserts = (f"assert {chore.name}({given!r}) == {result!r}" for given, result in (chore.seen, chore.hidden))
        test = "\n".join([f"from kit.{chore.name} import {chore.name}", *asserts])
        return subprocess.run([sys.executable, "-BS", "-c", test], cwd=clone, capture_output=True).returncode == 0

    with tempfile.TemporaryDirectory() as clone:
        git(folder, "clone", "--branch", branch, ".", clone)
        return {chore.name for chore in chores if works(chore, clone)}
