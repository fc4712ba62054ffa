import shlex

import pytest

from watcher.agents import launch
from watcher.agents.catalog import load_profiles
from watcher.agents.reopening import own_command, reopening_command


@pytest.mark.parametrize(
    ("agent", "typed", "again"),
    [
        ("claude", "claude --model opus 'fix it'", "claude --resume S --model opus"),
        (
            "claude",
            "claude --dangerously-skip-permissions 'fix it' -w x",
            "claude --resume S --dangerously-skip-permissions",
        ),
        ("claude", "claude --disallowedTools A B --resume OLD", "claude --resume S --disallowedTools A B"),
        ("codex", "node /x/codex -c a=1 resume OLD --search 'fix it'", "/x/codex resume S -c a=1 --search"),
        ("gemini", "node /x/gemini -m pro -i 'fix it' --yolo", "/x/gemini --resume S -m pro --yolo"),
        ("opencode", "opencode --prompt=fix -m a/b .", "opencode --session S -m a/b"),
    ],
)
def test_the_users_flags_are_kept_and_no_prompt_or_session_is_given_again(tmp_path, agent, typed, again):
    profile, words = load_profiles(tmp_path)[agent], shlex.split(typed)
    added, place = launch.added_args(profile, "/bin/panewatch"), 2 if words[0] == "node" else 1
    command = own_command(profile, [*words[:place], *added, *words[place:]], added)
    assert shlex.join(reopening_command(profile, command, "S")) == again
