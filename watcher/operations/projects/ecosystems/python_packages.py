"""What a Python project needs installed for its tests."""

import configparser
import re
from contextlib import suppress

from msgspec import Struct

from watcher.operations.projects.ecosystems import Folder, table

_FOR_TESTS = re.compile(r"test(s|ing)?", re.IGNORECASE)
_REQUIREMENTS = re.compile(r"(requirements/[\w.-]+|(tests?/)?([\w.]+[-_])?requirements([-_.][\w.-]+)?)\.txt")


class Packages(Struct, frozen=True):
    extras: tuple[str, ...]
    groups: tuple[str, ...]
    files: tuple[str, ...]
    """Requirements files."""
    loose: tuple[str, ...]
    """What pip must be given by name, since it does not read the place that has them."""
    is_package: bool
    declared: str
    """All that the manifest asks for with these extras and groups, as text."""

    @property
    def are_none(self) -> bool:
        return not (self.groups or self.files or self.loose or self.is_package)


def choices(folder: Folder) -> list[Packages]:
    """What the tests plainly need, and then the same with every extra."""
    pyproject = folder.parsed("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    extras = _setuptools_extras(folder) | table(poetry, "extras") | table(pyproject, "project", "optional-dependencies")
    standard = table(pyproject, "dependency-groups")
    # Groups as Poetry, PDM and uv wrote them before there was a standard.
    own: dict[str, object] = {
        name: list(table(group, "dependencies")) for name, group in table(poetry, "group").items()
    }
    own |= table(pyproject, "tool", "pdm", "dev-dependencies")
    older = [*table(poetry, "dev-dependencies"), *_strings(table(pyproject, "tool", "uv").get("dev-dependencies"))]
    groups, own_groups = _for_tests(standard), _for_tests(own)

    is_package = _is_package(folder)
    required = _strings(table(pyproject, "project").get("dependencies"))
    required += [name for name in table(poetry, "dependencies") if name != "python"]
    grouped = [*older, *(line for name in own_groups for line in _strings(own[name]))]
    grouped += [line for name in groups for line in _group(standard, name)]
    found = []
    for chosen in dict.fromkeys((_for_tests(extras), tuple(extras))):
        own_needs = [*required, *(line for name in chosen for line in _strings(extras[name]))]
        loose = dict.fromkeys([*([] if is_package else own_needs), *grouped, *_tox_needs(folder)])
        plain = tuple(line for line in loose if re.match(r"\w", line))
        declared = "\n".join([*own_needs, *grouped])
        found.append(Packages(chosen, (*groups, *own_groups), _files(folder), plain, is_package, declared))
    return found


def _for_tests(lists: dict[str, object]) -> tuple[str, ...]:
    """Those named for tests. If none of them has pytest, also the one that does."""
    named = [name for name in lists if _FOR_TESTS.fullmatch(name)]
    with_pytest = sorted((name for name in lists if "pytest" in str(lists[name])), key=lambda name: name != "dev")
    if not set(named) & set(with_pytest):
        named += with_pytest[:1]
    return tuple(named or {"dev"} & set(lists))


def _group(groups: dict[str, object], name: str) -> list[str]:
    """With the groups that it includes. Older releases of pip have no `--group`."""
    reached, lines = [name], []
    for group in reached:
        entries = groups.get(group)
        lines += _strings(entries)
        included = (table(entry).get("include-group") for entry in (entries if isinstance(entries, list) else []))
        reached += [other for other in included if isinstance(other, str) and other not in reached]
    return lines


def _files(folder: Folder) -> tuple[str, ...]:
    texts = {name: folder.read(name) for name in folder.files() if _REQUIREMENTS.fullmatch(name)}
    base = [name for name in ("requirements.txt", "requirements/base.txt") if name in texts]
    tests = [name for name in texts if "test" in name.replace("latest", "")]
    others = [name for name in texts if re.search(r"dev|local", name)]
    return tuple(dict.fromkeys([*base, *(tests or others[:1])]))


def _is_package(folder: Folder) -> bool:
    pyproject = folder.parsed("pyproject.toml")
    tools = table(pyproject, "tool")
    if table(tools, "poetry").get("package-mode") is False or table(tools, "uv").get("package") is False:
        return False
    in_src = "project" in pyproject and (folder.path / "src").is_dir()
    return "build-system" in pyproject or folder.has("setup.py") or in_src


def _setuptools_extras(folder: Folder) -> dict[str, object]:
    extras: dict[str, object] = {
        name: text.split("\n") for name, text in _section(folder, "setup.cfg", "options.extras_require").items()
    }
    code = folder.read("setup.py").partition("extras_require")[2]
    for name, text in re.findall(r"""["'](test|tests|testing|dev)["']\s*:\s*(\[[^\]]*\]|\w+)""", code):
        extras[name] = re.findall(r"""["']([^"']+)["']""", text)
    return extras


def _tox_needs(folder: Folder) -> list[str]:
    """Leaves out those for only some of its environments."""
    lines = _section(folder, "tox.ini", "testenv").get("deps", "").split("\n")
    return [line for line in lines if re.fullmatch(r"\w[\w.\[\],<>=!~ -]*", line)]


def _section(folder: Folder, file: str, name: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error):
        parser.read_string(folder.read(file))
        return dict(parser.items(name))
    return {}


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str) and item] if isinstance(value, list) else []
