"""Every test in a browser also runs without the functions that Safari 16.0 lacks: see `phone`."""

from pathlib import Path

import pytest

import watcher.web
from tests.e2e.page.old_safari import newer_syntax


def test_no_script_has_syntax_that_safari_16_cannot_parse():
    scripts = list(Path(watcher.web.__file__).with_name("static").glob("*.js"))
    assert scripts and {path.name: found for path in scripts if (found := newer_syntax(path.read_text()))} == {}


@pytest.mark.parametrize(
    "line",
    [
        r"text.split(/(?<=\n)/)",
        "/(?i:a)b/.test(text)",
        r"/[\p{L}--a]/v.test(text)",
        "class A { static { go(); } }",
        'import data from "./a.json" with { type: "json" };',
        "using file = open();",
    ],
)
def test_such_syntax_is_found(line):
    assert len(newer_syntax(line)) == 1
