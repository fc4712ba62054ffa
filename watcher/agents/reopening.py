"""The command that opens an agent's session again, with the flags that it was started with."""

from collections.abc import Iterator, Sequence

from watcher.agents.discovery import names_agent
from watcher.agents.profile import Profile


def own_command(profile: Profile, argv: Sequence[str], added: Sequence[str]) -> list[str]:
    """The program and the user's flags: no interpreter, first prompt or session, and nothing that `run` has `added`."""
    place = next((index for index, word in enumerate(argv) if names_agent(profile, word)), 0)
    dropped, ours = {*profile.run.session_conflicts, *profile.resume.dropped}, list(_flags(profile, added))
    flags = (one for one in _flags(profile, argv[place + 1 :]) if one[0].partition("=")[0] not in dropped)
    return [profile.resume.program or argv[place], *(word for flag in flags if flag not in ours for word in flag)]


def reopening_command(profile: Profile, command: Sequence[str], session: str) -> list[str]:
    return [command[0], *(word.replace("{session}", session) for word in profile.resume.args), *command[1:]]


def _flags(profile: Profile, words: Sequence[str]) -> Iterator[list[str]]:
    """Each with its values. A word that is no flag's value is a prompt or a subcommand, and is left out."""
    flag: list[str] = []
    for word in words[: words.index("--")] if "--" in words else words:
        if word.startswith("-"):
            yield from [flag] if flag else ()
            flag = [word]
        elif flag and "=" not in flag[0] and flag[0] not in profile.resume.switches:
            flag += [word] if len(flag) == 1 or flag[0] in profile.resume.lists else []
    yield from [flag] if flag else ()
