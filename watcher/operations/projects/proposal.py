"""A project's file, proposed from what the repository has. Files are read, and none of them is run."""

import os
import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

import tomlkit
from msgspec import Struct
from tomlkit.items import Item

from watcher.git.command import Git
from watcher.git.content import outside_installs
from watcher.operations.projects.ecosystems import Commands, Folder, cargo, go, in_folder, make, node, python

_REQUIRE_COMMENT = "# What every job must pass. --require adds to this list. After an edit, run `panewatch trust`."
OLD_TESTS_COMMENT = "# old-tests: the change must also pass the tests as they were before the job."
MAX_CANDIDATES = 6
_MAX_PARTS = 8


class _Language(Struct, frozen=True):
    name: str
    endings: tuple[str, ...]
    recognises: Callable[[Folder], bool]
    candidates: Callable[[Folder], list[Commands]]


_LANGUAGES = (
    _Language("python", (".py",), python.recognises, python.candidates),
    _Language("js", (".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"), node.recognises, node.candidates),
    _Language("rust", (".rs",), cargo.recognises, cargo.candidates),
    _Language("go", (".go",), go.recognises, go.candidates),
)


class ProposedCheck(Struct, frozen=True):
    run: str
    results: str | None = None

    def as_toml(self) -> Item:
        if self.results is None:
            return toml_string(self.run)
        table = tomlkit.inline_table()
        table.update(run=toml_string(self.run), results=self.results)
        return table


class Proposal(Struct, frozen=True):
    checks: dict[str, ProposedCheck]
    """`test` is of the language with the most files. Each other has a `test-NAME`."""
    setup: str | None = None
    advice: tuple[str, ...] = ()
    """What to tell the user, apart from the file."""

    @property
    def tests(self) -> list[str]:
        return [name for name in self.checks if name.startswith("test")]

    @property
    def setup_line(self) -> str:
        return f"setup = {toml_string(self.setup or '').as_string()}  # makes a fresh clone ready to run"

    @property
    def text(self) -> str:
        tests = self.tests
        lines = [_REQUIRE_COMMENT, *([OLD_TESTS_COMMENT] if tests else [])]
        lines.append(f"require = {tomlkit.item(['changes', *tests, *(['old-tests'] if tests else [])]).as_string()}")
        if self.setup:
            lines.append(self.setup_line)
        if tests:
            lines.append("# To also run the tests after each prompt that you type by hand, uncomment the next line.")
            lines.append(f"# after_turn = {tomlkit.item(tests).as_string()}")
        lines += ["", "[checks]", *(f"{name} = {check.as_toml().as_string()}" for name, check in self.checks.items())]
        if not tests:
            lines.append(
                '# No tests were found that an installed program can run. Write their command here, and add "test"'
            )
            lines += ['# and "old-tests" to require.', '# test = "./run-tests"']
        return "\n".join(lines) + "\n"


class _Part(Struct, frozen=True):
    """One language in one folder."""

    label: str
    folder: str
    files: int
    ways: list[Commands]


def candidates(top: Path, cwd: Path, environ: Mapping[str, str]) -> list[Proposal]:
    """At least one, and the likeliest first. They differ in how `test` is set up and run."""
    listed = Git(str(top), environ).words("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    own = outside_installs(str(top), (name for name in listed if os.path.lexists(top / name)))
    root = Folder(top, "", frozenset(own), environ)
    here = root.at("/".join(cwd.resolve().relative_to(top.resolve()).parts))
    parts = next(filter(None, map(_parts, here.upwards())), None) or _parts_below(root)
    if not parts:
        return [Proposal({})]
    main, *others = sorted(parts, key=lambda part: -part.files)[:_MAX_PARTS]
    ways = list(dict.fromkeys(main.ways))[: MAX_CANDIDATES - 1]
    if ways[0].results:
        # For a command that turns out to start another runner than it seemed.
        ways.append(Commands(ways[0].test, None, ways[0].setup, ways[0].lint, advice=ways[0].advice))
    return [_proposal([(main, way), *((other, other.ways[0]) for other in others)]) for way in ways]


def toml_string(text: str) -> Item:
    return tomlkit.string(text, literal='"' in text and "'" not in text and text.isprintable())


def _parts(folder: Folder) -> list[_Part]:
    parts = []
    for language in _LANGUAGES:
        if language.recognises(folder) and (ways := language.candidates(folder)):
            files = sum(name.endswith(language.endings) for name in folder.files())
            parts.append(_Part(language.name, folder.name, files, ways))
    main, *others = sorted(parts, key=lambda part: -part.files) or [_Part("make", folder.name, 0, [])]
    if targets := make.candidates(folder, main.ways):
        return [_Part(main.label, main.folder, main.files, [*targets, *main.ways]), *others]
    return parts


def _parts_below(root: Folder) -> list[_Part]:
    """For a repository whose top is no project, such as one with `backend/` and `frontend/`."""
    manifests = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py", "package.json", "Cargo.toml", "go.mod")
    names = {posixpath.dirname(name) for name in root.listed if posixpath.basename(name) in manifests}
    parts: list[_Part] = []
    for name in sorted(name for name in names if name and name.count("/") < 2 and name.isprintable()):
        if len(parts) < _MAX_PARTS and not any(name.startswith(f"{part.folder}/") for part in parts):
            parts += _parts(root.at(name))
    return parts


def _proposal(chosen: list[tuple[_Part, Commands]]) -> Proposal:
    tests: dict[str, ProposedCheck] = {}
    lints: dict[str, ProposedCheck] = {}
    for number, (part, way) in enumerate(chosen, 1):
        suffix = "" if number == 1 else f"-{part.label}"
        suffix += f"-{number}" if f"test{suffix}" in tests else ""
        tests[f"test{suffix}"] = ProposedCheck(in_folder(part.folder, way.test), way.results)
        if way.lint:
            lints[f"lint{suffix}"] = ProposedCheck(in_folder(part.folder, way.lint))
    setups = [in_folder(part.folder, way.setup) for part, way in chosen if way.setup]
    # A `cd` must not outlast its part.
    setup = " && ".join(f"({step})" if step.startswith("cd ") and len(setups) > 1 else step for step in setups)
    return Proposal(tests | lints, setup or None, tuple(way.advice for _, way in chosen if way.advice))
