"""What one look at a pane shows, once the screen and the agent's own record are fused."""

from itertools import zip_longest
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from policy.panes.identity import Generation, Handover, Session

PaneState = Literal["idle", "working", "blocked", "exited", "unknown"]
TurnFailure = Literal["error", "usage_limit", "interrupted", "denied"]
SETBACKS: tuple[TurnFailure, ...] = get_args(TurnFailure)
ErrorCause = Literal["billing", "sign_in", "context_full"]
"""Errors of the API that only a person can get past."""
DialogKind = Literal["permission", "question", "plan", "trust", "picker", "unknown"]
"""`picker` is a menu that the user opened; `unknown` is a menu that no rule names."""
APPROVABLE: tuple[DialogKind, ...] = ("permission", "plan")
"""The kinds that take `approve`. The others take only `answer`."""


class Dialog(Struct, frozen=True):
    id: str
    """Names one occurrence of this dialog in one process generation."""
    kind: DialogKind
    text: str
    options: tuple[str, ...]
    mark: str | None = None
    """What the agent's own record calls the pending request."""
    repeat: int = 0
    """How many identical dialogs came and went before this one."""
    mark_is_shared: bool = False
    """The next dialog may have the same mark."""
    cut: bool = False
    """`text` may be only a part of what is asked, and the rest cannot be had."""
    descriptions: tuple[str, ...] = ()
    """One for each of `options`, or none if no option has any."""
    text_option: str | None = None
    """The one of `options` that takes the user's own words."""
    keyless: tuple[str, ...] = ()
    """Those of `options` that no known key chooses."""

    @property
    def described_options(self) -> list[tuple[str, str]]:
        return list(zip_longest(self.options, self.descriptions, fillvalue=""))

    @property
    def asks(self) -> bool:
        """The agent wants an answer. A menu that the user opened is their own business."""
        return self.kind != "picker"

    @property
    def may_be_half_drawn(self) -> bool:
        """No rule, option or record of the agent's shows it to be more than a screen caught while it is repainted."""
        return self.kind == "unknown" and not self.options and (self.mark is None or self.mark_is_shared)


class AgentEvent(Struct, frozen=True, omit_defaults=True):
    """One entry of the agent's own record of its session."""

    kind: Literal["prompt", "output", "finished", "allowed"] | TurnFailure
    """`prompt` is a person's or ours, never one that the agent made for itself. `allowed` and `denied` are a
    person's decision on a dialog; answering a question is `allowed`. `finished` is a turn's normal end."""
    at: float
    """Wall time, as the agent recorded it."""
    nonces: tuple[str, ...] = ()
    """For a prompt, the dispatch nonces in its text."""
    asked_at: float | None = None
    """For a decision known only from a tool call's outcome, when that call began. It answers no earlier dialog."""
    passing: bool = False
    """For an `error`: the API's trouble passes by itself (5xx, overload, a lost stream, a 429 that is no quota)."""
    resets_at: float | None = None
    """For a `usage_limit`: when it lifts, in wall time."""
    cause: ErrorCause | None = None
    """For an `error`, where it is known."""

    @property
    def ends_turn(self) -> bool:
        return self.kind == "finished" or self.kind in SETBACKS


class Background(Struct, frozen=True, omit_defaults=True):
    """Work that outlives the turn that started it."""

    kind: Literal["shell", "subagent", "wakeup"]
    """A `wakeup` is a turn that the agent has scheduled for itself."""
    name: str
    started_at: float | None = None
    """Wall time. Work with no known start is taken to be the current attempt's."""
    due_at: float | None = None
    """When a `wakeup` comes, if that is known."""
    repeats: bool = False
    """That `wakeup` comes again and again until it is cancelled."""


class Observation(Struct, frozen=True, omit_defaults=True):
    state: PaneState
    reason: str
    """The rule that gave this state, or why none could: `no_rule`, `unreachable`, `pane_gone` and the like."""
    generation: Generation | None = None
    session: Session | None = None
    background: tuple[Background, ...] = ()
    dialog: Dialog | None = None
    setback: TurnFailure | None = None
    """How the latest turn ended, when it ended badly."""
    compacting: bool = False
    history: tuple[AgentEvent, ...] | None = None
    """Oldest first. None when the agent keeps no record, or it cannot be read."""
    detail: str | None = None
    """A few words for a person on an `unknown` or `exited` state, or on a wait for a usage limit."""
    handover: Handover | None = None
    passing: bool = False
    """That setback is an API error that passes by itself. Any other `error` needs a person."""
    resets_at: float | None = None
    """When a usage limit lifts: that setback's, or one that a `working` agent is waiting out by itself."""
    cwd: str | None = None
    """The folder of an agent that has taken the bound one's place."""
    error_cause: ErrorCause | None = None
    """Of that setback, where it is known."""

    @property
    def is_busy(self) -> bool:
        return self.state in ("working", "blocked")

    @property
    def last_event(self) -> AgentEvent | None:
        return self.history[-1] if self.history else None

    @property
    def question(self) -> Dialog | None:
        """The open dialog, unless it is a menu that the user opened."""
        return self.dialog if self.dialog and self.dialog.asks else None

    def shows_the_same_as(self, other: "Observation") -> bool:
        """Two readers of one long record may have started at different turns, so only the latest is compared."""
        return self._from_last_prompt() == other._from_last_prompt()

    def _from_last_prompt(self) -> "Observation":
        history = self.history or ()
        start = max((index for index, entry in enumerate(history) if entry.kind == "prompt"), default=0)
        began = history[start].at if history else 0
        background = tuple(work for work in self.background if work.kind != "wakeup" or (work.started_at or 0) >= began)
        return replace(self, history=self.history and history[start:], background=background)
