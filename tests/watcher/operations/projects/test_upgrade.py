"""A project's file of release 0.2 is brought up to date."""

import tomllib

import pytest

from watcher.operations.projects.proposal import Proposal, ProposedCheck
from watcher.operations.projects.upgrade import upgrade

PROPOSAL = Proposal({"test": ProposedCheck("new", "pytest"), "lint": ProposedCheck("other")}, setup="make ready")
OLD = """# What a job must show, if it gives no --require. After an edit, run `panewatch trust`.
# keep: holds a job that changes or removes one of these files. New files are allowed.
require = ["changes", "keep:tests/**", "keep:**/test_*.py", "test", "docs"]  # mine
# after_turn = ["test"]

# My checks.
[checks]
test = "uv run python -m pytest"  # slow
docs = {run = "make docs", timeout = "2m"}
"""
NEW = """# What a job must show, if it gives no --require. After an edit, run `panewatch trust`.
# old-tests: the change must also pass the tests as they were before the job.
require = ["changes", "test", "docs", "old-tests"]  # mine
setup = "make ready"  # makes a fresh clone ready to run
# after_turn = ["test"]

# My checks.
[checks]
test = {run = "new", results = "pytest"}  # slow
docs = {run = "make docs", timeout = "2m"}
"""


def test_what_init_wrote_is_replaced_and_the_rest_stays():
    assert upgrade(OLD, PROPOSAL) == NEW


def test_the_users_own_command_timeout_and_keep_lines_stay():
    text = OLD.replace('"uv run python -m pytest"', '{run = "pytest -x", timeout = "9m"}')
    new = upgrade(text.replace("keep:tests/**", "keep:api.json"), PROPOSAL)
    assert tomllib.loads(new)["checks"]["test"] == {"run": "pytest -x", "timeout": "9m", "results": "pytest"}
    assert tomllib.loads(new)["require"] == ["changes", "keep:api.json", "test", "docs", "old-tests"]
    assert "# keep: holds" in new


@pytest.mark.parametrize(
    "checks",
    [
        '[checks]\ntest-rust = "cargo test"\ntest-go = "go test ./..."\n',
        '[checks.test-rust]\nrun = "cargo test"\n[checks.test-go]\nrun = "go test ./..."\n',
        'checks.test-rust = "cargo test"\nchecks.test-go = "go test ./..."\n',
        'checks = {test-rust = "cargo test", test-go = "go test ./..."}',
    ],
)
def test_of_several_languages_the_main_one_becomes_test(checks):
    text = f'require = ["keep:**/*_test.go", "test-rust", "test-go"]\nafter_turn = ["test-go"]\n{checks}'
    proposal = Proposal({"test": ProposedCheck("g", "go"), "test-rust": ProposedCheck("c", "cargo")}, "s")
    assert tomllib.loads(upgrade(text, proposal)) == {
        "require": ["test-rust", "test", "old-tests"],
        "after_turn": ["test"],
        "setup": "s",
        "checks": {"test": {"run": "g", "results": "go"}, "test-rust": {"run": "c", "results": "cargo"}},
    }


@pytest.mark.parametrize("text", [NEW, PROPOSAL.text, "", 'require = ["keep:tests/**"]\n[checks]\ntest = "true"'])
def test_a_file_that_is_up_to_date_or_requires_no_test_is_left_alone(text):
    assert upgrade(text, PROPOSAL) is None
