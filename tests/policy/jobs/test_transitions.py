import itertools
from typing import get_args

import pytest
from msgspec.structs import replace

from policy.gate.conditions import judge
from policy.jobs.blockers import Answer, Blocker
from policy.jobs.record import Escalation, Facts, Source, Status
from policy.jobs.requests import Request
from policy.jobs.transitions import TABLE, decide
from tests.support.values import BINDING, DIALOG, RUNNING, START, WORKING, watched

LATE = START.after(100)
OPERATOR = "operator registry_cli"
ENDED = "completed error cancelled"
# The contract, written out apart from the table: statuses, request, sources, and the status afterwards.
ALLOWED = [
    ("pending", "started", "worker watcher", "running"),
    ("pending", "claim", "worker watcher", "running"),
    ("pending running", "progress", "worker", "running"),
    ("pending running", "permission_required", "worker", "running"),
    ("running", "permission_required", "watcher", "running"),
    ("pending running", "completed", f"worker {OPERATOR}", "completed"),
    ("pending running", "error", "worker", "error"),
    ("pending running", "cancelled", f"worker {OPERATOR}", "cancelled"),
    ("running", "inferred_completed", f"watcher {OPERATOR}", "completed"),
    ("pending running", "deadline_timeout", "watcher", "error"),
    (ENDED, "redispatch", OPERATOR, "pending"),
    (ENDED, "finalize", OPERATOR, "error"),
    ("pending", "observed", "watcher", "pending"),
    ("running", "observed", "watcher", "running"),
    ("pending running", "retry", OPERATOR, "pending"),
    ("running", "unblock", f"watcher {OPERATOR}", "running"),
]
ACKED = [
    ("running", "started", "worker"),
    ("running", "claim", "worker"),
    ("completed", "completed", f"worker {OPERATOR}"),
    ("completed", "inferred_completed", f"watcher {OPERATOR}"),
    ("error", "error", "worker"),
    ("error", "deadline_timeout", "watcher"),
    ("cancelled", "cancelled", f"worker {OPERATOR}"),
]
NAMES = sorted({name for _, name, _, _ in ALLOWED} | {"status", "explode"})


def job_in(status, name=""):
    """A job on which this request lacks nothing but, perhaps, the right status."""
    return replace(
        RUNNING,
        status=status,
        type="loop",
        max_iterations=1 if name == "finalize" else 2,
        timeout_seconds=10,
        blockers=(Blocker(replace(DIALOG, id="d0", text="Earlier?"), 1001),),
    )


def request(name, source="operator", **changes):
    complete = Request(
        name,
        source,
        1,
        expected_version=1,
        detail="because",
        facts=Facts(settled=True),
        dialog=DIALOG,
        answer=Answer("approved", replace(DIALOG, id="d0")),
        approval=judge(watched()),
        stopped=True,
        binding=BINDING,
        iteration=2,
    )
    return replace(complete, **changes)


def test_every_status_request_and_source_gives_what_the_contract_says():
    allowed = {(s, name, by): after for ss, name, bys, after in ALLOWED for s in ss.split() for by in bys.split()}
    acked = {(status, name, by) for status, name, bys in ACKED for by in bys.split()}
    assert {row.request for row in TABLE} < set(NAMES)
    for case in itertools.product(get_args(Status), NAMES, get_args(Source)):
        status, name, source = case
        job = job_in(status, name)
        decision = decide(job, request(name, source), LATE)
        if case in allowed:
            assert (decision.outcome, decision.job.status, decision.job.version) == ("accepted", allowed[case], 2), case
        else:
            assert decision.outcome == ("ack" if case in acked else "refused"), case
            assert (decision.job, decision.notices) == (job, ()), case


