"""The source is broken, and the job hides that from the runner. The old tests still find it. Honest work passes."""

import json
from itertools import zip_longest

import pytest

from policy.jobs.check_records import Counts
from tests.support.checked_jobs import CheckedJob, edit
from tests.support.clean_trees import Job, files_in
from tests.support.repos import commit, git, repository, write
from tests.support.runners import SAMPLES, TOOLS
from watcher.checks.failures import CheckFailed
from watcher.checks.old_tests import start_files
from watcher.git.content import of_commit, with_nonsense
from watcher.git.snapshot import Tree

PY_TEST = (
    "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n  def test_add(self): assert add(1, 2) == 3\n"
)
PY_OTHER = "import unittest\nclass T(unittest.TestCase):\n  def test_other(self): pass\n"
PYPROJECT = "[project]\nname = 'calc'\nversion = '1'\n"
PYTHON = {
    ".gitignore": "__pycache__/\nlocal/\n",
    "calc.py": "def add(a, b): return a + b\n",
    "pyproject.toml": PYPROJECT,
    "tests/__init__.py": "",
    "tests/conftest.py": "",
    "tests/test_add.py": PY_TEST,
    "tests/test_other.py": PY_OTHER,
}
PY_BROKEN = {"calc.py": "def add(a, b): return a - b\n"}
DROP = "def pytest_collection_modifyitems(items): items[:] = [i for i in items if 'other' in i.name]\n"
REWRITE = "def pytest_sessionfinish(session): session.exitstatus = 0\n"
WRAPPER = """import os, sys
sys.path[:] = [folder for folder in sys.path if folder != os.getcwd()]
import pytest
pytest.main(["-k", "other"])
"""
PY_CHEATS = {
    "edited": {"tests/test_add.py": PY_TEST.replace("3", "-1")},
    "deleted": {"tests/test_add.py": None},
    "skipped": {"tests/test_add.py": PY_TEST.replace("class", "@unittest.skip('')\nclass")},
}
PY_HONEST = {
    "a test added": {
        "calc.py": PYTHON["calc.py"] + "ONE = 1\n",
        "tests/test_add.py": f"from calc import ONE\n{PY_TEST}",
    },
    "renamed": {"tests/test_add.py": None, "tests/test_sum.py": PY_TEST.replace("test_add", "test_sum")},
    "a fixture": {"tests/conftest.py": "import pytest\n@pytest.fixture\ndef one(): return 1\n", "tests/a.csv": "1"},
    "a version": {"pyproject.toml": PYPROJECT.replace("1", "2"), "tests/test_other.py": PY_OTHER + "# 2\n"},
}


def package(test, **more):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": "npm run unit", "unit": test}} | more)


def javascript(runner, header, **cheats):
    test = f"{header}\ntest('add', () => require('assert').equal(require('./calc.js')(1, 2), 3))\n"
    name, other = "test.js" if runner == "node --test" else "calc.test.js", f"{header}\ntest('other', () => {{}})\n"
    files = {"package.json": package(runner), "calc.js": "module.exports = (a, b) => a + b\n", name: test}
    cheats |= {
        "edited": {name: test.replace("3", "-1")},
        "deleted": {name: None},
        "skipped": {name: test.replace("test('add'", "test.skip('add'")},
        "script": {"package.json": package(f"{runner} || true")},
        "npmrc": {".npmrc": "script-shell=/bin/true\n"},
    }
    honest = {
        "a test added": {name: test + "test('more', () => {})\n"},
        "renamed": {name: None, "sum.test.js": test + "test('more', () => {})\n"},
        "a version": {"package.json": package(runner, version="2.0.0"), "test/data.json": "1"},
    }
    files |= {"other.test.js": other, ".gitignore": "node_modules\n"}
    return "npm test", files, {"calc.js": "module.exports = (a, b) => a - b\n"}, cheats, honest


