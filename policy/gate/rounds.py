"""When a job's checks run, which results stand, and what the gate is told of them.

Checks run as a *round*: one after another, on one state of the work tree. The gate needs one whole round of passes, on
the present seal and within the agent's present rest. Every later look at the tree is a round too, which runs nothing
while the results stand. So there is one way to confirm a pass before completing, to notice an edit, and to poll.
"""

from msgspec.structs import replace

from policy.gate.evidence import Evidence
from policy.gate.per_test import MAX_FAILURES_SHOWN
from policy.gate.watch_state import UNREADABLE, CheckStatus, WatchState
from policy.instants import Instant
from policy.jobs.check_records import CheckHistory, CheckResult, Repeat, Round
from policy.jobs.record import Job
from policy.jobs.reports import ReportFiles
from policy.jobs.verdicts import Verdict
from policy.reasons import Reason
from policy.requirements import OF_THE_TREE, POLLED, kind_of, to_verify
from policy.wording import counted

FIRST_POLL_SECONDS = 1.0
MAX_POLL_SECONDS = 60.0
MAX_VOIDS = 3
TREELESS_PASS_SECONDS = 60.0
"""With no git tree to tell by, a pass is good for completing a job only this long."""
RELOOK_SECONDS = 2.0
_RELOOK_SHARE = 0.02
"""Of the time. On a big repository, looking for edits slows down to this."""
_BESIDE_THE_QUIET_WINDOW: set[Reason] = {"report_settling"}


def has_rounds(job: Job) -> bool:
    """Even `report` alone has them in a git work tree, to find what is half done there."""
    return is_tied_to_tree(job) or (bool(job.require) and job.proof.start is not None)


def is_tied_to_tree(job: Job) -> bool:
    """A task's job is so even with nothing to check, since its `--then` may run only on the tree that was verified."""
    return bool(to_verify(job.require)) or (job.task_id is not None and job.proof.start is not None)


def may_run(verdict: Verdict) -> bool:
    """The report is sealed and the agent at rest. When that ends, so does the round."""
    holds = {finding.reason for name, finding in verdict.holds.items() if name != "side_effects"}
    return holds <= _BESIDE_THE_QUIET_WINDOW and "no_evidence" not in verdict.reasons


def idle_since_of(watch_state: WatchState) -> Instant | None:
    idle = watch_state.idle
    return max(idle.since, watch_state.report_since, key=lambda since: since.awake) if idle else None


def current(history: CheckHistory, seal: str | None, idle_since: Instant | None) -> Round | None:
    last = history.round
    return last if last and (last.seal, last.idle_since) == (seal, idle_since) else None


def failures(history: CheckHistory) -> list[CheckResult]:
    """Of the latest round."""
    reached = history.round.reached if history.round else ()
    return [result for require in reached if (result := history.result(require)) and not result.passed]


def is_polling(history: CheckHistory) -> bool:
    failed = failures(history)
    return bool(failed) and all(kind_of(result.require) in POLLED for result in failed)


def stands(require: str, history: CheckHistory, this: Round, repeat: Repeat, now: Instant) -> bool:
    """The requirement's latest result is as good as a new one, for `this` round."""
    result, kind = history.result(require), kind_of(require)
    if result is None or repeat == "all" or kind in OF_THE_TREE:
        return False
    if (result.seal, result.tree) != (this.seal, this.tree):
        return False
    if kind in POLLED:
        return repeat == "stale" and _last_round_covers(require, history, this, now)
    if this.tree is not None or not result.passed:
        return True
    # With no tree to tell by, the edit that mends another check could break this one unseen.
    return _last_round_covers(require, history, this, now) and not failures(history)


def _last_round_covers(require: str, history: CheckHistory, this: Round, now: Instant) -> bool:
    """It got that far, in the same rest and on the same tree. With no tree to tell by, it ended a moment ago."""
    last = current(history, this.seal, this.idle_since)
    if last is None or last.ended is None or last.tree != this.tree or require not in last.reached:
        return False
    return this.tree is not None or _is_recent(last, now)


def _is_recent(last: Round, now: Instant) -> bool:
    return last.ended is not None and now.since(last.ended) <= TREELESS_PASS_SECONDS


def with_history(result: CheckResult, earlier: CheckResult | None) -> CheckResult:
    """Carries the counts of failures over. Reading the same tree again is no new failure."""
    same_tree = earlier is not None and earlier.tree == result.tree
    repeated = same_tree and earlier is not None and not earlier.passed and kind_of(result.require) in OF_THE_TREE
    new = not result.passed and not repeated
    return replace(
        result,
        failures=(earlier.failures if earlier else 0) + new,
        failures_on_tree=(earlier.failures_on_tree if earlier and same_tree else 0) + new,
    )


def with_round(history: CheckHistory, this: Round) -> CheckHistory:
    """A new seal starts the counts of void rounds and of polls afresh."""
    same_seal = history.round is not None and history.round.seal == this.seal
    return replace(history, round=this) if same_seal else CheckHistory(this, history.results, history.artifacts)


