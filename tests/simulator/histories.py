"""Histories: an honest job's steps, with trouble drawn into every gap between them."""

from random import Random

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.simulator.commands import COMMANDS
from tests.simulator.deeds import DEEDS
from tests.simulator.world import Setup

_MID_COMMAND = ["restart_agent", "agent_exits", "suspend_agent", "prompt_that_asks", "clear_session", "kill_command"]
_MID_COMMAND += ["prompt", "restart_tmux", "tmux_hangs", "copy_mode", "spool_completed", "end_turn"]
_BEFORE_LAST_LOOK = ["prompt", "prompt_that_asks", "restart_agent", "clear_session", "rewrite", "spool_error"]
# Limit: the pane cannot be frozen between the last look and the commit. Only the record and the folder are guarded.
_BEFORE_COMMIT = ["spool_error", "send_error", "spool_progress", "rewrite", "complete"]
_TYPING = ["say", "retry", "cancel", "ask approve", "ask deny"]

# Trouble that takes several steps in the right order, which single steps would seldom draw.
_EPISODES = [
    *(f"ask tick {answer}" for answer in ("approve", "deny", "allow_in_pane", "deny_in_pane", "dialog_lapses")),
    *(f"ask tick allow_in_pane {then}" for then in ("tick vouch", "ask tick approve", "ask_the_same tick approve")),
    *(f"{fault} tick" for fault in ("tmux_hangs", "suspend_agent")),
    *(f"{fault} wait recover" for fault in ("tmux_hangs", "suspend_agent", "kill_watcher", "channel_fails")),
    "ask tick dialog_lapses ask allow_in_pane",
    "ask approve ask_the_same tick",
    "ask tick allow_in_pane tick clock_steps_back ask tick dialog_lapses",
    "prompt tick end_turn",
    "prompt tick finish",
    "prompt_that_asks tick approve end_turn",
    "tmux_hangs tick recover prompt tick end_turn",
    "resume_agent prompt finish",
    "fail_turn short_turn",
    "say finish",
    "clock_steps_back start_shell",
    "clock_steps_back short_turn",
    "break_effect long_wait mend_effect",
    "wait break_effect",
    "long_wait break_effect accept",
    "check_flakes long_wait recheck",
    "await_deadline wait",
    "spool_completed await_deadline",
    "spool_completed end_turn retry",
]
_RACES = [
    *(f"before_last_look:{name}" for name in _BEFORE_LAST_LOOK),
    *(f"mid_check:{name}" for name in ("break_effect", "mend_effect")),
    *(f"before_commit:{name}" for name in _BEFORE_COMMIT),
]
_BEFORE_DISPATCH = ["next_turn_is_instant", "next_prompt_is_dropped", "next_enter_is_lost", "ignore_interrupts"]
_BEFORE_DISPATCH += ["kill_watcher", "channel_fails", "short_turn", "short_turn clock_steps_back"]
_BEFORE_DISPATCH += [f"mid_command:{name}" for name in _MID_COMMAND[:6]]

_SETUPS = [
    Setup(agent, commits, bool(check), timeout, check)
    for agent in ("generic", "boxed")
    for commits in (True, True, False)
    for check in ("", "", "command:test", "check:test")
    for timeout in (None, 8.0)
] + [Setup(agent, timeout=0.1) for agent in ("generic", "boxed")]
_TROUBLE = [*DEEDS, *COMMANDS, *_EPISODES * 2, *_RACES * 2, *["tick", "wait", "wait wait", "spool_error"] * 4]
_SEALS = ["write seal", "write seal", "write seal_bare", "write tick seal", "write break_effect seal", "write"]
_NEXT_ATTEMPTS = ["retry", "long_wait redispatch", "cancel redispatch", "long_wait dispatch"]


def _gap(random):
    for _ in range(random.choice([0, 1, 1, 2])):
        racing_command = f"mid_command:{random.choice(_MID_COMMAND)} {random.choice(_TYPING)}"
        yield racing_command if random.random() < 0.08 else random.choice(_TROUBLE)


def _attempt(random, start):
    if random.random() < 0.3:
        yield random.choice(_BEFORE_DISPATCH)
    yield f"next_prompt_is_dropped {start} operator_seals" if random.random() < 0.08 else start
    for stage in (_SEALS, ["end_turn", "end_turn wait wait"]):
        yield from _gap(random)
        yield random.choice(stage)
    yield from _gap(random)


def _history(entropy):
    random = Random(entropy)
    words = list(_attempt(random, "dispatch"))
    if random.random() < 0.25:
        words += _attempt(random, random.choice(_NEXT_ATTEMPTS))
        words += [random.choice(["", "", "late_completed", "repeat_event", "long_wait finalize"])]
    return random.choice(_SETUPS), " ".join(words).split()


# One draw for a whole history. Given a draw for each step, Hypothesis spends most examples on near copies of a few.
histories = st.binary(min_size=16, max_size=16).map(_history)


def for_each_history(number, count, check):
    """Call `check(setup, steps)` on `count` histories. The same number draws the same ones."""

    @seed(number)
    @settings(
        max_examples=count,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(histories)
    def run(history):
        check(*history)

    run()