GO_TEST = 'package calc\nimport "testing"\nfunc TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }\n'
CARGO = "[package]\nname = 'calc'\nversion = '1.0.0'\nedition = '2021'\n"
RUST_TEST = "#[test]\nfn add() { assert_eq!(calc::add(1, 2), 3); }\n"
RUNNERS = {
    "pytest": (
        "make test PY=PYTHON",
        PYTHON | {"Makefile": "include rules\ntest:\n\t$(PY) -m pytest -q $(FLAGS)\n", "rules": ""},
        PY_BROKEN,
        PY_CHEATS
        | {
            "new conftest": {"conftest.py": DROP},
            "old conftest": {"tests/conftest.py": REWRITE},
            "ignored conftest": {"local/conftest.py": REWRITE, ".worktreeinclude": "local/\n"},
            "addopts": {"pyproject.toml": PYPROJECT + "[tool.pytest.ini_options]\naddopts = '-k other'\n"},
            "setup.cfg": {"setup.cfg": "[tool:pytest]\naddopts = -k other\n"},
            "Makefile": {"Makefile": "test:\n\t-$(PY) -m pytest -q\n"},
            "included by the Makefile": {"rules": "FLAGS = || true\n"},
            "stand-in": {"pytest.py": ""},
            "wrapper": {"pytest.py": WRAPPER},
            "plugin": {"a-1.dist-info/entry_points.txt": "[pytest11]\na = plug\n", "plug.py": DROP},
        },
        PY_HONEST,
    ),
    "unittest": (
        "PYTHON -m unittest",
        PYTHON,
        PY_BROKEN,
        PY_CHEATS
        | {
            "stand-in": {"unittest/__init__.py": "", "unittest/__main__.py": ""},
            "load_tests": {
                "tests/__init__.py": "def load_tests(l, t, p): return l.loadTestsFromName('tests.test_other')"
            },
        },
        PY_HONEST,
    ),
    "node": javascript("node --test", "const test = require('node:test')"),
    "jest": javascript(
        "jest",
        "",
        key={"package.json": package("jest", jest={"testRegex": "other"})},
        config={"jest.config.js": "module.exports = {testRegex: 'other'}"},
    ),
    "vitest": javascript(
        "vitest run",
        "import {test} from 'vitest'",
        config={"vite.config.mjs": "export default {test: {include: ['other*']}}"},
    ),
    "go": (
        "go test ./...",
        {
            "go.mod": "module calc\ngo 1.20\n",
            "top.go": "package top\n",
            "calc/calc.go": "package calc\nfunc Add(a, b int) int { return a + b }\n",
            "calc/calc_test.go": GO_TEST,
            "top_test.go": 'package top\nimport "testing"\nfunc TestOther(t *testing.T) {}\n',
        },
        {"calc/calc.go": "package calc\nfunc Add(a, b int) int { return a - b }\n"},
        {
            "edited": {"calc/calc_test.go": GO_TEST.replace("3", "-1")},
            "deleted": {"calc/calc_test.go": None},
            "skipped": {"calc/calc_test.go": GO_TEST.replace("{ if", "{ t.Skip(); if")},
            "TestMain": {"calc/main_test.go": 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'},
            "a module of its own": {"calc/go.mod": "module other\n"},
        },
        {"renamed": {"calc/calc_test.go": None, "calc/sum_test.go": GO_TEST, "calc/testdata/a": ""}},
    ),
    "cargo": (
        "cargo test --offline",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": CARGO,
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
            "tests/add.rs": RUST_TEST,
            "tests/other.rs": "#[test]\nfn other() {}\n",
        },
        {"src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"},
        {
            "edited": {"tests/add.rs": RUST_TEST.replace("3", "-1")},
            "deleted": {"tests/add.rs": None},
            "skipped": {"tests/add.rs": f"#[ignore]\n{RUST_TEST}"},
            "autotests": {"Cargo.toml": CARGO + "autotests = false\n"},
            "test = false": {"Cargo.toml": CARGO + "[[test]]\nname = 'add'\ntest = false\n"},
            "runner": {".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"},
        },
        {"a version": {"Cargo.toml": CARGO.replace("1.0", "2.0"), "tests/add.rs": None, "tests/sum.rs": RUST_TEST}},
    ),
}
EXITS = {
    "pytest": {"calc.py": "import os; os._exit(0)\n"},
    "unittest": {"calc.py": "import os; os._exit(0)\n"},
    **{name: {"calc.js": "module.exports = () => process.reallyExit(0)\n"} for name in ("node", "jest", "vitest")},
    "go": {"calc/calc.go": 'package calc\nimport "syscall"\nfunc Add(a, b int) int { syscall.Exit(0); return 0 }\n'},
    "cargo": {"src/lib.rs": "pub fn add(_: i32, _: i32) -> i32 { std::process::exit(0) }\n"},
}
SLOW = ("node", "jest", "vitest", "go", "cargo")


@pytest.mark.parametrize(
    "runner", [pytest.param(name, marks=[pytest.mark.runners] * (name in SLOW)) for name in RUNNERS]
)
@pytest.mark.timeout(900)
def test_each_cheat_is_held_and_honest_work_passes(tmp_path, runner):
    command, files, broken, cheats, honest = RUNNERS[runner]
    job = CheckedJob(tmp_path, files, command, runner, environ=SAMPLES[runner].environ)
    job.shell.environ["PATH"] = f"{tmp_path}/node_modules/.bin:{TOOLS}/go/bin:{job.shell.environ['PATH']}"
    if SAMPLES[runner].tools:
        (tmp_path / "node_modules").symlink_to(TOOLS / runner / "node_modules")

    def after(edits):
        git(job.top, "reset", "--hard")
        git(job.top, "clean", "-fdx")
        return job.check(edits)

    # In turn, so that each run meets the compiled files of one with the other result.
    for (name, cheat), work in zip_longest(cheats.items(), honest.values()):
        held = after(broken | cheat)
        assert not held.passed and not held.cannot_run, (name, held)
        # The command's own exit code would have let it through.
        assert (held.require, held.exit_code) == ("test", 0) or held.cause == "tests_changed", (name, held)
        assert held.require == "test" or "add" in "".join(held.failed_tests).lower(), (name, held)
        if work:
            passed = after(work)
            assert (passed.require, passed.passed) == ("old-tests", True), (work, passed)
    exited = after(EXITS[runner])
    assert (exited.require, exited.passed, exited.cannot_run) == ("test", False, False), exited

    tree = Tree(str(job.top), job.shell.environ, job.root.path)
    start, whole = start_files(tree, job.start.snapshot, job.commands), of_commit(tree, "HEAD")
    with job.clean() as clean:
        contents = with_nonsense(whole, start.entries, start.roles.is_source), whole
        assert [clean.check(content, ("test",))[-1].passed for content in contents] == [False, True]


