import itertools

import msgspec
import pytest
from msgspec.structs import replace

from policy.gate import conditions as gate
from policy.gate.evidence import Evidence
from policy.gate.watch_state import CheckStatus, advance
from policy.jobs.blockers import Blocker
from policy.jobs.record import Facts, SealInvalidation
from policy.jobs.reports import EffectClaim, ReportFiles
from policy.jobs.verdicts import CONDITION_NAMES, ConditionResult, Verdict
from policy.panes.identity import ProcessId, Session
from policy.panes.observations import AgentEvent, Background, Observation
from tests.support.values import BINDING, BLOCKED, DIALOG, GENERATION, IDLE, MANIFEST, RUNNING, SEALED, WORKING, watched

OTHER = ProcessId(3, "boot:9")


def holds(evidence):
    return {name: finding.reason for name, finding in gate.judge(evidence).holds.items()}


def idle(**changes):
    return watched(observation=replace(IDLE, **changes))


def files(**changes):
    return watched(files=replace(SEALED, **changes))


def job(**changes):
    return watched(replace(RUNNING, **changes))


def checked(*checks, claimed=True):
    manifest = replace(MANIFEST, side_effects=(EffectClaim("command:x", "x"),) * claimed)
    evidence = watched(replace(RUNNING, require=("command:x",)), files=replace(SEALED, manifest=manifest))
    return replace(evidence, watch_state=replace(evidence.watch_state, checks=checks))


def test_the_gate_approves_only_on_six_passes():
    evidence = watched()
    for results in itertools.product(("pass", "fail", "unknown"), repeat=6):
        check_history = [ConditionResult(result, "reason", "") for result in results]
        conditions = {
            name: lambda _, found=found: found for name, found in zip(CONDITION_NAMES, check_history, strict=True)
        }
        verdict = gate.judge(evidence, conditions)
        assert list(verdict.conditions.values()) == check_history
        assert verdict.name == ("candidate_approved" if set(results) == {"pass"} else "hold")


def test_five_passes_and_a_missing_condition_do_not_approve():
    conditions = gate.judge(watched()).conditions
    assert Verdict(conditions).approved
    assert not Verdict(dict(list(conditions.items())[:5])).approved


def test_an_exception_holds_and_the_other_five_are_still_evaluated():
    verdict = gate.judge(watched(), {**gate.CONDITIONS, "attribution": lambda _: 1 / 0})
    assert [(name, found.reason) for name, found in verdict.holds.items()] == [("attribution", "internal_error")]


@pytest.mark.parametrize(
    ("evidence", "condition", "reason"),
    [
        (idle(generation=replace(GENERATION, agent=OTHER)), "attribution", "agent_replaced"),
        (idle(generation=replace(GENERATION, shell=OTHER)), "attribution", "shell_replaced"),
        (idle(generation=replace(GENERATION, server=OTHER)), "attribution", "server_replaced"),
        (idle(session=Session("s-2", "launch")), "attribution", "session_changed"),
        (idle(session=Session("s-1", "native")), "attribution", "session_unreadable"),
        (idle(session=Session(None, "launch")), "attribution", "session_unreadable"),
        (idle(history=(AgentEvent("prompt", 1007, ("pw-ffffffffffff",)),)), "attribution", "other_job"),
        (job(binding=replace(BINDING, session=Session(None, "none"))), "attribution", "no_session"),
        (job(facts=Facts()), "execution_anchor", "no_anchor"),
        (job(facts=Facts(ack_at=1001)), "execution_anchor", "no_anchor_after_ack"),
        (watched(files=ReportFiles()), "report_finalized", "report_absent"),
        (files(has_draft=True), "report_finalized", "report_tmp"),
        (files(blank=True), "report_finalized", "report_empty"),
        (files(manifest=None), "report_finalized", "no_manifest"),
        (files(sha256="cd" * 32), "report_finalized", "hash_mismatch"),
        (files(manifest=replace(MANIFEST, report="../x")), "report_finalized", "manifest_other_report"),
        (
            job(facts=replace(RUNNING.facts, void=SealInvalidation("seal1", "denied"))),
            "report_finalized",
            "seal_voided",
        ),
        (watched(seconds=1.5), "report_finalized", "report_settling"),
        (watched(observation=WORKING), "fresh_idle", "working"),
        (idle(compacting=True), "fresh_idle", "compacting"),
        (idle(setback="usage_limit"), "fresh_idle", "turn_usage_limit"),
        (idle(background=(Background("shell", "sleep", 1001),)), "fresh_idle", "background_shell"),
        (
            idle(background=(Background("shell", "sleep"), Background("subagent", "x"))),
            "fresh_idle",
            "background_subagent",
        ),
        (replace(watched(), now=watched().now.after(6)), "fresh_idle", "idle_too_short"),
        (job(blockers=(Blocker(DIALOG, 1001),)), "no_blocker", "blocker_unresolved"),
        (checked(claimed=False), "side_effects", "no_evidence"),
        (checked(), "side_effects", "check_waiting"),
        (checked(CheckStatus("command:x", "running")), "side_effects", "check_running"),
        (checked(CheckStatus("command:x", "failed", "exit 1")), "side_effects", "check_failed"),
    ],
)
def test_each_fault_is_held_by_its_own_condition(evidence, condition, reason):
    assert holds(evidence) == {condition: reason}


@pytest.mark.parametrize(
    "evidence",
    [
        watched(),
        files(manifest=replace(MANIFEST, job_id="3FA9C21E", report_sha256="AB" * 32)),
        idle(background=(Background("shell", "a dev server from an earlier turn", 900),)),
        watched(replace(RUNNING, allow_background=True), replace(IDLE, background=(Background("shell", "x"),))),
        job(facts=replace(RUNNING.facts, void=SealInvalidation("an earlier seal", "denied"))),
        job(blockers=(Blocker(DIALOG, 1001, "approved"),)),
        checked(CheckStatus("command:x", "passed")),
    ],
)
def test_honest_work_is_approved_also_from_its_logged_evidence(evidence):
    assert holds(msgspec.json.decode(msgspec.json.encode(evidence), type=Evidence)) == {}


def test_what_cannot_be_seen_is_unknown_and_holds():
    verdict = gate.judge(watched(observation=Observation("unknown", "unreachable")))
    assert {name: found.result for name, found in verdict.holds.items()} == dict.fromkeys(
        ("attribution", "fresh_idle", "no_blocker"), "unknown"
    )
    assert holds(replace(watched(), watch_state=None)) == {"report_finalized": "no_watcher", "fresh_idle": "no_watcher"}
    assert holds(replace(watched(observation=WORKING), watch_state=None))["fresh_idle"] == "no_watcher"
    assert holds(watched(observation=BLOCKED)) == {"fresh_idle": "blocked", "no_blocker": "dialog_open"}


@pytest.mark.parametrize(
    ("job_now", "files_now", "asleep_seconds"),
    [
        (replace(RUNNING, facts=replace(RUNNING.facts, anchor_at=1012)), SEALED, 0),
        (RUNNING, replace(SEALED, seal="seal2"), 0),
        (RUNNING, SEALED, 3600),
    ],
    ids=["anchor", "manifest", "sleep"],
)
def test_idle_samples_from_before_an_anchor_a_manifest_or_a_sleep_do_not_count(job_now, files_now, asleep_seconds):
    before = watched()
    now = replace(before.now.after(0.5), wall=before.now.wall + 0.5 + asleep_seconds)
    after = replace(before, now=now, watch_state=advance(before.watch_state, job_now, IDLE, files_now, now))
    assert holds(after) == {"fresh_idle": "idle_too_short"}
