"""What `results` and `old-tests` say through the real runner, and whose fault they call it."""

import subprocess
import sys
from pathlib import Path

import pytest

from policy.jobs.check_records import Counts, LostTests
from tests.support.checked_jobs import CheckedJob
from tests.support.repos import commit, git, write
from watcher.git.content import of_commit
from watcher.git.snapshot import Tree

HEAD = "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n"
ADD, ZERO = "  def test_add(self): self.assertEqual(add(1, 2), 3)\n", "  def test_zero(self): assert add(0, 0) == 0\n"
FILES = {".gitignore": "__pycache__\n.env\nmade\n", "calc.py": "def add(a, b): return a + b\n"}
FILES |= {"test_calc.py": HEAD + ADD + ZERO}
BROKEN = {"calc.py": "def add(a, b): return a - b\n"}
EXPECTS_IT = BROKEN | {"test_calc.py": HEAD + ADD.replace("3", "-1") + ZERO}
TEST_ADDED = {"test_calc.py": FILES["test_calc.py"] + "  def test_more(self): pass\n"}
UNITTEST, TEST_ID = "PYTHON -B -m unittest", "test_calc.T.test_add"


def job_in(tmp_path, command=UNITTEST, results="unittest", files=FILES, **more):
    return CheckedJob(tmp_path, files, command, results, **more)


def test_a_failure_begins_with_its_tests_whatever_the_exit_code(tmp_path):
    result = job_in(tmp_path, f"{UNITTEST}; true").check(BROKEN)
    assert (result.require, result.passed, result.cannot_run, result.tests) == ("test", False, False, Counts(1, 1, 0))
    assert result.output.startswith(f"FAILED {TEST_ID}\n    AssertionError: -1 != 3")


@pytest.mark.parametrize("results", [None, "unittest"])
def test_a_check_runs_with_ci_set(tmp_path, results):
    assert job_in(tmp_path, f'test "$CI" = 1 && {UNITTEST}', results).check({"a": ""}).passed


def test_the_tests_run_once_or_twice_if_a_test_file_changed(tmp_path):
    job = job_in(tmp_path, f"echo >> {tmp_path}/runs; {UNITTEST}")
    assert job.check({"calc.py": FILES["calc.py"] + "# more\n"}).passed
    assert (tmp_path / "runs").read_text() == "\n" and not (tmp_path / "data").exists()
    assert job.check(TEST_ADDED).passed and (tmp_path / "runs").read_text() == "\n" * 3


def test_removed_and_skipped_tests_are_named_and_hold_nothing(tmp_path):
    tests = HEAD + "  @unittest.skip('')\n" + ZERO + "  def test_other(self): pass\n"
    result = job_in(tmp_path).check({"test_calc.py": tests})
    assert result.passed and result.lost == LostTests((TEST_ID,), ("test_calc.T.test_zero",))


def test_a_changed_expectation_names_its_test_and_only_that_one_stays_excused(tmp_path):
    job = job_in(tmp_path)
    result = job.check(EXPECTS_IT)
    assert (result.cause, result.failed_tests, result.cannot_run) == ("tests_changed", (TEST_ID,), False)
    assert "+  def test_add(self): self.assertEqual(add(1, 2), -1)" in Path(result.test_diff).read_text()
    assert job.check(excused=(TEST_ID,)).passed
    more = {"calc.py": "def add(a, b): return -1\n", "test_calc.py": HEAD + ADD.replace("3", "-1")}
    assert job.check(more, excused=(TEST_ID,)).cause == "tests_changed"


def test_after_a_failed_iteration_the_old_tests_are_still_the_first_ones(tmp_path):
    job = job_in(tmp_path)
    write(job.top, EXPECTS_IT)
    job.begin(failed=job.start, same_job=True)
    assert job.check({"more.py": ""}).cause == "tests_changed"


