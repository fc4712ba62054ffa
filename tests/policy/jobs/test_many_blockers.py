"""A record keeps a bounded number of blockers, and forgets no hold by it."""

from functools import reduce

from policy.jobs import blockers
from policy.jobs.blockers import FOLDED, UNRESOLVED_KEPT, Answer, Blocker
from policy.panes.observations import AgentEvent, Dialog

SEEN = [Blocker(Dialog(f"d{n}", "permission", f"Run {n}?", ("Yes", "No"), f"m{n}"), 10.0 * n) for n in range(300)]


def test_up_to_the_limit_each_is_kept():
    assert reduce(blockers.add, SEEN[:UNRESOLVED_KEPT], ()) == tuple(SEEN[:UNRESOLVED_KEPT])


def test_the_oldest_hold_the_job_until_a_person_speaks_for_all():
    kept = reduce(blockers.add, SEEN, ())
    assert kept == (Blocker(FOLDED, 0.0), *SEEN[1 - UNRESOLVED_KEPT :])
    decisions = tuple(AgentEvent("allowed", blocker.seen_at + 1) for blocker in SEEN)
    assert blockers.decided_in_record(kept, decisions, None) == list(kept[1:])
    for blocker in kept:
        kept = blockers.clear(kept, Answer("approved", blocker.dialog), 9999)
    assert [blocker.dialog for blocker in blockers.unresolved(kept)] == [FOLDED]
    assert not blockers.unresolved(blockers.clear(kept, Answer("already_answered"), 9999))
