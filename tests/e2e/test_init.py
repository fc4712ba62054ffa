"""`init` tries the file that it proposes, and keeps a command that really runs tests."""

import json
import tomllib
import venv

from tests.support.projects import as_person, trust
from tests.support.repos import git, repository, write
from watcher.checks.project import trusted_project, trusted_text
from watcher.git.repository import find_work_tree
from watcher.operations.projects.trial import has_passed

TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_one(self): self.assertEqual(calc.ONE, 1)\n"
FILES = {"calc.py": "ONE = 1\n", "test_calc.py": TEST}


def written(bed):
    text = (bed.workspace / ".panewatch.toml").read_text()
    assert trusted_text(bed.root, find_work_tree(str(bed.workspace))) == text
    return tomllib.loads(text)


def test_a_target_that_runs_no_test_gives_way_to_a_command_that_was_shown(bed):
    top = repository(bed.workspace, FILES | {"Makefile": "test:\n\t@echo later\n"})
    done = as_person(bed, top, "init", "--yes")
    assert written(bed)["checks"]["test"] == {"run": "python3 -m unittest discover", "results": "unittest"}
    assert "python3 -m unittest discover" in done.stdout and "the trial passed: 1 passed" in done.stderr
    warnings = []
    git(top, "worktree", "add", "--detach", linked := bed.folder / "linked")
    project = trusted_project(bed.root, str(linked), warnings.append)
    assert has_passed(bed.root, project, git(top, "rev-parse", "HEAD"), ("test",)) and warnings == []


def test_with_no_commit_and_an_environment_that_is_not_ignored_failing_tests_are_reported(bed):
    write(top := repository(bed.workspace), FILES | {"calc.py": "ONE = 2\n", "test_two.py": TEST.replace("1", "2")})
    venv.create(top / "venv", symlinks=True)
    (top / "venv/.gitignore").unlink(missing_ok=True)
    done = as_person(bed, top, "init", "--yes", "--json")
    trial = json.loads(done.stdout)["trial"]
    assert "FAILED test_calc.T.test_one" in done.stderr and trial["outcome"] == "checks_fail", done.stderr
    assert written(bed)["checks"]["test"]["run"] == "venv/bin/python -m unittest discover"


def test_a_file_of_release_0_2_is_upgraded_only_on_a_yes(bed):
    old = 'require = ["changes", "keep:**/test_*.py", "test"]\r\n[checks]\r\ntest = "python3 -m unittest"  # mine\r\n'
    top = repository(bed.workspace, FILES | {".panewatch.toml": old})
    trust(bed.root, top)
    assert "+ require: old-tests" in as_person(bed, top, "init", code=2).stdout
    assert (top / ".panewatch.toml").read_bytes() == old.encode()
    assert "the trial passed" in as_person(bed, top, "init", "--yes").stderr
    assert written(bed)["require"] == ["changes", "test", "old-tests"]
    assert b"# mine\r\n" in (top / ".panewatch.toml").read_bytes()
