"""The answer to "may I trust the gate yet?"."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil
from typing import get_args

from msgspec import Struct
from msgspec.structs import asdict

from policy.jobs.verdicts import ConditionName
from shadow.attempts import Attempt, Ungraded
from shadow.confidence import clean_trials_needed, upper_bound

TOLERATED_RATE = 0.05


class Tally(Struct, frozen=True, kw_only=True):
    """`attempts` is the sum of `agreed`, `false_approvals`, `missed` and `no_ground_truth`."""

    attempts: int
    approved: int
    agreed: int
    false_approvals: int
    missed: int
    no_ground_truth: int
    checked_approvals: int
    """Approvals with ground truth: the sample behind the bound."""
    false_approval_upper_bound: float


class Held(Struct, frozen=True):
    condition: ConditionName
    attempts: int
    reasons: dict[str, int]


class Spread(Struct, frozen=True):
    median_seconds: float
    p95_seconds: float


class IdleRule(Struct, frozen=True):
    """Of the attempts that "idle means done" would have completed, those for which the log can tell."""

    attempts: int
    wrong: int


class Recommendation(Struct, frozen=True):
    commit: bool
    sentence: str


class Stats(Tally, frozen=True, kw_only=True):
    agents: dict[str, Tally]
    no_ground_truth_because: dict[str, int]
    false_approval_attempts: list[str]
    """As `job_id/attempt_id`, newest first."""
    held_by: list[Held]
    seal_to_approval: Spread | None
    dispatch_to_approval: Spread | None
    idle_means_done: IdleRule
    recommendation: Recommendation
    damaged_lines: int
    seen_idle: int = 0
    """All the attempts that "idle means done" would have completed. With no ground truth, only its mistakes show."""


def summarise(attempts: Sequence[Attempt], damaged_lines: int = 0) -> Stats:
    by_agent = defaultdict(list)
    for attempt in attempts:
        by_agent[attempt.agent].append(attempt)
    total, agents = _tally(attempts), {agent: _tally(by_agent[agent]) for agent in sorted(by_agent)}
    grades = Counter[str](attempt.grade for attempt in attempts)
    approvals = [(attempt.approval, attempt.dispatched_at) for attempt in attempts if attempt.approval]
    return Stats(
        **asdict(total),
        agents=agents,
        no_ground_truth_because={why: grades[why] for why in get_args(Ungraded)},
        false_approval_attempts=[f"{a.job_id}/{a.attempt_id}" for a in attempts[::-1] if a.grade == "false_approval"],
        held_by=_held_by(attempts),
        seal_to_approval=_spread([first.at - first.sealed_at for first, _ in approvals if first.sealed_at]),
        dispatch_to_approval=_spread([first.at - dispatched_at for first, dispatched_at in approvals]),
        idle_means_done=_idle_rule(attempts),
        seen_idle=len(_seen_idle(attempts)),
        recommendation=_recommend(total, agents, sum(attempt.grade == "revised" for attempt in attempts)),
        damaged_lines=damaged_lines,
    )


def _tally(attempts: Sequence[Attempt]) -> Tally:
    grades = Counter(attempt.grade for attempt in attempts)
    approvals = Counter(attempt.grade for attempt in attempts if attempt.approval)
    checked = approvals["agreed"] + approvals["false_approval"]
    return Tally(
        attempts=len(attempts),
        approved=approvals.total(),
        agreed=grades["agreed"],
        false_approvals=grades["false_approval"],
        missed=grades["missed"],
        no_ground_truth=sum(grades[why] for why in get_args(Ungraded)),
        checked_approvals=checked,
        false_approval_upper_bound=upper_bound(grades["false_approval"], checked),
    )


def _held_by(attempts: Sequence[Attempt]) -> list[Held]:
    counts, reasons = Counter[ConditionName](), defaultdict[ConditionName, Counter[str]](Counter)
    for attempt in attempts:
        holds = dict.fromkeys((*attempt.held_by, *attempt.last_held_by))
        counts.update(list(dict.fromkeys(condition for condition, _ in holds)))
        for condition, reason in holds:
            reasons[condition][reason] += 1
    return [Held(condition, count, dict(reasons[condition].most_common())) for condition, count in counts.most_common()]


def _spread(seconds: list[float]) -> Spread | None:
    ordered = sorted(seconds)
    return Spread(*(round(ordered[ceil(share * len(ordered)) - 1], 3) for share in (0.5, 0.95))) if ordered else None


def _seen_idle(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.rested or attempt.state == "idle"]


def _idle_rule(attempts: Sequence[Attempt]) -> IdleRule:
    fired = _seen_idle(attempts)
    wrong = [attempt.resumed or not attempt.done for attempt in fired if attempt.resumed or attempt.done is not None]
    return IdleRule(len(wrong), sum(wrong))


def percent(rate: float) -> str:
    """Rounded up, as befits an upper bound."""
    return f"{ceil(round(rate * 1000, 6)) / 10:g}%"


def _recommend(total: Tally, agents: dict[str, Tally], revised: int) -> Recommendation:
    checked, needed = total.checked_approvals, clean_trials_needed(TOLERATED_RATE)
    bound = f"at most {percent(total.false_approval_upper_bound)} of approvals are false, with 95% confidence"
    if total.false_approvals:
        found = f"{total.false_approvals} of {checked} checked approvals proved false, so {bound}"
        return Recommendation(False, f"Do not use --commit yet: {found}. Find the cause first.")
    if checked < needed:
        found = f"0 of {checked} checked approvals proved false, so {bound}" if checked else "no approval is checked"
        more = f"{needed - checked} more with no false one would bring the bound under {percent(TOLERATED_RATE)}"
        return Recommendation(False, f"Do not use --commit yet: {found}. {more}.")
    if revised:
        found = f"{revised} reports changed after their approval, and --commit would have taken the earlier text"
        return Recommendation(False, f"Do not use --commit yet: {found}. Label them first.")
    thin = [
        f"{agent} ({tally.checked_approvals})" for agent, tally in agents.items() if tally.checked_approvals < needed
    ]
    caution = f" Too few to say the same of each agent alone: {', '.join(thin)}." if thin else ""
    return Recommendation(
        True, f"--commit is reasonable: 0 of {checked} checked approvals proved false, so {bound}.{caution}"
    )
