import pytest

from policy.gate.conditions import judge
from shadow.journal import Journal, decoded
from shadow.log import ShadowLog
from shadow.runner import Runner
from tests.support.values import IDLE, RUNNING, WORKING, watched


def consider(runner, observation):
    evidence = watched(observation=observation)
    runner.consider(RUNNING, evidence, judge(evidence))


def test_only_changes_are_logged_and_the_line_is_there_before_the_commit(tmp_path):
    journal, logged_at_commit = Journal(tmp_path), []
    runner = Runner(ShadowLog(journal), lambda _: logged_at_commit.append(list(decoded(journal.lines()))))
    for observation in (WORKING, WORKING, IDLE):
        consider(runner, observation)
    assert [[line["verdict"] for line in lines] for lines in logged_at_commit] == [["hold", "candidate_approved"]]


def test_nothing_is_committed_while_the_line_cannot_be_written(tmp_path):
    journal, commits = Journal(tmp_path), []
    runner = Runner(ShadowLog(journal), commits.append)
    journal.path.mkdir()
    for _ in range(2):
        with pytest.raises(IsADirectoryError):
            consider(runner, IDLE)
    assert commits == []
    journal.path.rmdir()
    consider(runner, IDLE)
    assert commits == [RUNNING.job_id]
