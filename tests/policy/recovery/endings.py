"""A job whose agent has ended its turn, and the remedy for it."""

from msgspec.structs import replace

from policy.gate import conditions, evidence, watch_state
from policy.jobs.record import AgentCapabilities
from policy.jobs.reports import ReportFiles
from policy.panes.observations import AgentEvent, Background
from policy.recovery import remedies
from tests.support.values import BINDING, IDLE, RUNNING, START, TIMING

JOB = replace(RUNNING, max_nudges=2, binding=replace(BINDING, capabilities=AgentCapabilities(records_prompts=True)))
OURS, SHELL = AgentEvent("prompt", 1001, (BINDING.nonce,)), (Background("shell", "npm run dev"),)
UNSEALED = ReportFiles()
T0 = START.after(10)


def ended(how="finished", *before, **more):
    ending = AgentEvent(how, T0.wall, passing=more.get("passing", False), resets_at=more.get("resets_at"))
    return replace(IDLE, history=(OURS, *before, ending), setback=None if how == "finished" else how, **more)


def remedy(observation, seconds, job=JOB, files=UNSEALED, checks=()):
    """After the agent has been so for this long."""
    seen, now = None, T0
    for step in (0, 1, 2, 3):
        seen = watch_state.advance(seen, job, observation, files, now := T0.after(step * min(seconds, 3) / 3))
    now = T0.after(seconds)
    found = evidence.gather(job, observation, files, replace(seen, last=now, checks=checks), TIMING, now)
    return remedies.choose_remedy(job, observation, found, conditions.judge(found))
