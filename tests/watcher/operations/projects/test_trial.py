"""The trial tells a project's file that works from tests that fail, a command that cannot run, and the wrong tree."""

import json
import os
import sys

import pytest

from tests.support.repos import commit, git, repository, write
from watcher.checks.project_file import parse_project
from watcher.context import Context
from watcher.operations.projects.trial import run_trial
from watcher.registry.root import Root

TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_one(self): self.assertEqual(calc.ONE, 1)\n"
FILES = {"src/calc.py": "ONE = 1\n", "tests/test_calc.py": TEST}
RUN = f"PYTHONPATH=src {sys.executable} -m unittest discover tests"


@pytest.fixture
def top(tmp_path):
    return repository(tmp_path / "top", FILES)


def trial_of(top, commit="HEAD", run=RUN, setup="true", lint="true", require=None):
    text = f"""require = ["changes", "test", "lint", "old-tests", "command:false"]
        setup = {json.dumps(setup)}
        checks.lint = {json.dumps(lint)}
        checks.test = {{run = {json.dumps(run.replace("TOP", str(top)))}, results = "unittest"}}"""
    context = Context(Root(top.parent / "root"), "", caller_environ=dict(os.environ))
    return run_trial(context, parse_project(text, top), commit, require)


@pytest.mark.parametrize(
    ("settings", "outcome", "said"),
    [
        ({"setup": f"{sys.executable} -m compileall src"}, "passed", ""),
        ({"lint": "echo untidy; false"}, "checks_fail", "untidy"),
        ({"setup": "echo no network; false"}, "cannot_run", "no network"),
        ({"run": "no-such-runner"}, "cannot_run", "no-such-runner"),
        ({"run": f"{sys.executable} -m no_such_runner"}, "cannot_run", "no_such_runner"),
        ({"run": "true"}, "cannot_run", "no test"),
        ({"run": f"{RUN}; false", "lint": "no-such-linter"}, "cannot_run", "no-such-linter"),
        ({"run": RUN.replace("=src", "=TOP/../copy"), "lint": "false"}, "wrong_tree", "nonsense"),
    ],
)
def test_each_outcome_says_why(top, settings, outcome, said):
    write(top.parent, {"copy/calc.py": FILES["src/calc.py"]})
    trial = trial_of(top, **settings)
    assert trial.outcome == outcome and said in (trial.why or ""), trial
    assert trial.allows(True) == (outcome in ("passed", "checks_fail")) and trial.allows(False) == (outcome == "passed")


def test_only_a_pass_is_kept_and_only_for_that_commit_and_those_settings(top):
    good, bad = git(top, "rev-parse", "HEAD"), commit(top, {"src/calc.py": "ONE = 2\n"})
    runs = top.parent / "runs"

    def ran(commit, **settings):
        runs.write_text("")
        return trial_of(top, commit, f"echo >>{runs}; {RUN}", **settings).outcome, len(runs.read_text())

    assert [ran(good), ran(good), ran(good, lint=":")] == [("passed", 2), ("passed", 0), ("passed", 2)]
    assert [ran(bad), ran(bad, require=("lint",)), ran(bad)] == [("checks_fail", 1), ("passed", 0), ("checks_fail", 1)]
    assert "FAILED test_calc.T.test_one" in trial_of(top).why
    write(top, FILES)
    assert [ran(None), ran(bad)] == [("passed", 2), ("checks_fail", 1)]
