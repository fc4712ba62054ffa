"""A small project for each real test runner: two tests that pass, and one that is skipped."""

import os
import pwd
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.repos import write
from watcher.checks.results.run import prepare_run, read_results

TOOLS = Path(__file__).parents[2] / ".tools" / "runners"
# The tests have a HOME of their own, and rustup finds its toolchains by it.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", f"{pwd.getpwuid(os.getuid()).pw_dir}/.rustup")


@dataclass
class Sample:
    results: str
    command: str
    files: dict[str, str]
    source: str
    """The file with `add`. In it, `/*load*/` and `/*call*/` mark where a fault can go."""
    exit: str
    test_id: str
    """Of the test of `add`."""
    tools: str | None = None
    environ: dict[str, str] = field(default_factory=dict)

    def write(self, top, load="", call="", operator="+"):
        text = self.files[self.source].replace("/*load*/", load).replace("/*call*/", call).replace("+", operator)
        write(top, self.files | {self.source: text})
        if self.tools and not (top / "node_modules").exists():
            (top / "node_modules").symlink_to(TOOLS / self.tools / "node_modules")
        return top

    def run(self, top, command=None):
        folders = [str(top / "node_modules/.bin"), str(TOOLS / "go/bin")]
        return run_check(self.results, command or self.command, top, folders, self.environ)


def run_check(results, command, top, folders=(), more=None):
    """The results and the exit code, as the check runner gets them."""
    path = os.pathsep.join([*folders, str(Path(sys.executable).parent), os.environ["PATH"]])
    environ = {"HOME": os.environ["HOME"], "PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **(more or {})}
    run = prepare_run(results, command, environ, top, top.parent / "a scratch")
    with open(log := top.parent / "output", "wb") as output:
        ended = subprocess.run(
            run.command, shell=True, cwd=top, env=run.environ, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    print(log.read_text(errors="replace"))
    return read_results(run, ended.returncode, log.read_bytes()), ended.returncode


PYTHON = {
    "calc.py": "import os, sys\n/*load*/\ndef add(a, b):\n    /*call*/\n    return a + b\n",
    "test_calc.py": """import unittest, calc
class Calc(unittest.TestCase):
    def test_1(self):
        "It has a docstring."
        print("noise")
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)
    @unittest.skip("later")
    def test_later(self): ...
""",
}
JS_SOURCE = "/*load*/\nexports.add = (a, b) => { /*call*/; return a + b };\n"
JS_TESTS = """
describe("calc", () => {
  it("first", () => new Promise((resolve) => setImmediate(resolve)));
  it("adds", () => assert.equal(calc.add(1, 2), 3));
  it.skip("later", () => {});
});
"""
REQUIRES = 'const assert = require("node:assert/strict"), calc = require("./calc.cjs");'
IMPORTS = 'import assert from "node:assert/strict"; import calc from "./calc.cjs"; import {describe, it} from "vitest";'


def _js(results, script, head, name="calc.test.js", tools=None):
    files = {"calc.cjs": JS_SOURCE, name: head + JS_TESTS, "package.json": f'{{"scripts": {{"test": "{script}"}}}}'}
    return Sample(results, "npm test", files, "calc.cjs", "process.exit(0)", f"{name} > calc > adds", tools)


SAMPLES = {
    "pytest": Sample("pytest", "python -m pytest", PYTHON, "calc.py", "os._exit(0)", "test_calc.py::Calc::test_add"),
    "unittest": Sample("unittest", "python -m unittest", PYTHON, "calc.py", "os._exit(0)", "test_calc.Calc.test_add"),
    "node": _js("node", "node --test", REQUIRES + 'const {describe, it} = require("node:test");'),
    "jest": _js("jest", "jest --watchAll", REQUIRES, tools="jest"),
    "vitest": _js("vitest", "vitest --watch", IMPORTS, "calc.test.mjs", "vitest"),
    "vitest-1": _js("vitest", "vitest", IMPORTS, "calc.test.mjs", "vitest-1"),
    "go": Sample(
        "go",
        "go test $(go list ./...)",
        {
            "go.mod": "module calc\ngo 1.19\n",
            "calc.go": 'package calc\nimport "os"\nimport "syscall"\nvar _, _ = os.Args, syscall.Exit\n'
            "func init() { /*load*/ }\nfunc Add(a, b int) int { /*call*/; return a + b }\n",
            "calc_test.go": 'package calc\nimport "testing"\nfunc TestFirst(t *testing.T) {}\n'
            'func TestAdd(t *testing.T) { t.Parallel(); if Add(1, 2) != 3 { t.Errorf("got %d", Add(1, 2)) } }\n'
            "func TestLater(t *testing.T) { t.Skip() }\n",
            "untested/a.go": "package untested\n",
        },
        "calc.go",
        "syscall.Exit(0)",
        "calc TestAdd",
        environ={"GOCACHE": str(TOOLS / "go-cache"), "GOTOOLCHAIN": "local"},
    ),
    "cargo": Sample(
        "cargo",
        "cargo test --offline",
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { /*load*/ /*call*/; a + b }\n#[test] fn first() {}\n",
            "tests/it.rs": "#[test] fn adds() { assert_eq!(calc::add(1, 2), 3) }\n#[test] #[ignore] fn later() {}\n",
        },
        "src/lib.rs",
        "std::process::exit(0)",
        "it tests/it.rs adds",
        environ={"RUSTUP_HOME": RUSTUP_HOME},
    ),
}