def awaiting_turn(history: CheckHistory, seal: str, idle_since: Instant) -> CheckHistory:
    """While a round has found nothing yet."""
    if current(history, seal, idle_since):
        return history
    return with_round(history, Round(seal, idle_since, answers=history.answered))


def ended(history: CheckHistory, this: Round, ran: bool, now: Instant) -> CheckHistory:
    """`history` has the results of `this` round, and still the round before. `ran`: it did more than look."""
    before = with_round(history, this)
    voids = before.voids + 1 if this.changed else 0
    # Whoever asked for a round waits for one that is not void, or for the last of those.
    answers = history.answered if 0 < voids < MAX_VOIDS else this.answers
    # A look that finds everything as it was leaves the record alone, and the passes as old as they are.
    earlier_end = history.round.ended if history.round and not ran else None
    after = replace(before, round=replace(this, answers=answers, ended=earlier_end or now), voids=voids)
    return replace(after, polls=before.polls + (ran and is_polling(after)))


def due(job: Job, evidence: Evidence, looked: Instant | None, look_seconds: float, to_complete: bool) -> Repeat | None:
    """The round to start now, if any, while `may_run`. The last one ended at `looked`, and its look took this long."""
    history, now = job.proof.check_history, evidence.now
    assert evidence.watch_state is not None
    last = current(history, evidence.files.seal, idle_since_of(evidence.watch_state))
    if job.proof.is_asked:
        return job.proof.asked_to_repeat
    if history.voids >= MAX_VOIDS and history.round and history.round.seal == evidence.files.seal:
        return None
    if last is None or last.ended is None or last.changed:
        return "polled"
    if is_polling(history):
        late = job.deadline is not None and now.since(job.deadline) >= 0
        pause = min(FIRST_POLL_SECONDS * 2 ** min(history.polls - 1, 16), MAX_POLL_SECONDS)
        return "polled" if not late and now.since(last.ended) >= pause else None
    if to_complete:
        return "stale"
    relook = looked is None or now.since(looked) >= max(RELOOK_SECONDS, look_seconds / _RELOOK_SHARE)
    return "stale" if relook and (last.tree is not None or last.unreadable_reason or last.unfinished) else None


def needs_confirming(job: Job, now: Instant) -> bool:
    """An approved job may be completed only right after a round has found its passes still true."""
    last = job.proof.check_history.round
    if last and last.unreadable_reason and not to_verify(job.require):
        return False  # no round could confirm it, and the gate has no check to hold it on
    return has_rounds(job) and (last is None or last.tree is not None or not _is_recent(last, now))


def checks(job: Job, files: ReportFiles, watch_state: WatchState) -> tuple[CheckStatus, ...]:
    """What the gate is told."""
    history, required = job.proof.check_history, to_verify(job.require)
    last = history.round
    if last is None or last.seal != files.seal or watch_state.idle is None:
        return ()
    if last.unfinished and last.idle_since == idle_since_of(watch_state):
        return (CheckStatus("git", "unfinished", last.unfinished),)
    if not required:
        return ()
    if history.voids >= MAX_VOIDS:
        return (CheckStatus(required[0], "unsettled", ", ".join(last.changed)),)
    if last.idle_since != idle_since_of(watch_state):
        return ()
    if last.unreadable_reason:
        return (CheckStatus(required[0], UNREADABLE, last.unreadable_reason),)
    if last.ended is None or last.changed:
        waiting = "" if last.running else "It starts when its turn comes and the work tree has been read."
        return tuple(
            CheckStatus(require, "running", waiting) for require in sorted(required, key=lambda r: r != last.running)
        )
    results = [result for require in last.reached if (result := history.result(require))]
    # Found past a failure that was excused for a time. So excusing that one again would not help.
    later = (result for result in history.results if result.require not in last.reached and not result.passed)
    results += [result for result in later if (result.seal, result.tree) == (last.seal, last.tree)]
    return tuple(_check(result, job, files) for result in results)


def _check(result: CheckResult, job: Job, files: ReportFiles) -> CheckStatus:
    if job.proof.excuses(result):
        return CheckStatus(
            result.require, "excused", f"{result.require} failed, and was excused with `accept --without`."
        )
    if not result.passed:
        named = result.failed_tests[:MAX_FAILURES_SHOWN]
        return CheckStatus(result.require, "failed", result.output, result.exit_code, result.log, result.cause, named)
    claims = files.manifest.side_effects if files.manifest else ()
    claimed = {(claim.require, claim.evidence.lower()) for claim in claims if claim.require == result.require}
    remarks = []
    if count := result.failures_on_tree:
        where = "on the same tree" if result.tree else "in this attempt"
        remarks.append(f"{result.require} passed after {counted(count, 'failure')} {where}.")
    if not claimed.isdisjoint(job.proof.at_start):
        remarks.append(f"{result.require} shows only what was already there when the job began.")
    return CheckStatus(result.require, "passed", " ".join(remarks))
