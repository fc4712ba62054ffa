"""The command line and environment with which `panewatch run` starts an agent."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from watcher.agents.discovery import AGENT_VARIABLE, GENERIC, SESSION_VARIABLE, matching_profile, names_agent
from watcher.agents.foreground import PID_VARIABLE
from watcher.agents.profile import Profile
from watcher.agents.worker_command import worker_executable
from watcher.errors import BadInput

TASK_TREE_VARIABLE, TASK_ENVIRON_VARIABLE = "MAM_TASK_TREE", "MAM_TASK_ENVIRON"
"""They have `run` read the adding command's kept environment, which thus passes through no command line."""
_HELP_SECONDS = 10


def named_profile(profiles: Mapping[str, Profile], name: str) -> Profile:
    if name not in profiles:
        raise BadInput(f"there is no profile called {name!r}. Choose from: {', '.join(sorted(profiles))}.")
    return profiles[name]


def profile_for(profiles: Mapping[str, Profile], argv: Sequence[str], name: str | None) -> Profile:
    program = shutil.which(argv[0])
    if program is None:
        raise BadInput(f"there is no program {argv[0]!r} to run. Check its name and your PATH.")
    if name:
        return named_profile(profiles, name)
    return matching_profile(profiles, [argv[0], os.path.realpath(program)]) or profiles[GENERIC]


def added_args(profile: Profile, executable: str) -> list[str]:
    """What `run` adds to every command line of this agent."""
    return [_filled(word, "", executable) for word in profile.run.args]


def command_line(profile: Profile, argv: Sequence[str], session: str, executable: str) -> list[str]:
    run = profile.run
    conflict = any(word.partition("=")[0] in run.session_conflicts for word in argv[1:])
    added = [_filled(word, session, executable) for word in (*run.args, *(() if conflict else run.session_args))]
    # Behind a wrapper such as `npx claude`, the flags belong after the agent's own name, or else at the end.
    name_at = next((index for index, word in enumerate(argv) if names_agent(profile, word)), None)
    place = len(argv) if name_at is None else name_at + 1
    newer = [flag for flag in run.newer_flags if flag in added]
    # A wrapper that we know nothing of may take `--help` for anything, so it is not asked.
    unknown = _not_in_help(argv[:place], newer) if newer and name_at is not None else []
    left_out = {*unknown, *(flag for flag in newer if flag in argv)}
    return [*argv[:place], *(word for word in added if word not in left_out), *argv[place:]]


def _not_in_help(program: Sequence[str], flags: Sequence[str]) -> list[str]:
    try:
        asked = subprocess.run(
            [*program, "--help"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_HELP_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [flag for flag in flags if flag.encode() not in asked.stdout] if b"--help" in asked.stdout else []


def environment(profile: Profile, forced: bool, session: str, executable: str, pid: int) -> dict[str, str]:
    own = {SESSION_VARIABLE: session, PID_VARIABLE: str(pid), AGENT_VARIABLE: profile.name if forced else ""}
    # A variable that the user has set may hold rules of their own, so it wins over the profile's.
    return {name: _filled(value, session, executable) for name, value in profile.run.env.items()} | os.environ | own


def flag_values(profile: Profile, flag: str, executable: str) -> tuple[str, ...]:
    """What `run` would pass after this flag, which includes its `=`."""
    return tuple(word.removeprefix(flag) for word in added_args(profile, executable) if word.startswith(flag))


def _filled(template: str, session: str, executable: str) -> str:
    values = {
        "{session}": session,
        "{panewatch}": shlex.quote(executable),
        "{worker}": shlex.quote(worker_executable(executable)),
        "{worker_folder}": os.path.dirname(executable),
    }
    return with_values(template, values)


def with_values(template: str, values: Mapping[str, str]) -> str:
    """Any other braces stay, as in JSON."""
    return re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), template)
