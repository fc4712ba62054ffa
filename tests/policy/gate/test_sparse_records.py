"""Agents whose records leave things out: an ending, whether a call asked at all, or the next session's id."""

from msgspec.structs import replace

from policy.gate import conditions, new_facts
from policy.jobs import blockers
from policy.jobs.blockers import Blocker
from policy.jobs.record import AgentCapabilities
from policy.panes.identity import Session
from policy.panes.observations import AgentEvent
from policy.recovery import escalation
from tests.support.values import BINDING, DIALOG, IDLE, RUNNING, SEALED, TIMING, watched

KEEPS_RECORD = replace(RUNNING, binding=replace(BINDING, capabilities=AgentCapabilities(records_prompts=True)))


def test_an_ending_with_no_line_of_its_own_voids_the_seal_once_that_line_is_long_overdue():
    cut_off = replace(IDLE, setback="interrupted", history=(AgentEvent("output", 1004),))

    def void(seconds):
        before = watched(KEEPS_RECORD, cut_off, seconds=seconds).watch_state
        return new_facts.new_facts(KEEPS_RECORD, cut_off, SEALED, before, TIMING, before.last).void

    assert void(14) is None
    assert void(15).cause == "interrupted"


def test_a_calls_outcome_clears_the_dialogs_seen_while_it_was_pending_and_no_other():
    earlier, first, second, following = (
        Blocker(replace(DIALOG, id=f"d{at}", mark=mark), at)
        for at, mark in [(1000, "a"), (1002, "b"), (1003, "b"), (1004.5, "c")]
    )
    history = (AgentEvent("allowed", 1004, asked_at=1001),)
    assert blockers.decided_in_record((earlier, first, second, following), history, None) == [first, second]
    assert blockers.decided_in_record((earlier, following), history, None) == []


def test_two_dialogs_of_one_reply_are_two_occurrences():
    first = replace(DIALOG, mark="reply", mark_is_shared=True)
    assert not blockers.same_occurrence(first, replace(first, id="d2", text="Push?"))
    assert not blockers.same_occurrence(first, replace(first, id="d2", mark="next reply"))
    assert blockers.same_occurrence(first, replace(first, id="d2", text="Run rm -rf\nbuild?"))


def test_a_prompt_with_its_answer_half_typed_is_the_same_occurrence_and_an_unread_menu_is_not():
    assert blockers.same_occurrence(DIALOG, replace(DIALOG, id="d2", text=f"{DIALOG.text} y", options=()))
    assert not blockers.same_occurrence(DIALOG, replace(DIALOG, id="d2", text="", options=()))


def test_an_idle_agent_that_names_no_session_any_more_needs_a_retry():
    left = replace(IDLE, session=Session(None, "native", "no_prompt_yet", awaits_prompt=True))
    evidence = watched(observation=left, seconds=escalation.patience_seconds(TIMING) + 1)
    need = escalation.escalation_for(evidence, conditions.judge(evidence), completes=True)
    assert (need.cause, need.command) == ("attribution_broken", f"panewatch retry {RUNNING.job_id}")
