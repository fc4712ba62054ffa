"""What a job's agent last said. It stands above any advice, since words that we send may answer its question."""

from policy.gate.evidence import in_bound_process
from policy.jobs.record import Job
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.text import strip_escapes
from watcher.turn_text import shortened_words

_SCREEN_ROWS = 6


def last_words(context: Context, job: Job) -> str | None:
    return shortened_words(all_last_words(context, job))


def all_last_words(context: Context, job: Job) -> str | None:
    """None unless it is idle. For an agent that keeps no record, the end of its screen."""
    binding = job.binding
    try:
        view = context.observer(binding.address).look(binding.pane, binding.nonce)
    except Unreachable:
        return None
    if view is None or view.observation.state != "idle" or not in_bound_process(binding, view.observation):
        return None
    if view.observation.history is not None or view.screen is None:
        return view.record_state.last_words if view.record_state else None
    rows = [row.rstrip() for row in strip_escapes(view.screen.text).split("\n") if row.strip()]
    return "\n".join(rows[-_SCREEN_ROWS:])
