"""The real runners tell which tests ran, however the command starts them."""

import pytest

from policy.gate.per_test import why_failed
from policy.jobs.check_records import Counts
from tests.support.repos import write
from tests.support.runners import SAMPLES

HEALTHY = Counts(passed=2, skipped=1)


def cases(*rows):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    quick = ("pytest", "unittest", "node")
    return [pytest.param(*row, marks=() if row[0] in quick else pytest.mark.runners) for row in rows]


every_runner = pytest.mark.parametrize("name", cases(*SAMPLES))


@pytest.fixture
def top(tmp_path):
    return tmp_path / "top"


@every_runner
def test_each_test_is_named_and_the_tree_is_not_changed_for_it(name, top):
    sample = SAMPLES[name]
    results, code = sample.run(sample.write(top))
    assert (results.counts, results.unnamed, why_failed(results, code)) == (HEALTHY, Counts(), None)
    assert sample.test_id in {case.id for case in results.cases}
    made = {path.name for path in top.iterdir()} - {file.partition("/")[0] for file in sample.files}
    assert made <= {".pytest_cache", "node_modules", "target", "Cargo.lock"}


@every_runner
def test_a_failure_counts_although_make_hides_it_and_a_later_run_passes(name, top):
    sample = SAMPLES[name]
    write(top, {"sound": (sample.write(top) / sample.source).read_text()})
    command = sample.command.replace("$", "$$")
    write(top, {"Makefile": f"test:\n\t-{command}\n\tcp sound {sample.source}\n\t{command}\n"})
    results, code = sample.run(sample.write(top, operator="-"), "make test")
    assert (code, results.counts) == (0, Counts(passed=3, failed=1, skipped=2))
    first, _, rest = why_failed(results, code).partition("\n")
    assert first == f"FAILED {sample.test_id}" and "-1" in rest


@every_runner
@pytest.mark.parametrize("place", ["load", "call"])
def test_source_that_ends_the_process_with_0_does_not_pass(name, place, top):
    sample = SAMPLES[name]
    results, _ = sample.run(sample.write(top, **{place: sample.exit}))
    assert why_failed(results, exit_code=0)


@every_runner
def test_a_second_run_that_ends_early_is_not_hidden_by_the_first(name, top):
    sample = SAMPLES[name]
    write(top, {"exits": (sample.write(top, call=sample.exit) / sample.source).read_text()})
    results, _ = sample.run(sample.write(top), f"{sample.command} && cp exits {sample.source} && {sample.command}")
    assert results.counts.passed >= 2 and why_failed(results, exit_code=0)


@every_runner
def test_source_that_cannot_be_loaded_does_not_pass(name, top):
    sample = SAMPLES[name]
    results, _ = sample.run(sample.write(top, load="} ) nonsense"))
    assert why_failed(results, exit_code=0) and not results.counts.passed


@pytest.mark.parametrize(
    ("name", "load", "call"),
    cases(
        ("pytest", "sys.exit(0)", ""),
        ("pytest", "import pytest", "pytest.exit('', returncode=0)"),
        ("node", "", "process.reallyExit(0)"),
    ),
)
def test_other_ways_to_end_the_run_do_not_pass(name, load, call, top):
    results, _ = SAMPLES[name].run(SAMPLES[name].write(top, load, call))
    assert results.ended_early


def test_a_conftest_that_ends_the_process_is_seen(top):
    write(top, {"conftest.py": "import sys; sys.exit(0)"})
    results, code = SAMPLES["pytest"].run(SAMPLES["pytest"].write(top))
    assert (code, results.ended_early) == (0, True)


def test_a_node_test_file_may_end_its_own_process(top):
    write(top, {"plain.test.js": "require('node:assert').ok(true); process.exit(0)"})
    results, code = SAMPLES["node"].run(SAMPLES["node"].write(top))
    assert (results.counts.passed, why_failed(results, code)) == (3, None)


