"""An agent has scheduled another turn for itself. Is it left to wait, or has it left something running?"""

from policy.gate.evidence import Evidence, own_background
from policy.jobs import reports
from policy.panes.observations import Background

MAX_WAIT_SECONDS = 24 * 3600.0


def awaited(evidence: Evidence) -> Background | None:
    """One that repeats has no end to wait for, so it counts only until the agent says that it is done."""
    files, void, now = evidence.files, evidence.facts.void, evidence.now
    unsealed = reports.why_not_sealed(files, evidence.job_id, evidence.attempt_id) or (void and void.seal == files.seal)
    return next(
        (
            work
            for work in own_background(evidence.binding, evidence.observation, now)
            if work.kind == "wakeup"
            and (unsealed or not (work.repeats or evidence.allow_background))
            and max(work.due_at or 0, now.wall) - (work.started_at or now.wall) <= MAX_WAIT_SECONDS
        ),
        None,
    )


def sentence(wakeup: Background, now_wall: float) -> str:
    minutes = round((wakeup.due_at - now_wall) / 60) if wakeup.due_at else 0
    return f"The agent has set {wakeup.name}, and goes on by itself{f' in about {minutes} min' * (minutes > 0)}."
