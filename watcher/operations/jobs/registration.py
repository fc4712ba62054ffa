"""Writing an attempt down before anything is typed: its binding, its work folder and its record."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.check_records import Excuse
from policy.jobs.options import JobOptions
from policy.jobs.record import AgentCapabilities, Binding, Job
from policy.jobs.requests import Request
from policy.jobs.transitions import decide
from policy.panes.identity import same_session
from policy.requirements import to_verify
from watcher.agents.discovery import Agent
from watcher.agents.tracker import View
from watcher.checks.workspace import tree_key
from watcher.context import Context
from watcher.errors import Refused
from watcher.files import locked
from watcher.judging import liveness
from watcher.operations.authority import session_variable
from watcher.operations.jobs import records, required_checks, start_point
from watcher.registry import agent_starts, archive, environments, workfolder
from watcher.text import has_controls, one_line

_DISPATCH_LOCK_SECONDS = 60.0
_SUMMARY_CHARS = 120


Declarer = Literal["caller", "worker"] | Mapping[str, str]
"""Whose environment the checks get. An MCP server has none of use, so its jobs take the worker agent's."""


class NewJob(Struct, frozen=True):
    job_id: str
    prompt: str
    job_options: JobOptions
    declarer: Declarer = "caller"
    failed: Job | None = None
    """An earlier job at the same work."""
    task_id: str | None = None
    carries_on: bool = False
    """What the `failed` job changed is still in the work tree."""
    start_commit: str | None = None
    """The start point, if that is not the files as they are now."""
    excuses: tuple[Excuse, ...] = ()
    """Of the task's earlier jobs."""


class NextAttempt(Struct, frozen=True):
    job_id: str
    prompt: str
    request: Request
    """A `retry` or a `redispatch`, still without its binding."""
    declarer: Declarer = "caller"


Order = NewJob | NextAttempt


def summary_of(prompt: str) -> str:
    return one_line(prompt, _SUMMARY_CHARS)


def register(context: Context, order: Order, address: str, view: View, agent: Agent) -> Job:
    """The caller holds the pane's lock. Git is asked before the dispatch lock is taken, since all panes share that."""
    if isinstance(order, NewJob):
        job = _new_job(context, order, _bind(context, address, view, agent, order.job_id, 1), agent)
        with _dispatch_lock(context):
            refuse_if_taken(context, view, order.job_id)
            if context.engine.store.exists(job.job_id):
                raise Refused(f"job {job.job_id} exists already. See `panewatch show {job.job_id}`.")
            _prepare(context, job, agent, order.prompt, _environ(context, order.declarer, agent))
            context.engine.create(job, context.source)
        return job
    binding = _bind(context, address, view, agent, order.job_id, order.request.attempt_id + 1)
    job = context.engine.store.read(order.job_id)
    request = _with_proof(context, job, replace(order.request, binding=binding), binding.cwd)
    with _dispatch_lock(context):
        refuse_if_taken(context, view, order.job_id)
        job = liveness.drain(context, context.engine.store.read(order.job_id))[0]
        is_kept = job.active and job.proof.declared and to_verify(job.require)
        environ = None if is_kept else _environ(context, order.declarer, agent)
        _prepare(context, as_renewed(context, job, request), agent, order.prompt, environ)
        return records.submit(context, liveness.drain(context, job)[0], request).job


def _dispatch_lock(context: Context) -> AbstractContextManager[None]:
    """All dispatches pass through it one by one, so nothing slow that can be done beforehand is left for under it."""
    context.engine.audit.get_ready()
    return locked(context.root.locks / "dispatch", _DISPATCH_LOCK_SECONDS)


def _new_job(context: Context, order: NewJob, binding: Binding, agent: Agent) -> Job:
    job_options, cwd = order.job_options, binding.cwd
    wanted = (required_checks.for_task if order.task_id else required_checks.for_new_work)(context, job_options, cwd)
    require = wanted.require
    if "commit" in require and agent.profile.input.commit_warning:
        context.tell(agent.profile.input.commit_warning)
    proof = start_point.fresh_proof(
        context, (order.job_id, 1), require, cwd, wanted.commands, order.failed, order.start_commit
    )
    proof = replace(proof, earlier_excuses=order.excuses)
    if order.failed and order.carries_on:
        proof = start_point.with_start_of(context, order.failed, order.job_id, proof)
    binding = replace(binding, dispatched=context.clock.now())
    return Job(
        job_id=order.job_id,
        summary=summary_of(order.prompt),
        type=job_options.type,
        max_iterations=job_options.max_iterations,
        require=require,
        of_project=wanted.of_project,
        without=job_options.without,
        allow_background=job_options.allow_background,
        timeout_seconds=job_options.timeout_seconds,
        created_at=binding.dispatched.wall,
        updated_at=binding.dispatched.wall,
        binding=binding,
        proof=proof,
        max_nudges=job_options.max_nudges,
        unattended=job_options.unattended,
        task_id=order.task_id,
    )


