"""The stable codes: why a condition passes or holds, and why a person is needed."""

from typing import TYPE_CHECKING, Literal

Unseen = Literal["unreachable", "not_in_foreground", "process_unreadable"]
"""Why the bound agent cannot be observed."""
AttributionHold = Literal[
    Unseen,
    "agent_exited",
    "agent_replaced",
    "shell_replaced",
    "server_replaced",
    "session_changed",
    "session_unreadable",
    "session_pending",
    "no_session",
    "other_job",
    "other_attempt",
]
AnchorHold = Literal["no_anchor", "no_anchor_after_ack"]
SealHold = Literal[
    "report_absent",
    "report_tmp",
    "report_empty",
    "report_unreadable",
    "no_manifest",
    "manifest_invalid",
    "manifest_other_attempt",
    "manifest_other_report",
    "hash_mismatch",
    "seal_voided",
]
SpoolHold = Literal["spool_behind", "spool_overflow", "spool_unreadable"]
TurnHold = Literal["turn_error", "turn_usage_limit", "turn_interrupted", "turn_denied"]
IdleHold = Literal[
    TurnHold,
    "working",
    "blocked",
    "exited",
    "state_unknown",
    "compacting",
    "background_shell",
    "background_subagent",
    "wakeup_pending",
    "idle_too_short",
]
COMES_BACK: tuple[IdleHold, ...] = ("background_subagent", "wakeup_pending")
"""The agent looks idle, but will go on by itself."""
BlockerHold = Literal["dialog_open", "blocker_unresolved"]
CheckHold = Literal[
    "no_evidence",
    "check_waiting",
    "check_running",
    "check_failed",
    "tree_changing",
    "tree_unreadable",
    "git_unfinished",
]
Hold = Literal[
    AttributionHold,
    AnchorHold,
    SealHold,
    SpoolHold,
    "report_settling",
    IdleHold,
    BlockerHold,
    CheckHold,
    "no_watcher",
    "internal_error",
]
Pass = Literal["attributed", "anchored", "finalized", "idle", "clear", "none_required", "verified"]
KnownCause = Literal[
    "blocked",
    "awaits_accept",
    "idle_but_held",
    "agent_exited",
    "attribution_broken",
    "unconfirmed_dispatch",
    "unconfirmed_stop",
    "cannot_commit",
    "long_unknown",
    "mends_spent",
    "tests_changed",
    "cannot_check",
    "nudge_undelivered",
    "pane_in_use",
    "long_limit",
    "cannot_start",
    "cannot_land",
    "tree_soiled",
]
ListedCause = Literal["task_failed", "job_error", "queue_paused"]
"""Only in the list of what needs a person. No job has one."""

# Our own code is held to the lists. A stored line is not: it must open even if another release wrote its code.
if TYPE_CHECKING:
    Reason = Hold | Pass
    Cause = KnownCause | ListedCause
else:
    Reason = Cause = str
