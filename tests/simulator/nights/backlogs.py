"""Nights to play: a few tasks on a few panes, and trouble at drawn times."""

from tests.simulator.nights.habits import HABITS, MENDABLE
from tests.simulator.nights.night import Backlog, Chore

_NAMES = "abcd"
_HABITS = [*HABITS, *MENDABLE[1:-1] * 3]
_COMMANDS = [None] * 6 + ["quick", "quick", "slow", "slow", "fails"]
_AT_A_SEAT = ["copy_mode", "copy_mode_at_paste", "touch", "prompt", "lose_enter", "restart_agent"] * 2
_AT_A_SEAT += ["draft", "close_pane", "break_tree"]


def _chore(random, number, panes):
    return Chore(
        _NAMES[number],
        habits=tuple(random.choices(_HABITS, k=random.choice([0, 1, 1, 1, 2, 3]))),
        on=tuple(random.sample(range(panes), random.randint(1, panes))),
        after=tuple(name for name in _NAMES[:number] if random.random() < 0.35),
        before=random.choice(_COMMANDS),
        then=random.choice(_COMMANDS),
    )


def _trouble(random):
    name, seconds = random.choice(_NAMES[:3]), random.randint(1, 9)
    return random.choice(
        [
            *[f"kill_in_background_call:{random.randrange(24)}"] * 6,
            *[f"kill_in_tick:{random.randrange(12)}"] * 3,
            *[f"{random.choice(_AT_A_SEAT)}:{random.randrange(3)}"] * 5,
            f"kill_watcher wait:{seconds} recover",
            f"tmux_hangs wait:{seconds} recover",
            "restart_watcher",
            "pause",
            *["wait:15 cancel_stalled"] * 2,
            f"remove:{name}",
            f"wait:{seconds} retry:{name}",
        ]
    )


def draw_night(random):
    agents = tuple(random.choices(["boxed", "generic"], k=random.choice([1, 2, 2, 3])))
    chores = tuple(_chore(random, number, len(agents)) for number in range(random.choice([2, 2, 3, 3, 4])))
    setup = Backlog(chores, agents, random.random() < 0.2, random.choice([1, 2, 3]), random.choice([None, None, 25.0]))
    words = [f"{_trouble(random)} wait:{random.randint(1, 90) / 10}" for _ in range(random.choice([0, 1, 2, 3, 4]))]
    return setup, " ".join(words).split()
