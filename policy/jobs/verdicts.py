"""What the gate says."""

from typing import Literal, get_args

from msgspec import Struct

from policy.reasons import Reason

ConditionName = Literal[
    "attribution", "execution_anchor", "report_finalized", "fresh_idle", "no_blocker", "side_effects"
]
CONDITION_NAMES: tuple[ConditionName, ...] = get_args(ConditionName)
Result = Literal["pass", "fail", "unknown"]
VerdictName = Literal["candidate_approved", "hold"]


class ConditionResult(Struct, frozen=True):
    result: Result
    reason: Reason
    sentence: str


class Verdict(Struct, frozen=True):
    conditions: dict[ConditionName, ConditionResult]

    @property
    def approved(self) -> bool:
        return len(self.conditions) == len(CONDITION_NAMES) and not self.holds

    @property
    def name(self) -> VerdictName:
        return "candidate_approved" if self.approved else "hold"

    @property
    def holds(self) -> dict[ConditionName, ConditionResult]:
        return {name: finding for name, finding in self.conditions.items() if finding.result != "pass"}

    @property
    def hold_reasons(self) -> set[Reason]:
        return {finding.reason for finding in self.holds.values()}

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return tuple(finding.reason for finding in self.conditions.values())


def passed(reason: Reason, sentence: str) -> ConditionResult:
    return ConditionResult("pass", reason, sentence)


def failed(reason: Reason, sentence: str) -> ConditionResult:
    return ConditionResult("fail", reason, sentence)


def unknown(reason: Reason, sentence: str) -> ConditionResult:
    return ConditionResult("unknown", reason, sentence)
