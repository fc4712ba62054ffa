"""Lists to play: a few tasks for one branch, and trouble at drawn times."""

from tests.simulator.branches.git import CLASH, IGNORED, SHARED
from tests.simulator.branches.night import Item, TodoList
from tests.simulator.nights.habits import MENDABLE

_NAMES = "abcd"
_HABITS = [*MENDABLE, *MENDABLE[:-1], "gives_up", "gives_up_and_goes_on", "crashes", "signed_out", "is_approved"]
_COMMANDS = [None] * 5 + ["quick", "slow"]
_IN_GIT = ["move_tip", "edit_shared", "check_out", "git_fails", "git_keeps_failing"]
_AT_A_TASK = ["break_tree", "agent_exits", "touch", "remove", "ask_for_more"]


def _item(random, number, troubles):
    return Item(
        _NAMES[number],
        habits=tuple(random.choices(_HABITS, k=random.choice([0, 0, 0, 1, 1, 2]))),
        after=tuple(name for name in _NAMES[:number] if random.random() < 0.2),
        before=random.choice(_COMMANDS),
        then=random.choice(_COMMANDS),
        trouble=random.choice(troubles),
        ignores=random.choice([0, 0, 0, 1, 2]),
    )


def _trouble(random):
    seconds = random.randint(1, 9)
    return random.choice(
        [
            *[f"kill_in_background_call:{random.randrange(60)}"] * 7,
            *[f"{random.choice(_IN_GIT)}:{random.randrange(40)}"] * 6,
            *[f"wait:{seconds} {random.choice(_AT_A_TASK)}:{random.choice(_NAMES[:3])}"] * 4,
            f"kill_in_tick:{random.randrange(12)}",
            f"kill_watcher wait:{seconds} recover",
            f"tmux_hangs wait:{seconds} recover",
            "break_setup",
            "pause",
        ]
    )


def draw_list(random):
    troubles = [None, IGNORED, *[random.choice([SHARED, CLASH])] * 4]
    chores = tuple(_item(random, number, troubles) for number in range(random.choice([2, 2, 3, 4])))
    agents = tuple(random.sample(["boxed", "generic"], random.choice([1, 1, 2])))
    words = [f"{_trouble(random)} wait:{random.randint(1, 90) / 10}" for _ in range(random.choice([0, 1, 2, 3, 4]))]
    return TodoList(chores, agents, random.choice([1, 2, 3])), " ".join(words).split()
