"""An answer of ours races with the watcher, which reads of it in the agent's record."""

from msgspec.structs import replace

from policy.jobs import blockers
from policy.jobs.blockers import Answer, Blocker
from tests.support.values import DIALOG


def test_our_answer_is_recorded_as_ours_even_if_the_agents_record_was_read_first():
    earlier = Blocker(replace(DIALOG, id="earlier"), 990, "agent_record")
    held = blockers.clear((earlier, Blocker(DIALOG, 1000)), Answer("agent_record", DIALOG), 1002)
    held = blockers.clear(held, Answer("approved", DIALOG, sent_at=1001), 1003)
    assert [blocker.cleared_by for blocker in held] == ["agent_record", "approved"]
