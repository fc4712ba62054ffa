"""Finding the agent among the processes in a pane's foreground."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct

from policy.panes.identity import ProcessId
from watcher.agents.catalog import outlines
from watcher.agents.foreground import PID_VARIABLE, Foreground, Member, Noted, foreground
from watcher.agents.profile import Profile
from watcher.agents.records.reader import AgentProcess
from watcher.agents.screen.patterns import found
from watcher.errors import StorageError
from watcher.panes.kernel import Kernel, ProcessDetails, is_alive
from watcher.registry.launches import Launches

GENERIC = "generic"
SESSION_VARIABLE = "MAM_SESSION_UUID"
AGENT_VARIABLE = "MAM_AGENT"

_SHELLS = {"sh", "bash", "zsh", "fish", "dash", "ksh", "tcsh", "csh", "ash", "nu", "xonsh", "elvish", "pwsh"}
_REMOTES = {"ssh", "autossh", "mosh", "mosh-client", "et", "docker", "podman", "nerdctl", "kubectl", "lxc", "incus"}
_INTERPRETER = re.compile(r"(?:node|nodejs|bun|deno|ruby|perl|(?:ba|da|z)?sh|[Pp]ython[\d.]*)")


class Agent(Struct, frozen=True):
    profile: Profile
    process: AgentProcess
    launch_uuid: str | None
    provisional: bool = False
    """Taken for the agent only because `run` started it. It may be a wrapper whose agent has yet to appear."""
    relays: tuple[ProcessId, ...] = ()
    """Programs such as `script`, through which the pane's keys reach it."""
    session_folder: str | None = None
    """Where its session works, if this process only shows that session, and so may stand in any folder."""

    @property
    def first_folder(self) -> str:
        return self.session_folder or self.process.cwd

    def folder(self, kernel: Kernel) -> str | None:
        """Where it works now, since an agent can move to a work tree of its own. None if that cannot be read."""
        return self.session_folder or kernel.cwd(self.process.id.pid)


class NoAgent(Struct, frozen=True):
    program: str
    is_shell: bool = False
    is_remote: bool = False
    is_unreadable: bool = False
    """There may be an agent all the same."""


def note_launch(kernel: Kernel, launches: Launches, pid: int, environment: Mapping[str, str]) -> None:
    """The agent starts even if this fails, since most programs' environment can be read."""
    variables = {name: environment[name] for name in (SESSION_VARIABLE, PID_VARIABLE, AGENT_VARIABLE)}
    with suppress(StorageError, OSError):
        if state := kernel.state(pid):
            launches.add(state.id, variables)
            launches.forget_ended(lambda process: is_alive(kernel, process))


def program_paths(details: ProcessDetails) -> list[str]:
    """Where a program's name may stand: argv[0], the executable, or what an interpreter was told to run."""
    paths = [details.argv[0].removeprefix("-")] if details.argv else []
    if paths and _INTERPRETER.fullmatch(os.path.basename(paths[0])) and not {"-c", "-e"} & set(details.argv[1:3]):
        paths += [word for word in details.argv[1:] if not word.startswith("-")][:1]
    return [*paths, details.executable]


def matching_profile(profiles: Mapping[str, Profile], paths: list[str]) -> Profile | None:
    known, names = outlines(profiles), {os.path.basename(path) for path in paths}
    by_name = (profile for profile in known if names.intersection(profile.process.programs))
    by_path = (p for p in known if any(part in path for part in p.process.paths for path in paths))
    match = next(by_name, None) or next(by_path, None)
    return profiles[match.name] if match else None


def names_agent(profile: Profile, word: str) -> bool:
    return matching_profile({profile.name: profile}, [word]) is not None


def discover(
    kernel: Kernel,
    profiles: Mapping[str, Profile],
    pids: list[int],
    title: str,
    family: Callable[[], list[int]],
    noted: Noted = lambda _: {},
) -> Agent | NoAgent:
    """The outermost match wins, so that every caller, early or late, names the same process."""
    front = foreground(kernel, pids, noted)
    members, launched = front.members, front.launched
    launch_uuid = launched.launch.get(SESSION_VARIABLE) if launched else None

    def agent(member: Member, profile: Profile, provisional: bool = False) -> Agent:
        state, details = member.state, member.details
        cwd, started_at = kernel.cwd(state.id.pid) or "", kernel.started_at(state.id)
        # A wrapper script's hidden environment shows in the program that it starts.
        below = (other.details.environ for other in members[members.index(member) :])
        environ = next(filter(None, below), details.environ)
        own_family = (lambda: kernel.groups().get(state.group, [])) if member.relays else family
        process = AgentProcess(state.id, details.argv, environ, cwd, started_at, own_family, kernel, launch_uuid)
        awaits_environ = not environ and profile.records.reader is not None
        return Agent(profile, process, launch_uuid, provisional or awaits_environ, member.relays)

    if launched and (_is_prompting_shell(launched.details) or _remote_program(launched.details)):
        launched = None
    named = profiles.get(launched.launch.get(AGENT_VARIABLE, "")) if launched else None
    generic = profiles[GENERIC]
    # A generic agent may itself run ssh or another agent, and is no less the pane's agent for it.
    if launched and (named is generic or (named is None and found(generic.process.title, title))):
        return agent(launched, generic)
    for member in members:
        if program := _remote_program(member.details):
            return NoAgent(program, is_remote=True)
        if profile := matching_profile(profiles, program_paths(member.details)):
            return agent(member, named or profile)
    if launched:
        return agent(launched, named or generic, provisional=True)
    return _no_agent(front, claims_state=bool(found(generic.process.title, title)))


def _no_agent(front: Foreground, claims_state: bool) -> NoAgent:
    if front.refused:
        return NoAgent("a program of another user", is_unreadable=True)
    if not front.members:
        return NoAgent("nothing yet", is_shell=front.is_empty)
    details = front.members[-1].details
    is_shell = _is_prompting_shell(details)
    hidden = claims_state and not is_shell and not front.members[0].details.environ
    return NoAgent(os.path.basename(program_paths(details)[0]), is_shell=is_shell, is_unreadable=hidden)


def _remote_program(details: ProcessDetails) -> str | None:
    return next((name for path in program_paths(details) if (name := os.path.basename(path)) in _REMOTES), None)


def _is_prompting_shell(details: ProcessDetails) -> bool:
    """A shell with no script, which would run whatever is pasted."""
    if not details.argv or os.path.basename(details.argv[0]).removeprefix("-") not in _SHELLS:
        return False
    words = details.argv[1:]
    valued = ("--rcfile", "--init-file", "-o", "-O")
    return all(word.startswith("-") or before in valued for before, word in zip(("", *words), words, strict=False))