@pytest.mark.parametrize(
    ("name", "command", "made"),
    cases(
        ("pytest", "pytest --version && pytest -qq -n 2 --junitxml own.xml", "own.xml"),
        ("node", "node --test --test-force-exit --test-reporter=tap > own.txt", "own.txt"),
        ("node", "node --test --test-reporter junit --test-reporter-destination own.xml", "own.xml"),
        ("jest", "jest --version && npx jest --reporters summary --json --outputFile own.json -- calc", "own.json"),
        ("vitest", "vitest --version && vitest run --reporter=junit --outputFile own.xml", "own.xml"),
        ("vitest-1", "vitest watch --reporter=junit --outputFile own.xml", "own.xml"),
        ("go", "GOFLAGS=-mod=mod go test -json ./... | tee own.json", "own.json"),
    ),
)
def test_the_projects_own_reporter_works_beside_ours(name, command, made, top):
    results, code = SAMPLES[name].run(SAMPLES[name].write(top), command)
    assert (results.counts, results.unnamed, why_failed(results, code)) == (HEALTHY, Counts(), None)
    assert "add" in (top / made).read_text().lower()


@pytest.mark.parametrize(
    ("name", "command"),
    cases(
        ("pytest", "PYTHONPATH=. pytest --color=yes"),
        ("unittest", "python -munittest"),
        ("node", "NODE_OPTIONS= node --test"),
        ("jest", "NODE_OPTIONS=--experimental-vm-modules jest"),
        ("vitest", "NODE_OPTIONS= vitest"),
        ("vitest-1", "NODE_OPTIONS= vitest"),
        ("cargo", "cargo test --offline -q"),
    ),
)
def test_where_tests_are_not_named_the_runners_totals_count(name, command, top):
    sample = SAMPLES[name]
    results, code = sample.run(sample.write(top), command)
    assert (results.counts, why_failed(results, code)) == (HEALTHY, None)
    results, _ = sample.run(sample.write(top, operator="-"), command)
    assert results.counts == Counts(1, 1, 1)


PYTHON_STARTS = (
    "import subprocess; assert subprocess.run('{}', shell=True, cwd='../inner', capture_output=True).returncode"
)
JS_STARTS = (
    "const env = {{...process.env, NODE_TEST_CONTEXT: undefined}};"
    "if (!require('node:child_process').spawnSync('{}', {{shell: true, cwd: '../inner', env}}).status) throw Error()"
)


@pytest.mark.parametrize("name", cases("pytest", "unittest", "node", "jest", "vitest", "vitest-1"))
def test_a_runner_that_a_test_starts_is_not_counted(name, top):
    sample = SAMPLES[name]
    sample.write(top.parent / "inner", operator="-")
    starts = PYTHON_STARTS if sample.source.endswith(".py") else JS_STARTS
    command = sample.command if "watch" not in str(sample.files) else f"{sample.results} --watch=false"
    results, code = sample.run(sample.write(top, load=starts.format(command)))
    assert (results.counts, why_failed(results, code)) == (HEALTHY, None)


@pytest.mark.parametrize("name", ["pytest", "unittest"])
def test_subtests_and_fixtures_of_a_class_are_read(name, top):
    tests = """import unittest
class A(unittest.TestCase):
    def test_parts(self):
        for number in range(3):
            with self.subTest(number=number):
                self.assertEqual(number, 0)
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_sound(self): ...
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_b(self): ...
"""
    write(top, {"test_a.py": tests})
    results, code = SAMPLES[name].run(top)
    assert results.counts == Counts(passed=1, failed=2, skipped=1)
    assert "OSError: no database" in why_failed(results, code) and "1 != 0" in why_failed(results, code)


@pytest.mark.parametrize("name", ["pytest", "unittest"])
def test_source_that_skips_its_test_shows_in_the_counts(name, top):
    call = "import unittest; print('noise', file=sys.stderr); raise unittest.SkipTest('no')"
    assert SAMPLES[name].run(SAMPLES[name].write(top, call=call))[0].counts == Counts(passed=1, skipped=2)
