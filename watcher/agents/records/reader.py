"""What a reader of an agent's own records is given, and what it returns."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct, field

from policy.panes.identity import Handover, ProcessId, Session
from policy.panes.observations import AgentEvent, Background, TurnFailure
from watcher.agents.records.jsonlines import Stamp
from watcher.panes.kernel import Kernel, SystemKernel

NONCE = re.compile(r"\bpw-[0-9a-f]{12}\b")
LAST_WORDS_CHARS = 4000
WORK_NAME_CHARS = 120
_CLOCK_SLACK_SECONDS = 1.0


class AgentProcess(Struct, frozen=True):
    """The outermost process of an agent in a pane's foreground."""

    id: ProcessId
    argv: tuple[str, ...]
    environ: Mapping[str, str]
    """The agent's own, so its HOME and config folders, not ours."""
    cwd: str
    started_at: float
    family: Callable[[], list[int]]
    """The pids in its process group now, itself included. Costs a scan, so call it rarely."""
    kernel: Kernel = field(default_factory=SystemKernel)
    launch_uuid: str | None = None
    """The id that `panewatch run` offered it for its first session."""

    @property
    def home(self) -> str:
        return self.environ.get("HOME") or str(Path.home())

    @property
    def writes_since(self) -> float:
        """Nothing older is this process's. Its start and a file's time are read from coarse clocks."""
        return self.started_at - _CLOCK_SLACK_SECONDS


class ReaderInput(Struct, frozen=True):
    title: str
    nonce: str | None = None
    """Of the active job on this pane, for agents whose session can be found only by a prompt's text."""
    screen_rule: str | None = None
    """The id of the rule that the screen matches now."""


class RecordState(Struct, frozen=True):
    session: Session | None = None
    """None when the agent has no session id of its own, so that the launch UUID stands in."""
    handover: Handover | None = None
    status: Literal["idle", "working", "blocked"] | None = None
    """What the agent says of itself now, or None. A turn that is over is `idle` even with background work alive."""
    background: tuple[Background, ...] | None = None
    """None when the records cannot tell, so that the screen decides."""
    history: tuple[AgentEvent, ...] | None = None
    """This session's main thread, oldest first. Empty before the first prompt; None if there is no such record."""
    unfinished: TurnFailure | None = None
    """The record shows a turn with no end. If the pane is idle all the same, this is how that turn ended."""
    failure: AgentEvent | None = None
    """The API's error with which that open turn stands, for an agent that does not record giving up."""
    resets_at: float | None = None
    """The agent waits out a usage limit, and will go on by itself at this wall time."""
    last_prompt: str | None = None
    """The text of the latest `prompt` in `history`, as the model got it."""
    last_words: str | None = None
    """The end of the agent's last message in the latest turn, at most LAST_WORDS_CHARS of it."""
    dialog_mark: str | None = None
    """Constant while one dialog is open, and different for the next."""
    mark_is_shared: bool = False
    """The mark names a reply of the model's, which can raise several dialogs in turn."""
    asks_nothing: bool = False
    """The agent says that it has put no question, so a menu on screen is one that the user opened."""
    redrawing: bool = False
    """A dialog may just have been answered, so a menu on screen may be its half-erased remains."""
    compacting: bool = False
    shared_daemon: bool = False
    """The turn runs in a process that outlives this pane."""
    submit_keys: tuple[str, ...] | None = None
    """What sends a prompt, if the user has given Enter another meaning. Empty when no key that we can press does."""
    status_file: str | None = None
    """A file that changes whenever `status` does. Watching it wakes the watcher early."""
    working_stamp: Stamp | None = None
    """While `status_file` has this stamp, the agent works. Set only if the file shows all that the agent asks."""
    record_is_off: bool = False
    """The user has switched off the record of prompts, so a job must be followed by the screen and `status`."""
    cwd: str | None = None
    """Where the session works, if the pane's process only shows it, and so may stand in any folder."""
    session_pid: int | None = None
    """The process that then runs the session."""
    problem: str | None = None
    """Why the records cannot be trusted, such as a changed format. The pane is then never `idle`."""


class Reader(Protocol):
    """Follows one agent process. `read` runs every tick, so with nothing new it should cost a few `stat` calls."""

    def read(self, reader_input: ReaderInput) -> RecordState: ...
