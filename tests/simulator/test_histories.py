"""Single histories, each with the one ending that is right."""

import pytest

from tests.simulator.play import play
from tests.simulator.world import Setup

TITLE, BOXED = Setup("generic"), Setup("boxed")
TITLE_IN_SHADOW = Setup("generic", commits=False)
TITLE_DUE, BOXED_DUE = Setup("generic", timeout=8), Setup("boxed", timeout=8)
BOXED_DUE_IN_SHADOW = Setup("boxed", commits=False, timeout=8)


def ending(setup, history):
    return next(name[5:] for name in play(setup, history.split()) if name.startswith("end: "))


def test_a_denial_voids_the_seal_though_its_command_dies_after_the_keys():
    assert ending(TITLE, "dispatch write seal mid_command:kill_command ask deny vouch end_turn") == "idle_but_held"


def test_a_nonce_that_a_person_sends_without_our_prompt_is_no_ack():
    assert ending(BOXED, "mid_command:kill_command dispatch short_turn operator_seals") == "unconfirmed_dispatch"


@pytest.mark.parametrize(("between", "end"), [("", "idle_but_held"), ("tick", "completed by the gate")])
def test_a_stamp_that_the_operator_seals_over_is_an_anchor_only_if_it_was_seen(between, end):
    assert ending(TITLE, f"next_prompt_is_dropped dispatch prompt tick finish {between} operator_seals") == end


def test_our_own_interrupt_voids_a_seal_though_a_title_does_not_show_it():
    assert ending(TITLE_DUE, "dispatch write seal await_deadline") == "idle_but_held"


@pytest.mark.parametrize(
    "new_turn",
    [
        "tmux_hangs tick recover prompt tick",
        "machine_sleeps tick prompt tick",
    ],
)
def test_work_after_a_rest_voids_the_seal_though_the_pane_was_out_of_sight_between(new_turn):
    history = f"dispatch finish wait wait {new_turn}"
    assert ending(TITLE_IN_SHADOW, f"{history} end_turn") == "idle_but_held"
    assert ending(TITLE_IN_SHADOW, f"{history} finish") == "completed by the gate"


@pytest.mark.parametrize(
    ("history", "end"),
    [
        ("dispatch finish clock_steps_back short_turn", "idle_but_held"),
        ("dispatch write seal clock_steps_back fail_turn short_turn", "idle_but_held"),
        ("dispatch clock_steps_back start_shell finish", "idle_but_held"),
        ("dispatch start_shell restart_agent clock_steps_back retry", "attribution_broken"),
        ("dispatch clock_steps_back finish", "completed by the gate"),
        ("short_turn clock_steps_back dispatch finish", "completed by the gate"),
    ],
)
def test_a_clock_that_is_set_back_does_not_reorder_the_agents_record(history, end):
    assert ending(BOXED, history) == end


@pytest.mark.parametrize("history", ["dispatch start_subagent finish", "dispatch write seal blink"])
def test_a_sealed_attempt_that_works_past_its_deadline_calls_a_person(history):
    assert ending(BOXED_DUE, history) == "unconfirmed_stop"


def test_a_decision_on_a_later_dialog_does_not_answer_one_that_lapsed():
    assert ending(BOXED, "dispatch ask tick dialog_lapses ask allow_in_pane finish") == "blocked"


def test_a_dialog_after_a_rest_and_the_work_that_its_approval_starts_leave_the_seal():
    history = "dispatch finish wait wait prompt_that_asks tick approve tick end_turn"
    assert ending(TITLE_IN_SHADOW, history) == "completed by the gate"


def test_an_answer_does_not_clear_a_blocker_from_before_the_clock_was_set_back():
    assert ending(TITLE, "dispatch ask tick allow_in_pane clock_steps_back ask approve finish") == "blocked"


def test_the_laptop_sleeps_past_a_deadline():
    assert ending(TITLE_DUE, "dispatch machine_sleeps wait finish") == "completed by the gate"


@pytest.mark.parametrize("when", ["spool_error finish", "finish before_commit:spool_error"])
def test_the_workers_error_lies_in_the_spool_when_the_gate_passes(when):
    assert ending(BOXED, f"dispatch {when}") == "error by the worker"


@pytest.mark.parametrize("rival", ["await_deadline", "retry"])
def test_a_spooled_completed_races_the_deadline_or_a_retry(rival):
    assert ending(BOXED_DUE, f"dispatch end_turn wait wait spool_completed {rival}") == "completed by the worker"


def test_the_watcher_restarts_after_the_deadline_of_a_finished_job():
    assert ending(BOXED_DUE, "dispatch kill_watcher finish await_deadline") == "completed by the gate"


def test_a_sealed_job_waits_in_shadow_the_user_types_a_follow_up_and_the_deadline_passes():
    counts = play(BOXED_DUE_IN_SHADOW, ["dispatch", "finish", "long_wait", "prompt", "await_deadline", "long_wait"])
    assert (counts["keys sent by watch"], counts["end: unconfirmed_stop"]) == (0, 1)


def test_an_unconfirmed_dispatch_calls_a_person_though_the_clock_is_set_back():
    history = "next_turn_is_instant dispatch next_prompt_is_dropped retry clock_steps_back"
    assert ending(Setup("generic", require=True), history) == "unconfirmed_dispatch"


def test_a_short_timeout_does_not_fall_between_the_paste_and_its_enter():
    assert play(Setup("boxed", timeout=0.1), ["mid_command:tick", "dispatch"])["accepted: started by the watcher"]


def test_a_new_watcher_sends_no_key_into_a_turn_that_may_be_a_persons():
    counts = play(TITLE_DUE, ["dispatch", "kill_watcher", "finish", "prompt", "await_deadline"])
    assert (counts["keys sent by watch"], counts["end: unconfirmed_stop"]) == (0, 1)


@pytest.mark.parametrize("fault", ["next_enter_is_lost", "next_prompt_is_dropped"])
def test_advice_is_taken_once_the_faults_have_passed(fault):
    assert ending(TITLE, f"dispatch end_turn {fault}") == "idle_but_held"


def test_a_polled_check_that_comes_true_after_the_deadline_calls_a_person():
    setup = Setup("generic", require=True, timeout=8)
    assert ending(setup, "dispatch write break_effect seal end_turn wait long_wait mend_effect") == "idle_but_held"


def test_an_approval_that_lapses_before_its_commit_still_shapes_the_advice():
    history = "dispatch before_commit:spool_progress write seal end_turn wait wait wait resume_agent"
    assert play(TITLE_DUE, history.split())["advice taken: complete"] == 1


def test_a_dialog_that_only_the_last_look_saw_is_a_blocker():
    asked = "next_turn_is_instant dispatch before_last_look:prompt_that_asks tick wait wait"
    assert ending(TITLE, f"{asked} allow_in_pane seal_bare end_turn") == "blocked"


def test_a_deadlines_interrupt_does_not_close_a_dialog_before_it_is_a_blocker():
    assert ending(TITLE_DUE, "dispatch before_last_look:ask write await_deadline operator_seals") == "blocked"
