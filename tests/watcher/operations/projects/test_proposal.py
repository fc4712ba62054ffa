"""`init` proposes the checks that a repository has."""

import pytest

from tests.support.repos import git, repository
from watcher.checks.project_file import parse_project
from watcher.operations.projects.proposal import propose

PLAIN_TEST, UNIT_TEST = "def test_a(): ...\n", "class A(unittest.TestCase): ...\n"
CASES = {
    "make": (
        {"Makefile": "X := 1\n.PHONY: test\nlint test: all\n\ttrue\n", "Cargo.toml": "", "tests/a.rs": ""},
        ("keep:tests/**", "test"),
        {"test": "make test", "lint": "make lint"},
    ),
    "make_without_tests": ({"Makefile": "test := 1\nall:\n\ttrue\n"}, (), {}),
    "uv": (
        {"pyproject.toml": "[tool.ruff]\n", "uv.lock": "", "src/test_a.py": PLAIN_TEST},
        ("keep:**/test_*.py", "test"),
        {"test": "uv run python -m pytest", "lint": "uv run python -m ruff check ."},
    ),
    "unittest": (
        {"tests/test_a.py": UNIT_TEST},
        ("keep:tests/**", "test"),
        {"test": "python3 -m unittest discover -s tests"},
    ),
    "npm": (
        {"package.json": '\ufeff{"scripts": {"test": "jest", "lint": "eslint ."}}', "src/a.test.ts": ""},
        ("keep:**/*.test.ts", "test"),
        {"test": "npm test", "lint": "npm run lint"},
    ),
    "npm_placeholder": ({"package.json": '{"scripts": {"test": "echo no test specified && exit 1"}}'}, (), {}),
    "npm_broken": ({"package.json": '{"scripts": [1]}'}, (), {}),
    "cargo_and_go": (
        {"Cargo.toml": "", "go.mod": "", "a_test.go": ""},
        ("keep:**/*_test.go", "test-rust", "test-go"),
        {"test-rust": "cargo test", "test-go": "go test ./...", "lint-rust": "cargo clippy", "lint-go": "go vet ./..."},
    ),
}


@pytest.mark.parametrize(("files", "require", "checks"), CASES.values(), ids=CASES)
def test_the_proposal_is_a_sound_file_with_the_projects_own_commands(tmp_path, files, require, checks):
    project = parse_project(propose(repository(tmp_path, files)), tmp_path)
    assert project.require == ("changes", *require)
    assert {name: check.run for name, check in project.checks.items()} == checks


def test_proposing_runs_nothing_that_the_workspace_names(tmp_path):
    ran = tmp_path / "ran"
    top = repository(tmp_path / "top", {"Makefile": f"X := $(shell touch {ran})\ntest:\n", "tests/a": ""})
    (top / ".gitattributes").write_text("* filter=own\n")
    for key in ("core.fsmonitor", "core.pager", "filter.own.clean"):
        git(top, "config", key, f"touch {ran}")
    assert '"keep:tests/**", "test"' in propose(top)
    assert not ran.exists()


def test_checks_after_each_turn_are_offered_in_a_line_that_only_needs_its_comment_sign_removed(tmp_path):
    text = propose(repository(tmp_path, {"Cargo.toml": "", "go.mod": ""}))
    assert parse_project(text, tmp_path).after_turn == ()
    assert parse_project(text.replace("# after_turn", "after_turn"), tmp_path).after_turn == ("test-rust", "test-go")