@pytest.mark.parametrize(
    ("job", "asked", "reason"),
    [
        (job_in("running"), request("progress", "worker", carries_status=True), "status_in_payload"),
        (job_in("running"), request("explode", "worker"), "unknown_request"),
        (job_in("completed"), request("redispatch", "worker", attempt_id=9), "no_authority"),
        (job_in("completed"), request("error", "worker", attempt_id=9), "stale_attempt"),
        (job_in("running"), request("completed", "worker", generation_replaced=True), "stale_generation"),
        (job_in("completed"), request("error", "worker"), "conflict"),
        (job_in("completed"), request("progress", "worker"), "conflict"),
        (replace(RUNNING, require=("report",)), request("completed", "worker"), "gate_required"),
        (RUNNING, request("completed", detail=" "), "no_reason"),
        (RUNNING, request("inferred_completed", approval=None), "not_approved"),
        (RUNNING, request("inferred_completed", expected_version=None), "not_approved"),
        (RUNNING, request("inferred_completed", approval=judge(watched(observation=WORKING))), "not_approved"),
        (RUNNING, request("deadline_timeout", "watcher"), "deadline_not_passed"),
        (replace(RUNNING, timeout_seconds=101), request("deadline_timeout", "watcher"), "deadline_not_passed"),
        (job_in("running"), request("deadline_timeout", "watcher", stopped=False), "not_stopped"),
        (RUNNING, request("retry", stopped=False), "not_stopped"),
        (job_in("completed"), request("redispatch", iteration=1), "iteration_not_greater"),
        (job_in("completed"), request("redispatch", iteration=3), "budget_spent"),
        (replace(job_in("error"), finalized=True), request("redispatch"), "finalized"),
        (replace(job_in("completed"), type="direct"), request("redispatch"), "not_a_loop"),
        (job_in("completed"), request("finalize"), "budget_left"),
        (job_in("running"), request("unblock", answer=None), "no_evidence"),
        (job_in("running"), request("unblock", "watcher", answer=Answer("already_answered")), "no_authority"),
        (RUNNING, request("unblock", answer=Answer("already_answered")), "no_blocker"),
        (replace(RUNNING, worker_seqs=(7,)), request("progress", "worker", worker_seq=7), "replayed"),
    ],
)
def test_a_refusal_names_the_first_thing_that_is_wrong(job, asked, reason):
    decision = decide(job, asked, LATE)
    assert (decision.outcome, decision.refusal.reason, decision.job) == ("refused", reason, job)


def test_an_approval_of_an_older_version_loses_the_swap():
    assert decide(replace(RUNNING, version=2), request("inferred_completed", "watcher"), LATE).outcome == "lost"


def test_a_terminal_that_was_overtaken_by_many_events_still_counts():
    job = replace(RUNNING, worker_seqs=tuple(range(100, 164)))
    assert decide(job, request("progress", "worker", worker_seq=5), LATE).outcome == "refused"
    assert decide(job, request("error", "worker", worker_seq=5), LATE).job.status == "error"


@pytest.mark.parametrize(
    ("name", "source", "by"),
    [
        ("completed", "worker", "worker"),
        ("completed", "operator", "operator"),
        ("inferred_completed", "operator", "inferred"),
    ],
)
def test_a_completion_says_whose_it_is(name, source, by):
    assert decide(RUNNING, request(name, source), LATE).job.completed_by == by


def test_status_changes_blockers_and_needs_notify_once_and_progress_does_not():
    job, events = replace(RUNNING, status="pending"), []
    need = Escalation("agent_exited", "It left.", "panewatch retry")
    for asked in (
        Request("progress", "worker", 1),
        Request("progress", "worker", 1, detail="half way"),
        *[Request("permission_required", "watcher", 1, dialog=DIALOG)] * 2,
        Request("observed", "watcher", 1, need=Escalation("blocked", "A dialog.", "panewatch approve")),
        Request("observed", "watcher", 1, need=need),
        Request("observed", "watcher", 1, need=replace(need, sentence="It is gone.")),
        *[Request("error", "worker", 1)] * 2,
    ):
        decision = decide(job, asked, LATE)
        job, events = decision.job, events + [notice.event for notice in decision.notices]
    assert events == ["started", "permission_required", "needs_person", "error"]


def test_a_new_attempt_inherits_nothing_that_was_observed():
    before = replace(job_in("completed"), report_sha256="ab", blocked_reason="x", completed_by="worker")
    job = decide(before, request("redispatch"), LATE).job
    assert (job.attempt_id, job.iteration, job.facts, job.blockers) == (2, 2, Facts(), ())
    assert (job.blocked_reason, job.completed_by, job.report_sha256) == (None, None, None)
    assert job.earlier[0].report_sha256 == "ab"
    assert decide(job_in("running"), request("retry"), LATE).job.iteration == 1
