import pytest
from msgspec.structs import replace

from policy.gate import new_facts
from policy.jobs import blockers
from policy.jobs.blockers import Answer, Blocker
from policy.jobs.record import AgentCapabilities, Facts
from policy.jobs.reports import ReportFiles
from policy.panes.identity import ProcessId, Session
from policy.panes.observations import AgentEvent
from tests.support.values import (
    BINDING,
    BLOCKED,
    DIALOG,
    GENERATION,
    IDLE,
    MANIFEST,
    NONCE,
    PENDING,
    RUNNING,
    SEALED,
    START,
    TIMING,
    WORKING,
    watched,
)

NOW = START.after(20)
ENTERED = replace(PENDING, facts=Facts(entered_at=1000.1))
KEEPS_RECORD = replace(BINDING, capabilities=AgentCapabilities(records_prompts=True))
OUR_PROMPT = AgentEvent("prompt", 1001, (NONCE,))
NO_FILES = ReportFiles()


def learned(job, observation, files=NO_FILES, before=None):
    return new_facts.new_facts(job, observation, files, before, TIMING, NOW)


def test_leaving_idle_is_an_ack_only_after_our_enter_and_an_anchor_only_after_the_ack():
    assert learned(PENDING, WORKING) == Facts()
    acked = learned(ENTERED, WORKING)
    assert (acked.ack_at, acked.anchor_at) == (NOW.wall, None)
    assert learned(replace(ENTERED, facts=acked), WORKING).anchor_at == NOW.wall


def test_another_process_at_work_is_no_ack():
    stranger = replace(WORKING, generation=replace(GENERATION, agent=ProcessId(9, "boot:9")))
    assert learned(ENTERED, stranger).ack_at is None


def test_where_the_agent_keeps_a_record_only_our_nonce_is_an_ack():
    job = replace(ENTERED, binding=KEEPS_RECORD)
    assert (
        learned(job, replace(WORKING, history=(AgentEvent("prompt", 1001), AgentEvent("output", 1002)))).ack_at is None
    )
    echo_only = learned(job, replace(IDLE, history=(AgentEvent("output", 999), OUR_PROMPT)))
    assert (echo_only.ack_at, echo_only.anchor_at) == (NOW.wall, None)
    assert learned(job, replace(IDLE, history=(OUR_PROMPT, AgentEvent("output", 1002)))).anchor_at == NOW.wall


@pytest.mark.parametrize(
    ("manifest", "anchored"),
    [
        (replace(MANIFEST, session="s-1"), True),
        (MANIFEST, False),
        (replace(MANIFEST, session="s-2"), False),
        (replace(MANIFEST, session="s-1", attempt_id=2), False),
    ],
)
def test_only_a_manifest_stamped_with_the_bound_session_is_ack_and_anchor(manifest, anchored):
    facts = learned(PENDING, IDLE, replace(SEALED, manifest=manifest))
    assert (facts.ack_at is not None, facts.anchor_at is not None) == (anchored, anchored)


def test_a_session_that_appears_with_the_first_prompt_is_bound_at_the_ack_and_never_again():
    job = replace(ENTERED, binding=replace(KEEPS_RECORD, session=Session(None, "native", awaits_prompt=True)))
    first = replace(WORKING, session=Session("n-1", "native"))
    assert learned(job, replace(first, history=())).session is None
    job = replace(job, facts=learned(job, replace(first, history=(OUR_PROMPT,))))
    assert learned(job, replace(first, session=Session("n-2", "native"), history=(OUR_PROMPT,))).session.id == "n-1"


@pytest.mark.parametrize("kind", ["prompt", "denied", "interrupted", "error", "usage_limit"])
def test_a_setback_or_a_prompt_voids_the_seal_only_if_it_came_after(kind):
    job = replace(RUNNING, binding=KEEPS_RECORD)
    assert learned(job, replace(IDLE, history=(AgentEvent(kind, 1004),)), SEALED).void is None
    assert learned(job, replace(IDLE, history=(AgentEvent(kind, 1006),)), SEALED).void.seal == "seal1"


def test_with_no_record_work_that_starts_from_rest_voids_the_seal_and_a_blink_does_not():
    assert learned(RUNNING, WORKING, SEALED, watched(seconds=0.5).watch_state).void is None
    assert learned(RUNNING, WORKING, SEALED, watched().watch_state).void.cause == "new_prompt"


def test_a_menu_that_the_user_opened_sets_no_blocker():
    picker = replace(BLOCKED, dialog=replace(DIALOG, kind="picker"))
    assert new_facts.next_request(RUNNING, RUNNING.facts, BLOCKED, NOW).name == "permission_required"
    assert new_facts.next_request(RUNNING, RUNNING.facts, picker, NOW) is None


def test_a_decision_in_the_record_clears_the_dialog_that_it_followed_and_no_other():
    lost, decided = Blocker(DIALOG, 1001), Blocker(replace(DIALOG, id="d2", text="Push?"), 1005)
    history = (AgentEvent("allowed", 990), AgentEvent("allowed", 1006))
    assert blockers.decided_in_record((lost, decided), history, None) == [decided]
    assert blockers.decided_in_record((lost, replace(decided, cleared_by="approved")), history, None) == []


def test_an_answer_clears_its_dialog_however_it_was_redrawn_but_not_the_next_one():
    echoed = Blocker(replace(DIALOG, id="d2", text="build? y"), 1003)
    following = Blocker(replace(DIALOG, id="d3", text="Push?"), 1004)
    earlier = Blocker(replace(DIALOG, id="d0", text="Install?"), 1000)
    answer = Answer("approved", replace(DIALOG, id="rewrapped", text="Run rm -rf\nbuild?"), 1002, following.dialog)
    after = blockers.clear((earlier, Blocker(DIALOG, 1001)), answer, 1005)
    assert blockers.unresolved(after) == (earlier,)
    after = blockers.clear((Blocker(DIALOG, 1001), echoed, following), replace(answer, dialog=DIALOG), 1005)
    assert blockers.unresolved(after) == (following,)