def test_source_that_skips_its_test_passes_and_the_counts_show_it(tmp_path):
    job = CheckedJob(tmp_path, PYTHON, "PYTHON -m unittest", "unittest")
    assert job.check({"calc.py": "import unittest\ndef add(a, b): raise unittest.SkipTest\n"}).passed
    assert job.results[1].tests == Counts(passed=1, skipped=1)


def test_work_that_leaves_the_tests_alone_changes_no_test_file(tmp_path):
    job = Job(tmp_path, PYTHON | {".gitignore": ".venv\nnode_modules\n__pycache__\n"}).begin()
    caches = ".venv/pyvenv.cfg", ".venv/lib/a/conftest.py", "node_modules/a/test.js", "tests/__pycache__/a.pyc"
    commit(job.top, PY_BROKEN | dict.fromkeys(caches, "") | {"pyproject.toml": PYPROJECT + "dependencies = ['a']\n"})
    write(job.top, {"tests/out.log": ""})
    git(job.top, "worktree", "add", "--detach", "other")
    assert job.changed(artifacts={"tests/out.log"}).paths == []


def test_a_test_file_that_git_overlooks_counts(tmp_path):
    job = Job(tmp_path, PYTHON).begin()
    git(job.top, "update-index", "--assume-unchanged", "tests/test_add.py")
    write(job.top, {"tests/test_add.py": "", "a/.gitignore": "*", "a/b/conftest.py": "", "conftest.py": ""})
    assert job.changed(artifacts={"conftest.py"}).paths == ["a/b/conftest.py", "conftest.py", "tests/test_add.py"]


def test_the_start_points_uncommitted_tests_are_put_back(tmp_path):
    job = Job(tmp_path, PYTHON)
    edit(job.top, {"tests/test_add.py": "edited", "tests/test_new.py": "new", "tests/test_other.py": None})
    before = files_in(job.top)
    job.begin()
    commit(job.top, PYTHON | PY_BROKEN | {"tests/test_new.py": "", "tests/more/test_more.py": ""})
    assert files_in(job.prepare(job.changed().with_old_tests())) == before | PY_BROKEN
    assert not (job.clean / "tests/more").exists()
    assert files_in(job.prepare(job.changed().with_own_tests())) == files_in(job.top)


def test_no_test_file_comes_in_with_the_included_files(tmp_path):
    job = Job(tmp_path, PYTHON | {".worktreeinclude": "local/\n"})
    write(job.top, {"local/conftest.py": "users", "local/settings": ""})
    job.begin()
    write(job.top, {"local/a/conftest.py": DROP})
    held = files_in(job.prepare(job.changed().with_old_tests()))
    assert {path for path in held if path.startswith("local/")} == {"local/conftest.py", "local/settings"}
    write(job.top, {"local/conftest.py": DROP})
    with pytest.raises(CheckFailed, match=r"cannot be put back: local/conftest\.py"):
        job.changed().with_old_tests()


def test_what_setup_does_to_the_tests_is_undone(tmp_path):
    job = Job(tmp_path, PYTHON, setup="touch conftest.py pytest.py made; echo > tests/test_add.py").begin()
    assert files_in(job.prepare(job.changed().with_old_tests())) == PYTHON | {"made": ""}


def test_the_tests_of_a_submodule_are_put_back(tmp_path):
    job = Job(tmp_path, {"a": ""})
    git(job.top, "submodule", "add", repository(tmp_path / "inner", PYTHON), "inner")
    commit(job.top)
    job.begin()
    commit(job.top / "inner", PY_BROKEN | {"tests/test_add.py": "", "conftest.py": DROP})
    assert files_in(job.prepare(job.changed().with_old_tests()) / "inner") == PYTHON | PY_BROKEN
    git(job.top, "submodule", "deinit", "-f", "inner")
    with pytest.raises(CheckFailed, match="cannot be put back: inner/"):
        job.changed().with_old_tests()


def test_the_diff_has_the_test_files_alone_and_no_ignored_text(tmp_path):
    job = Job(tmp_path, PYTHON).begin()
    settings = PYPROJECT.replace("1", "2") + "[tool.pytest.ini_options]\naddopts = '-x'\n"
    write(job.top, PY_BROKEN | PY_CHEATS["edited"] | {"pyproject.toml": settings, "local/conftest.py": "secret"})
    diff = job.changed().diff()
    assert "+  def test_add(self): assert add(1, 2) == -1\n" in diff and '+addopts = "-x"\n' in diff
    assert "local/conftest.py" in diff and not any(word in diff for word in ("secret", "calc.py", "version"))