def _with_proof(context: Context, job: Job, request: Request, cwd: str) -> Request:
    if job.active and tree_key(cwd) == tree_key(job.binding.cwd):
        proof, newer = start_point.carried_proof(job), required_checks.after_trust(context, job)
        return replace(request, proof=replace(proof, commands=newer.commands) if newer else proof, requirements=newer)
    wanted, failed = required_checks.for_new_start(context, job, cwd), None if job.status == "completed" else job
    attempt = job.job_id, job.attempt_id + 1
    proof = start_point.fresh_proof(context, attempt, wanted.require, cwd, wanted.commands, failed)
    return replace(request, proof=proof, requirements=wanted)


def _environ(context: Context, declarer: Declarer, agent: Agent) -> dict[str, str]:
    if isinstance(declarer, str):
        declarer = context.caller_environ if declarer == "caller" else agent.process.environ
    return start_point.check_environ(context, declarer)


def as_renewed(context: Context, job: Job, request: Request) -> Job:
    """The job as it would be. A request that is bound to fail is submitted at once, to be refused and audited."""
    trial = decide(job, request, context.clock.now())
    if trial.refusal:
        records.submit(context, job, replace(request, stopped=False, binding=None))
    return trial.job


def refuse_if_taken(context: Context, view: View, job_id: str) -> None:
    seen = view.observation
    for job in records.active_jobs(context):
        same_process = seen.generation is not None and job.binding.generation.agent == seen.generation.agent
        shares = same_process or (seen.session is not None and same_session(job.session, seen.session))
        if shares and job.job_id != job_id and records.with_spool(context, job).active:
            raise Refused(
                f"nothing was sent: this agent has the active job {job.job_id}. "
                f"See `panewatch explain {job.job_id}`, or cancel it."
            )


def _bind(context: Context, address: str, view: View, agent: Agent, job_id: str, attempt_id: int) -> Binding:
    generation, session, profile = view.observation.generation, view.observation.session, agent.profile
    assert generation is not None and session is not None
    cwd = agent.folder(context.kernel)
    if cwd is None or has_controls(cwd) or "\n" in cwd or "\t" in cwd:
        raise Refused("the agent's folder cannot be read, or has control characters in its name. Start it in another.")
    recorded = not (view.record_state and view.record_state.record_is_off)
    return Binding(
        address=address,
        pane=view.pane.id,
        agent=profile.name,
        cwd=cwd,
        work_dir=workfolder.work_dir(cwd, job_id, attempt_id),
        generation=generation,
        session=session,
        nonce=f"pw-{os.urandom(6).hex()}",
        dispatched=context.clock.now(),
        capabilities=AgentCapabilities(
            records_prompts=profile.records.prompts and recorded,
            records_decisions=profile.records.decisions and recorded,
            decision_lag_seconds=profile.records.decision_lag_seconds,
            ack_seconds=profile.input.ack_seconds,
            shared_daemon=bool(view.record_state and view.record_state.shared_daemon),
            session_env=session_variable(view, agent),
            session_pid=view.record_state.session_pid if view.record_state else None,
            resumes=bool(profile.resume.args),
        ),
    )


def _prepare(context: Context, job: Job, agent: Agent, prompt: str, environ: Mapping[str, str] | None) -> None:
    key = context.engine.keys.attempt(job, job.attempt_id)
    workfolder.create(workfolder.attempt_info_for(job, context.root.path), key, prompt)
    archive.keep_prompt(context.root, job.job_id, job.attempt_id, prompt)
    if job.binding.capabilities.resumes:
        agent_starts.keep(context.root, job.job_id, start_point.agent_start(context, agent))
    if environ is not None and to_verify(job.require):
        environments.keep(context.root, job.job_id, environ)