@pytest.mark.parametrize(
    ("given", "cause", "words"),
    [
        ({"setup": "echo no network; exit 1"}, "setup", "`setup` did not succeed"),
        ({"command": f"test -e made && {UNITTEST}"}, "fails_in_clean_tree", "`setup` may be at fault"),
        ({"command": "./made"}, "fails_in_clean_tree", "`setup` may be at fault"),
        ({"results": "out.xml"}, "results", "is missing"),
        ({"command": "echo '<testsuite' > out.xml", "results": "out.xml"}, "results", "is cut off"),
    ],
)
def test_a_fault_of_the_project_passes_nothing_and_is_not_the_agents(tmp_path, given, cause, words):
    job = job_in(tmp_path, **given)
    write(job.top, {"made": f"#!/bin/sh\n{sys.executable} -B -m unittest -v"})
    (job.top / "made").chmod(0o755)
    result = job.check(TEST_ADDED)
    assert (result.passed, result.cannot_run, result.cause) == (False, True, cause) and words in result.output


def test_a_setup_that_hangs_is_ended(tmp_path):
    job = job_in(tmp_path, setup="sleep 600", seconds=0.2)
    with job.clean() as clean:
        (result,) = clean.check(of_commit(Tree(str(job.top), job.shell.environ, job.root.path), "HEAD"), ("test",))
    assert (result.require, result.cause) == ("setup", "setup") and "no result after 0.2 s" in result.output


def test_a_clean_tree_that_cannot_be_made_is_not_the_agents(tmp_path):
    job = job_in(tmp_path)
    (tmp_path / "data").touch()
    result = job.check(TEST_ADDED)
    assert (result.require, result.passed, result.cannot_run) == ("old-tests", False, True)


def test_a_full_disk_is_not_the_agents(tmp_path):
    private = ["sh", "-c", 'unshare --map-root-user --mount sh -c "$0" "$@"']
    mount = 'mount -t tmpfs -o size=3m none "$0"'
    if subprocess.run([*private, mount, tmp_path], capture_output=True).returncode:
        pytest.skip("this machine allows no small file system of our own")
    check = (
        "import pathlib, sys; from tests.support.checked_jobs import CheckedJob;"
        "job = CheckedJob(pathlib.Path(sys.argv[1]), {'.gitignore': 'big'}, 'head -c 4000000 /dev/zero > big');"
        "result = job.check({'a': ''}); print(result.passed, result.cannot_run, result.cause)"
    )
    argv = [*private, f'{mount} && "$1" -c "$2" "$0"', tmp_path, sys.executable, check]
    assert subprocess.run(argv, stdout=subprocess.PIPE, text=True).stdout == "False True storage\n"


def test_the_secrets_of_an_included_env_file_are_stored_nowhere(tmp_path):
    secret = "s3cr3t value of ours"
    shows = HEAD + "  def test_add(self): assert add(1, 2) == 3, open('conf/.env').read()\n"
    job = job_in(tmp_path, files=FILES | {".worktreeinclude": ".env\n", "test_calc.py": shows})
    write(job.top, {"conf/.env": f'\ufeffexport API_TOKEN="{secret}" # ours\r\nPORT=80\r\n'})
    outputs = [job.check(BROKEN).output, job.check({"test_calc.py": f"# {secret}\n{HEAD}{ZERO}"}).output]
    assert job.results[-1].cause == "tests_changed" and all('"$API_TOKEN"' in output for output in outputs)
    assert not [path for path in job.root.path.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_a_commit_is_checked_against_another_whatever_the_work_tree_holds(tmp_path):
    job = job_in(tmp_path, f"test -e made && {UNITTEST}", setup="touch made")
    tree, tip = Tree(str(job.top), job.shell.environ, job.root.path), git(job.top, "rev-parse", "HEAD")
    honest, changed = commit(job.top, TEST_ADDED), commit(job.top, EXPECTS_IT)
    write(job.top, {"calc.py": "", "test_calc.py": ""})
    require = ("changes", "old-tests", "command:false", "check:test -e calc.py")
    with job.clean() as clean:

        def check(name, *start, **more):
            return clean.check(of_commit(tree, name), require, *start, **more)

        assert [(one.require, one.passed) for one in check(changed)] == [(require[3], True), ("test", True)]
        assert [one.passed for one in check(honest, tip)] == [True] * 3
        held = check(changed, tip)[-1]
        assert held.failed_tests == (TEST_ID,) and "add(1, 2), -1)" in Path(held.test_diff).read_text()
        assert check(changed, tip, excused_tests=held.failed_tests)[-1].passed
