from msgspec.structs import replace

from policy.gate import new_facts
from policy.jobs.blockers import Blocker
from policy.panes.observations import AgentEvent
from tests.support.values import DIALOG, IDLE, RUNNING, START


def test_a_decision_from_before_the_clock_was_set_back_answers_no_dialog_since():
    now = START.after(20)
    job = replace(RUNNING, blockers=(Blocker(DIALOG, now.wall - 5),))

    def request_after_decision_at(wall):
        return new_facts.next_request(job, job.facts, replace(IDLE, history=(AgentEvent("allowed", wall),)), now)

    assert request_after_decision_at(now.wall - 1).name == "unblock"
    assert request_after_decision_at(now.wall + 3600) is None
