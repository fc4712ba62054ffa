import os

import pytest

from watcher.checks.failures import CheckFailed
from watcher.checks.output import MAX_KEPT_BYTES
from watcher.checks.shell import Limits, Shell

SECRET = "made-up-9f8e7d6c5b4a39281706"


def failure_of(tmp_path, command):
    shell = Shell(tmp_path / "locks", os.environ | {"DEPLOY_TOKEN": SECRET}, Limits(60, 1))
    with pytest.raises(CheckFailed) as failure:
        shell.run(f"{command}; exit 1", str(tmp_path), tmp_path / "logs" / "log")
    return str(failure.value), (tmp_path / "logs" / "log").read_text()


def test_a_huge_output_keeps_its_start_and_its_end_with_no_part_of_a_secret(tmp_path):
    said, kept = failure_of(tmp_path, 'echo first; yes "$DEPLOY_TOKEN 한" | head -n 300000; echo last')
    assert MAX_KEPT_BYTES // 2 < len(kept.encode()) <= MAX_KEPT_BYTES
    assert kept.startswith("first\n$DEPLOY_TOKEN 한\n") and kept.endswith("한\nlast\n") and said.endswith("last")
    assert "cut the middle" in kept and SECRET[:12] not in kept and SECRET[-12:] not in kept


def test_a_secret_is_in_no_file_even_while_its_command_runs_or_with_a_colour_inside(tmp_path):
    command = 'echo "$DEPLOY_TOKEN" | grep --color=always 7d6; grep -rlF 9f8e . || echo nowhere'
    assert failure_of(tmp_path, command) == ("exit 1:\n$DEPLOY_TOKEN\nnowhere", "$DEPLOY_TOKEN\nnowhere\n")
