"""What Go, Cargo, jest and vitest printed for the samples of tests/support/runners.py. None need be installed."""

from pathlib import Path

import pytest

from policy.gate.per_test import why_failed
from policy.jobs.check_records import Counts
from watcher.checks.results.run import prepare_run, read_results

OUTPUTS = Path(__file__).parents[4] / "fixtures" / "runners" / "outputs"


def read(name, tmp_path):
    run = prepare_run(name.partition("-")[0], "", {}, tmp_path, tmp_path)
    return read_results(run, 0, (OUTPUTS / f"{name}.txt").read_bytes())


@pytest.mark.parametrize("runner", ["go", "go-json", "cargo", "jest", "vitest"])
def test_a_sound_run_passes(runner, tmp_path):
    results = read(f"{runner}-passes", tmp_path)
    assert (results.counts, why_failed(results, 0)) == (Counts(passed=2, skipped=1), None)


@pytest.mark.parametrize(
    ("runner", "test"),
    [
        ("go", "calc TestAdd"),
        ("go-json", "calc TestAdd"),
        ("cargo", "it tests/it.rs adds"),
        ("jest", "calc › adds"),
        ("vitest", "calc.test.mjs > calc > adds"),
    ],
)
def test_a_failure_is_named_with_its_message(runner, test, tmp_path):
    results = read(f"{runner}-fails", tmp_path)
    assert results.counts == Counts(1, 1, 1)
    assert why_failed(results, 0).startswith(f"FAILED {test}\n") and "-1" in why_failed(results, 0)


@pytest.mark.parametrize("runner", ["go", "go-json", "cargo", "jest"])
def test_an_early_exit_is_seen(runner, tmp_path):
    assert read(f"{runner}-exits", tmp_path).ended_early
