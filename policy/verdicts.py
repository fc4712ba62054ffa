"""What the gate says."""

from typing import Literal, get_args

from msgspec import Struct

ConditionName = Literal[
    "attribution", "execution_anchor", "report_finalized", "fresh_idle", "no_blocker", "side_effects"
]
CONDITION_NAMES: tuple[ConditionName, ...] = get_args(ConditionName)
Result = Literal["pass", "fail", "unknown"]
VerdictName = Literal["candidate_approved", "hold"]


class Finding(Struct, frozen=True):
    result: Result
    reason: str
    """A stable code."""
    sentence: str


class Verdict(Struct, frozen=True):
    conditions: dict[ConditionName, Finding]

    @property
    def approved(self) -> bool:
        return len(self.conditions) == len(CONDITION_NAMES) and not self.holds

    @property
    def name(self) -> VerdictName:
        return "candidate_approved" if self.approved else "hold"

    @property
    def holds(self) -> dict[ConditionName, Finding]:
        return {name: finding for name, finding in self.conditions.items() if finding.result != "pass"}

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(finding.reason for finding in self.conditions.values())


def passed(reason: str, sentence: str) -> Finding:
    return Finding("pass", reason, sentence)


def failed(reason: str, sentence: str) -> Finding:
    return Finding("fail", reason, sentence)


def unknown(reason: str, sentence: str) -> Finding:
    return Finding("unknown", reason, sentence)
