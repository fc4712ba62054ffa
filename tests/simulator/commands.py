"""The operator's requests, through the production operations."""

from policy.jobs.options import JobOptions
from policy.requirements import to_verify
from tests.simulator.deeds import DEEDS
from tests.simulator.machine import PANE
from watcher.operations.jobs import dispatch as dispatching
from watcher.operations.jobs import endings, followup, rechecking, records
from watcher.operations.jobs.explain import explain
from watcher.operations.panes import answers
from watcher.reports import sealing

COMMANDS = {}
_WHEN_IDLE_SECONDS = 0.5
_ITERATIONS = 2


def dispatch(world):
    require = ("report", world.setup.check) if world.setup.require else ()
    job_options = JobOptions(
        type="loop", max_iterations=_ITERATIONS, timeout_seconds=world.setup.timeout, require=require
    )
    # The truth follows one active job at a time.
    if world.referee.job is None or not world.referee.job.active:
        world.command(
            "dispatch",
            lambda context: dispatching.dispatch(context, PANE, "Do the work.", job_options, None, _WHEN_IDLE_SECONDS),
        )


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
        return True
    return False


COMMANDS |= {"dispatch": dispatch, "vouch": vouch}
_answer("approve", "approved")
_answer("deny", "denied")
_on_job("accept", endings.accept)
# As `recheck` does once it has started a watcher. It refuses a job with no check.
_on_job("recheck", lambda context, job: to_verify(job.require) and rechecking.await_round(context, job, "all"))
_on_job("cancel", endings.cancel)
_on_job("finalize", endings.finalize)
_on_job("complete", lambda context, job: endings.complete(context, job, "read it"))
_on_job("say", lambda context, job: followup.say(context, job, "Carry on.", _WHEN_IDLE_SECONDS))
_on_job("retry", lambda context, job: dispatching.retry(context, job, PANE, _WHEN_IDLE_SECONDS))
_on_job(
    "redispatch",
    lambda context, job: dispatching.redispatch(context, job, job.iteration + 1, None, PANE, _WHEN_IDLE_SECONDS),
)


def take_advice(world):
    """As a person would: first what the advice leaves to them, then its command. Neither may fail or undo work."""
    referee, job = world.referee, world.referee.job
    action = explain(world.context(), records.find_job(world.context(), job.job_id)).action
    if not world.referee.job.active or action.name not in (*_ADVISED, "vouch"):
        return
    referee.counts[f"advice taken: {action.name}"] += 1
    if agent := world.tmux.agent:
        # These faults have passed too.
        agent.deaf, agent.on_prompt = False, None
    redoes = action.name in ("retry", "retry_elsewhere", "cancel")
    referee.require(not (redoes and referee.current.approved), "the advice redoes or discards an approved attempt")
    if "end_leftovers" in action.first:
        DEEDS["background_ends"](world)
    if "start_agent" in action.first:
        DEEDS["restart_agent" if world.tmux.runs else "restart_tmux"](world)
    taken = (
        vouch(world)
        if action.name == "vouch"
        else world.command(
            _ADVISED[action.name][0],
            lambda context: _ADVISED[action.name][1](context, records.find_job(context, job.job_id), action),
            world.tmux.agent and world.tmux.agent.question,
        )
    )
    overtaken = (world.store.read(job.job_id).detail or "").startswith("deadline_timeout")
    referee.require(taken or overtaken, f"the advice to {action.name} was refused: {world.last_refusal}")


_ADVISED = {
    "approve": ("approve", lambda context, job, it: answers.answer(context, it.pane, "approved", it.dialog_id)),
    "say": ("say", lambda context, job, it: followup.say(context, job, it.text, _WHEN_IDLE_SECONDS)),
    "retry": ("retry", lambda context, job, it: dispatching.retry(context, job, None, _WHEN_IDLE_SECONDS)),
    "retry_elsewhere": ("retry", lambda context, job, it: dispatching.retry(context, job, PANE, _WHEN_IDLE_SECONDS)),
    "complete": ("complete", lambda context, job, it: endings.complete(context, job, it.text)),
    "recheck": ("recheck", lambda context, job, it: rechecking.recheck(context, job)),
    "cancel": ("cancel", lambda context, job, it: endings.cancel(context, job)),
    "seal": ("seal", lambda context, job, it: sealing.seal(it.work_dir)),
    "jump": ("jump", lambda context, job, it: context.observer().backend.resolve(it.pane)),
}
