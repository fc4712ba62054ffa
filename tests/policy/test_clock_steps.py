from msgspec.structs import replace

from policy import learning
from policy.blockers import Blocker
from policy.sightings import Happening
from tests.values import DIALOG, IDLE, RUNNING, START


def test_a_decision_from_before_the_clock_was_set_back_answers_no_dialog_since():
    now = START.after(20)
    job = replace(RUNNING, blockers=(Blocker(DIALOG, now.wall - 5),))

    def request_after_decision_at(wall):
        return learning.next_request(job, job.facts, replace(IDLE, history=(Happening("allowed", wall),)), now)

    assert request_after_decision_at(now.wall - 1).name == "unblock"
    assert request_after_decision_at(now.wall + 3600) is None
