"""Finding the agent among the processes in a pane's foreground."""

import os
import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from watcher.agents.profile import Profile
from watcher.agents.records.reader import AgentProcess
from watcher.agents.screen.patterns import found
from watcher.panes.kernel import Kernel, ProcessDetails, ProcessState

GENERIC = "generic"
SESSION_VARIABLE = "MAM_SESSION_UUID"
PID_VARIABLE = "MAM_AGENT_PID"
"""Children inherit the session UUID, so `run` also says which process it was meant for."""
AGENT_VARIABLE = "MAM_AGENT"

_MAX_MEMBERS = 64
_SHELLS = {"sh", "bash", "zsh", "fish", "dash", "ksh", "tcsh", "csh", "ash", "nu", "xonsh", "elvish", "pwsh"}
_REMOTES = {"ssh", "autossh", "mosh", "mosh-client", "et", "docker", "podman", "nerdctl", "kubectl", "lxc", "incus"}
_INTERPRETER = re.compile(r"(?:node|nodejs|bun|deno|ruby|perl|(?:ba|da|z)?sh|[Pp]ython[\d.]*)")


class Agent(Struct, frozen=True):
    profile: Profile
    process: AgentProcess
    launch_uuid: str | None
    provisional: bool = False
    """Taken for the agent only because `run` started it. It may be a wrapper whose agent has yet to appear."""


class NoAgent(Struct, frozen=True):
    program: str
    is_shell: bool = False
    is_remote: bool = False


def program_paths(details: ProcessDetails) -> list[str]:
    """Where a program's name may stand: argv[0], the executable, or what an interpreter was told to run."""
    paths = [details.argv[0].removeprefix("-")] if details.argv else []
    if paths and _INTERPRETER.fullmatch(os.path.basename(paths[0])) and not {"-c", "-e"} & set(details.argv[1:3]):
        paths += [word for word in details.argv[1:] if not word.startswith("-")][:1]
    return [*paths, details.executable]


def matching_profile(profiles: Mapping[str, Profile], paths: list[str]) -> Profile | None:
    names = {os.path.basename(path) for path in paths}
    by_name = (profile for profile in profiles.values() if names.intersection(profile.process.programs))
    by_path = (p for p in profiles.values() if any(part in path for part in p.process.paths for path in paths))
    return next(by_name, None) or next(by_path, None)


def discover(
    kernel: Kernel, profiles: Mapping[str, Profile], pids: list[int], title: str, family: Callable[[], list[int]]
) -> Agent | NoAgent:
    """The outermost match wins, so that every caller, early or late, names the same process."""
    members = _outermost_first(kernel, pids)
    launched = next((m for m in members if m[1].environ.get(PID_VARIABLE) == str(m[0].id.pid)), None)
    launch_uuid = launched[1].environ.get(SESSION_VARIABLE) if launched else None

    def agent(member: tuple[ProcessState, ProcessDetails], profile: Profile, provisional: bool = False) -> Agent:
        state, details = member
        cwd, started_at = kernel.cwd(state.id.pid) or "", kernel.started_at(state.id)
        process = AgentProcess(state.id, details.argv, details.environ, cwd, started_at, family)
        return Agent(profile, process, launch_uuid, provisional)

    if launched and (_is_prompting_shell(launched[1]) or _remote_program(launched[1])):
        launched = None
    named = profiles.get(launched[1].environ.get(AGENT_VARIABLE, "")) if launched else None
    generic = profiles[GENERIC]
    # A generic agent may itself run ssh or another agent, and is no less the pane's agent for it.
    if launched and (named is generic or (named is None and found(generic.process.title, title))):
        return agent(launched, generic)
    for member in members:
        if program := _remote_program(member[1]):
            return NoAgent(program, is_remote=True)
        if profile := matching_profile(profiles, program_paths(member[1])):
            return agent(member, named or profile)
    if launched:
        return agent(launched, named or generic, provisional=True)
    if not members:
        return NoAgent("nothing yet", is_shell=not any(map(kernel.state, pids)))
    return NoAgent(os.path.basename(program_paths(members[-1][1])[0]), is_shell=_is_prompting_shell(members[-1][1]))


def _outermost_first(kernel: Kernel, pids: list[int]) -> list[tuple[ProcessState, ProcessDetails]]:
    states = {pid: state for pid in pids if (state := kernel.state(pid))}

    def depth(state: ProcessState) -> int:
        levels = 0
        while state.parent in states and levels < _MAX_MEMBERS:
            state, levels = states[state.parent], levels + 1
        return levels

    ordered = sorted(states.values(), key=lambda state: (depth(state), state.id.pid))[:_MAX_MEMBERS]
    # In the middle of an `exec` a process has its new executable, but no arguments or environment yet.
    return [(state, details) for state in ordered if (details := kernel.details(state.id.pid)) and details.argv]


def _remote_program(details: ProcessDetails) -> str | None:
    return next((name for path in program_paths(details) if (name := os.path.basename(path)) in _REMOTES), None)


def _is_prompting_shell(details: ProcessDetails) -> bool:
    """A shell with no script, which would run whatever is pasted."""
    if not details.argv or os.path.basename(details.argv[0]).removeprefix("-") not in _SHELLS:
        return False
    words = details.argv[1:]
    valued = ("--rcfile", "--init-file", "-o", "-O")
    return all(word.startswith("-") or before in valued for before, word in zip(("", *words), words, strict=False))
