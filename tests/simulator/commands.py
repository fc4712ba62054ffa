"""The operator's requests, through the production operations."""

from tests.simulator.machine import PANE
from watcher.operations.jobs import dispatch as dispatching
from watcher.operations.jobs import endings, followup, records
from watcher.operations.panes import answers

COMMANDS = {}
_WHEN_IDLE_SECONDS = 0.5
_ITERATIONS = 2


def dispatch(world):
    terms = {
        "job_type": "loop",
        "max_iterations": _ITERATIONS,
        "timeout_seconds": world.setup.timeout,
        "require": ("report", "command:test") if world.setup.require else (),
        "when_idle_seconds": _WHEN_IDLE_SECONDS,
    }
    # The truth follows one active job at a time.
    if world.referee.job is None or not world.referee.job.active:
        world.command("dispatch", lambda context: dispatching.dispatch(context, PANE, "Do the work.", **terms))


def _on_job(name, operation):
    def command(world):
        job = world.referee.job
        return job and world.command(name, lambda context: operation(context, records.find_job(context, job.job_id)))

    COMMANDS[name] = command


def _answer(name, how):
    def command(world):
        question = world.tmux.agent and world.tmux.agent.question
        world.command(name, lambda context: answers.answer(context, PANE, how), question)

    COMMANDS[name] = command


def vouch(world):
    if world.command("vouch", lambda context: answers.already_answered(context, PANE)):
        showing = world.tmux.in_front and world.tmux.agent.question
        for question in world.referee.current.questions:
            question.accounted_for |= question is not showing


COMMANDS |= {"dispatch": dispatch, "vouch": vouch}
_answer("approve", "approved")
_answer("deny", "denied")
_on_job("accept", endings.accept)
_on_job("cancel", endings.cancel)
_on_job("finalize", endings.finalize)
_on_job("complete", lambda context, job: endings.complete(context, job, "read it"))
_on_job("say", lambda context, job: followup.say(context, job, "Carry on.", _WHEN_IDLE_SECONDS))
_on_job("retry", lambda context, job: dispatching.retry(context, job, PANE, _WHEN_IDLE_SECONDS))
_on_job(
    "redispatch",
    lambda context, job: dispatching.redispatch(context, job, job.iteration + 1, None, PANE, _WHEN_IDLE_SECONDS),
)
