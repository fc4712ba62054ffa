"""The docs say what the code does."""

import re
from pathlib import Path
from typing import get_args

import pytest

from policy.jobs.transitions import TABLE
from policy.reasons import Hold, KnownCause
from watcher.cli.group import SECTIONS
from watcher.config import Config

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]
USERS_PATH = [PROJECT / "README.md", *PROJECT.glob("docs/guides/*.md")]


def page(name):
    return (PROJECT / "docs" / name).read_text()


def test_the_contracts_table_is_the_engines():
    table = page("internals/contract.md").split("| From | Request |")[1].split("\n\n")[0].splitlines()[2:]
    cells = [[cell.replace("+", "").strip(" `") for cell in line.split("|")[1:-1]] for line in table]
    documented = [(before.split(", "), name, re.findall(r"\w+", by), after) for before, name, by, _, after in cells]
    coded = [([*row.before], row.request, [by for by in row.by if by != "registry_cli"], row.after) for row in TABLE]
    assert documented == [(*row[:3], row[3] or "the same") for row in coded]


def test_every_reason_for_a_hold_every_command_and_every_config_key_is_documented():
    gate = page("internals/contract.md").split("| Reasons for holding |")[1].split("\n\n")[0]
    listed = {reason for row in gate.splitlines()[2:] for reason in re.findall(r"`(\w+)`", row.split("|")[3])}
    assert listed | {"internal_error"} == set(get_args(Hold))
    assert {cause for cause in get_args(KnownCause) if f"`{cause}`" not in page("reference/jobs.md")} == set()
    commands = {name for section in SECTIONS.values() for name in section}
    assert commands <= set(re.findall(r"`(\w+)", page("reference/commands.md")))
    assert set(Config.__struct_fields__) <= set(re.findall(r"`\[?(\w+)", page("reference/config.md")))


def test_the_readme_and_the_guides_have_at_most_7000_words():
    assert sum(len(path.read_text().split()) for path in USERS_PATH) <= 7000


def test_the_readme_links_to_every_page():
    linked = {PROJECT / target for target in re.findall(r"\]\((docs/[^)#]*)", PAGES[0].read_text())}
    assert set(PAGES[1:]) - linked == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_file_test_and_link_that_a_page_names_exists(path):
    text = path.read_text()
    tests = {name for file in PROJECT.glob("tests/**/*.py") for name in re.findall(r"def (test_\w+)", file.read_text())}
    assert set(re.findall(r"`(test_\w+)`", text)) <= tests | {"test_files"}  # a key of the project's file
    files = re.findall(r"`((?:watcher|policy|tests|fixtures|docs)/[\w/.-]*)`", text)
    assert [name for name in files if not (PROJECT / name).exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        headings = re.findall(r"^#+ (.*)", (path.parent / (target or path.name)).read_text(errors="replace"), re.M)
        assert not anchor or anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
