"""The bench is too slow to run here, so this holds what can go wrong without anybody seeing it."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import pytest

from tests.bench.__main__ import PARTS, report
from tests.bench.table import Row

FOLDER = Path(__file__).parent


def test_a_whole_run_has_every_module_that_measures_something():
    names = (module.name for module in iter_modules([str(FOLDER)]))
    assert sorted(PARTS) == [name for name in names if hasattr(import_module(f"tests.bench.{name}"), "measure")]


def test_the_figures_name_the_part_that_measures_each():
    page = (FOLDER.parents[1] / "docs" / "internals" / "figures.md").read_text()
    assert {*re.findall(r"(?m)^\| `(\w+)` \|", page), *re.findall(r'ONLY="?(\w+)', page)} == set(PARTS)


@pytest.mark.parametrize(("met", "shown", "code"), [(True, "yes", 0), (None, "", 0), (False, "NO", 1)])
def test_one_missed_target_fails_the_run(capsys, met, shown, code):
    assert report("A machine", [Row("first", "2 s", "1 s", met), Row("second", "1 s", "1 s", True)]) == code
    [line] = (line for line in capsys.readouterr().out.splitlines() if "first" in line)
    assert re.findall(r"\w+", line) == f"first 2 s 1 s {shown}".split()
