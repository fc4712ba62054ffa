"""The processes that get a pane's keys, also behind `script`, and which of them `run` started."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from policy.panes.identity import ProcessId
from watcher.panes.kernel import Kernel, ProcessDetails, ProcessState

PID_VARIABLE = "MAM_AGENT_PID"
"""Children inherit the session UUID, so `run` also says which process it was meant for."""
_MAX_MEMBERS = 64
_MAX_RELAYS = 4
_RELAYS = {"script"}
"""They give their child a terminal of its own, and pass on every byte unchanged."""

Noted = Callable[[ProcessId], Mapping[str, str]]
"""The variables that `run` gave a process, for when its environment is hidden."""


class Member(Struct, frozen=True):
    state: ProcessState
    details: ProcessDetails
    launch: Mapping[str, str]
    """The variables of `run`. Empty unless that started this very process."""
    relays: tuple[ProcessId, ...]


class Foreground(Struct, frozen=True):
    members: list[Member]
    """Outermost first."""
    refused: bool
    """There are others, which cannot be read."""
    is_empty: bool

    @property
    def launched(self) -> Member | None:
        return next((member for member in self.members if member.launch and not _is_relay(member)), None)


def foreground(kernel: Kernel, pids: list[int], noted: Noted, relays: tuple[ProcessId, ...] = ()) -> Foreground:
    """`pids` is a terminal's foreground group."""
    states, refused = {}, False
    for pid in pids:
        try:
            if state := kernel.state(pid):
                states[pid] = state
        except PermissionError:
            refused = True
    members = []
    for state in _outermost_first(states):
        # In the middle of an `exec` a process has its new executable, but no arguments or environment yet.
        if (details := kernel.details(state.id.pid)) and details.argv:
            variables = details.environ or noted(state.id)
            launch = variables if variables.get(PID_VARIABLE) == str(state.id.pid) else {}
            members.append(Member(state, details, launch, relays))
    relay = next(filter(_is_relay, members), None) if len(relays) < _MAX_RELAYS else None
    inner = _behind(kernel, relay, noted) if relay else None
    if inner:
        return Foreground(members + inner.members, refused or inner.refused, False)
    return Foreground(members, refused, not states)


def _behind(kernel: Kernel, relay: Member, noted: Noted) -> Foreground | None:
    for pid in kernel.children().get(relay.state.id.pid, ()):
        with suppress(PermissionError):
            child = kernel.state(pid)
            if child and child.foreground > 0 and child.foreground != relay.state.foreground:
                pids = kernel.groups().get(child.foreground, [])
                inner = foreground(kernel, pids, noted, (*relay.relays, relay.state.id))
                if inner.launched:
                    return inner
                # `run -- script CMD` means CMD.
                members = [replace(m, launch=relay.launch) if m.state.id == child.id else m for m in inner.members]
                return replace(inner, members=members)
    return None


def _is_relay(member: Member) -> bool:
    """By its executable, since a user's own shell script may well be called `script`."""
    return os.path.basename(member.details.executable) in _RELAYS


def _outermost_first(states: Mapping[int, ProcessState]) -> list[ProcessState]:
    def depth(state: ProcessState) -> int:
        levels = 0
        while state.parent in states and levels < _MAX_MEMBERS:
            state, levels = states[state.parent], levels + 1
        return levels

    return sorted(states.values(), key=lambda state: (depth(state), state.id.pid))[:_MAX_MEMBERS]
