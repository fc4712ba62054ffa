import pytest

from policy.gate.conditions import judge
from shadow.journal import Journal, decoded
from shadow.log import ShadowLog
from shadow.runner import Runner
from tests.support.values import IDLE, RUNNING, WORKING, watched


def record(runner, observation):
    evidence = watched(observation=observation)
    runner.record(RUNNING, evidence, judge(evidence), completes=True)


def verdicts(journal):
    return [line["verdict"] for line in decoded(journal.lines())]


def test_only_changes_are_logged(tmp_path):
    runner = Runner(ShadowLog(journal := Journal(tmp_path)))
    for observation in (WORKING, WORKING, IDLE, IDLE):
        record(runner, observation)
    assert verdicts(journal) == ["hold", "candidate_approved"]


def test_a_line_that_cannot_be_written_raises_each_time_until_it_is(tmp_path):
    runner = Runner(ShadowLog(journal := Journal(tmp_path)))
    journal.path.mkdir()
    for _ in range(2):
        with pytest.raises(IsADirectoryError):
            record(runner, IDLE)
    journal.path.rmdir()
    record(runner, IDLE)
    assert verdicts(journal) == ["candidate_approved"]
