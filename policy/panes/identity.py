"""Who is executing an attempt: the identities bound at dispatch, and how they are compared."""

from typing import Literal

from msgspec import Struct


class ProcessId(Struct, frozen=True):
    """A process for all time: pids are reused, but not with the same start."""

    pid: int
    start: str
    """The kernel's own number. On Linux, `<boot id>:<start ticks>`."""


class Generation(Struct, frozen=True):
    server: ProcessId
    shell: ProcessId
    agent: ProcessId


class Session(Struct, frozen=True):
    """An agent's session id and where it came from. With no id, `reason` says why."""

    id: str | None
    source: Literal["native", "launch", "none"]
    reason: str | None = None
    awaits_prompt: bool = False
    """The agent names its session only once it has a prompt, so the id is bound at the ack."""


class Handover(Struct, frozen=True):
    """The agent itself has carried an earlier session's work into its present one."""

    from_session: str
    how: Literal["background", "plan"]


def replaced_part(bound: Generation, observed: Generation) -> Literal["server", "shell", "agent"] | None:
    """The outermost part of the generation that is no longer the bound one."""
    if observed.server != bound.server:
        return "server"
    if observed.shell != bound.shell:
        return "shell"
    return "agent" if observed.agent != bound.agent else None


def same_session(bound: Session, observed: Session) -> bool | None:
    """None when either side has no id from the bound source."""
    if bound.id is None or observed.id is None or bound.source != observed.source:
        return None
    return bound.id == observed.id
