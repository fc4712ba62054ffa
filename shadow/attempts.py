"""What the log knows of each attempt, and whether the gate was right about it."""

from typing import Literal

from msgspec import Struct

from policy.jobs.record import ACTIVE, Source, Status
from policy.jobs.verdicts import CONDITION_NAMES, ConditionName
from policy.panes.observations import PaneState
from shadow.lines import Judged, Label, Labelled, Line, Outcome

Key = tuple[str, int]
Hold = tuple[ConditionName, str]
Graded = Literal["agreed", "false_approval", "missed"]
Ungraded = Literal["open", "cut_short", "revised", "no_word"]
"""Without ground truth: still running; the gate's review was never finished; the worker vouched for a later report than
the approved one; or it was ended by the gate, an operator or a deadline, none of which is a witness to the work."""

_ORDINARY_WAITS = {"report_settling", "idle_too_short", "check_waiting", "check_running"}
# A dialog or an exit fails several conditions at once. Only the one that names it is blamed.
_BLAMED: dict[PaneState, tuple[ConditionName, ...]] = {
    "idle": CONDITION_NAMES,
    "blocked": ("no_blocker",),
    "exited": ("attribution",),
    "unknown": ("fresh_idle",),
    "working": (),
}


class Ending(Struct, frozen=True):
    status: Status
    by: Source | None
    report_sha256: str | None = None


class Approval(Struct, frozen=True):
    """An attempt's first: in commit mode there would have been no other."""

    at: float
    sealed_at: float | None
    report_sha256: str | None


class Attempt(Struct, kw_only=True):
    job_id: str
    attempt_id: int
    agent: str
    dispatched_at: float
    judged_at: float = 0.0
    state: PaneState = "unknown"
    approval: Approval | None = None
    revised: bool = False
    """The report changed after the approval."""
    ending: Ending | None = None
    closed: bool = False
    cut_short: bool = False
    label: Label | None = None
    rested: bool = False
    """Seen idle after it had begun to work."""
    resumed: bool = False
    """Seen at work again after that, with the attempt neither approved nor ended."""
    held_by: tuple[Hold, ...] = ()
    last_held_by: tuple[Hold, ...] = ()

    def take(self, line: Judged) -> None:
        files, began = line.evidence.files, line.conditions.get("execution_anchor")
        self.judged_at, self.state = line.at, line.state
        if line.approved and self.approval is None:
            self.approval = Approval(line.at, files.sealed_at, files.sha256)
        self._see_report(files.sha256)
        if line.status not in ACTIVE:
            self.end(Ending(line.status, line.ended_by))
        if isinstance(line, Outcome):
            self.closed, self.cut_short = True, line.cut_short
        if self.rested and line.state in ("working", "blocked") and not (self.approval or self.ending):
            self.resumed = True
        self.last_held_by = _holds(line)
        # Until the prompt has landed, every attempt looks idle and held.
        if began and began.result == "pass":
            self.rested = self.rested or line.state == "idle"
            if self.last_held_by:
                self.held_by = tuple(dict.fromkeys(self.held_by + self.last_held_by))

    def end(self, ending: Ending) -> None:
        """`finalize` ends a job a second time, so the worker's word is never replaced."""
        if self.ending is None or (ending.by == "worker" and self.ending.by != "worker"):
            self.ending = ending
        self._see_report(ending.report_sha256)

    def _see_report(self, sha256: str | None) -> None:
        if self.approval and sha256 not in (None, self.approval.report_sha256):
            self.revised = True

    @property
    def done(self) -> bool | None:
        """The ground truth: the latest label, else the worker's own terminal."""
        if self.label:
            return self.label == "done"
        return self.ending.status == "completed" if self.ending and self.ending.by == "worker" else None

    @property
    def grade(self) -> Graded | Ungraded:
        done = self.done
        if done is None:
            return "no_word" if self.ending or self.closed else "open"
        if self.approval:
            return "false_approval" if not done else "revised" if self.revised and not self.label else "agreed"
        # The worker speaks before its pane is idle, so a hold counts only once the gate has had its time.
        if not self.label and (self.cut_short or not self.closed):
            return "cut_short"
        return "missed" if done else "agreed"


def _holds(line: Judged) -> tuple[Hold, ...]:
    blamed, holds = _BLAMED[line.state], []
    for name, finding in line.conditions.items():
        if finding.result != "pass" and name in blamed and finding.reason not in _ORDINARY_WAITS:
            holds.append((name, finding.reason))
    return tuple(holds)


class AttemptIndex:
    """Folds the log, in memory that grows with attempts and not with lines."""

    def __init__(self) -> None:
        self.attempts: dict[Key, Attempt] = {}
        self._early_labels: dict[Key, Label] = {}

    def take(self, line: Line) -> None:
        key = (line.job_id, line.attempt_id)
        attempt = self.attempts.get(key)
        if isinstance(line, Labelled):
            if attempt:
                attempt.label = line.label
            else:
                self._early_labels[key] = line.label
            return
        if attempt and attempt.dispatched_at != line.evidence.binding.dispatched.wall:
            # Its id was used again after `prune`. The old job keeps its count, under a name that no job can have.
            attempt.job_id += f"@{attempt.dispatched_at:.0f}"
            self.attempts[attempt.job_id, attempt.attempt_id], attempt = attempt, None
        if attempt is None:
            attempt = self.attempts[key] = Attempt(
                job_id=line.job_id,
                attempt_id=line.attempt_id,
                agent=line.agent,
                dispatched_at=line.evidence.binding.dispatched.wall,
                label=self._early_labels.pop(key, None),
            )
        attempt.take(line)
