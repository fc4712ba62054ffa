"""What is fixed for an attempt before it is typed: its requirements, their environment, and its start point."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from policy.jobs.check_records import CheckHistory, CheckRecord, NamedCommand, StartPoint
from policy.jobs.record import Job
from policy.requirements import NEED_A_START, OLD_TESTS, TEST
from watcher.agents import launch
from watcher.agents.catalog import session_variables
from watcher.agents.discovery import AGENT_VARIABLE, SESSION_VARIABLE, Agent
from watcher.agents.foreground import PID_VARIABLE
from watcher.agents.reopening import own_command
from watcher.checks.job_diff import objects_of
from watcher.checks.project_file import Project
from watcher.checks.requirements import claims, side_effects
from watcher.checks.start_snapshot import take_start_snapshot
from watcher.context import Context, executable
from watcher.errors import BadInput, Refused
from watcher.files import storage
from watcher.git import start_point as starts
from watcher.git.command import TreeUnreadable, find_top
from watcher.judging.workspaces import start_of, start_path
from watcher.registry.agent_starts import AgentStart
from watcher.registry.root import Root

_OF_THE_TERMINAL = re.compile(r"(?:TMUX|HERDR_|SSH_|TERM|DBUS_|MAM_ROOT).*|(?:WAYLAND_)?DISPLAY|(?:OLD)?PWD|SHLVL|_")
_NOT_FOR_CHECKS = (SESSION_VARIABLE, PID_VARIABLE, AGENT_VARIABLE, "MAM_CALLER_SESSIONS", "MAM_BROKER_PASSWORD")


def check_environ(context: Context, environ: Mapping[str, str]) -> dict[str, str]:
    """Without any agent's session, by which a check would pass for that agent's own work."""
    dropped = {*_NOT_FOR_CHECKS, *session_variables(context.profiles)}
    return {name: value for name, value in environ.items() if name not in dropped}


def agent_start(context: Context, agent: Agent) -> AgentStart:
    """Without what belongs to its terminal or to this login, which a later window has for itself."""
    added = launch.added_args(agent.profile, executable())
    environ = check_environ(context, agent.process.environ)
    kept = {name: value for name, value in environ.items() if not _OF_THE_TERMINAL.fullmatch(name)}
    return AgentStart(own_command(agent.profile, agent.process.argv, added), kept)


def named_commands(project: Project | None, require: tuple[str, ...], cwd: str) -> tuple[NamedCommand, ...]:
    names = [one.target for one in side_effects(require) if one.kind == "named"]
    checks = project.checks if project else {}
    if OLD_TESTS in require and TEST not in checks:
        raise BadInput(
            f"{OLD_TESTS} runs the project's `{TEST}` check, and the project in {cwd} has no trusted one. "
            "Run `panewatch init` there."
        )
    if unknown := [name for name in names if name not in checks]:
        known = f"It has: {', '.join(checks)}" if checks else "Run `panewatch init` or `panewatch trust` there"
        raise BadInput(
            f"--require {unknown[0]!r} is not understood: it is not a kind of check, and the project in {cwd} has no "
            f"trusted check of that name. {known}, or write check:CMD."
        )
    return tuple(project.command(name) for name in names) if project else ()


def fresh_proof(
    context: Context,
    attempt: tuple[str, int],
    require: tuple[str, ...],
    cwd: str,
    commands: tuple[NamedCommand, ...],
    failed: Job | None = None,
    commit: str | None = None,
) -> CheckRecord:
    """With a new start point. `failed` is the job whose work it takes over."""
    needing = [one.text for one in side_effects(require) if one.kind in NEED_A_START]
    top, start = find_top(cwd), None
    if top is None and needing:
        raise BadInput(
            f"nothing was sent: {needing[0]} needs a git work tree, and {cwd} is not in one. Run `git init`."
        )
    try:
        start = _save_start(context.root, attempt, require, cwd, commands, failed, commit) if top else None
    except TreeUnreadable as error:
        if needing:
            raise Refused(f"nothing was sent: {needing[0]} must first read the files, but {error}") from error
        context.tell(f"this job will have no diff: {error}")
    return CheckRecord(True, start, commands, tuple(_at_start(require, cwd).items()))


def carried_proof(job: Job) -> CheckRecord:
    """For the next attempt at the same work, in the same tree."""
    proof = job.proof
    history = CheckHistory(artifacts=proof.check_history.artifacts)
    return CheckRecord(
        proof.declared, proof.start, proof.commands, proof.at_start, history, earlier_excuses=proof.earlier_excuses
    )


def with_start_of(context: Context, failed: Job, job_id: str, proof: CheckRecord) -> CheckRecord:
    """For a new job that carries on from what the `failed` one left, so that those files count as its work."""
    root, first, own = context.root, failed.proof.start, proof.start
    if first is None or own is None or first.top != own.top:
        return proof
    path = start_path(root, job_id, own.attempt_id)
    theirs, objects = objects_of(root, failed.job_id), objects_of(root, job_id)
    try:
        earlier = starts.load_start(start_path(root, failed.job_id, first.attempt_id))
        kept = starts.load_start(path).kept
    except TreeUnreadable as error:
        raise Refused(f"nothing was sent: {error}") from error
    # The failed job may be pruned before this one.
    with storage("copy", theirs):
        shutil.copytree(theirs, objects, dirs_exist_ok=True, copy_function=_copy_if_new)
    starts.save(path, replace(earlier, kept=kept, saved=str(objects)))
    new = tuple(one for one in proof.at_start if one[0] not in failed.require)
    return replace(
        proof,
        start=replace(own, head=first.head),
        at_start=(*failed.proof.at_start, *new),
        check_history=CheckHistory(artifacts=failed.proof.check_history.artifacts),
    )


def _copy_if_new(source: str, target: str) -> None:
    """Git's objects are read-only, and named by their content."""
    if not os.path.exists(target):
        shutil.copy2(source, target)


def _save_start(
    root: Root,
    attempt: tuple[str, int],
    require: tuple[str, ...],
    cwd: str,
    commands: tuple[NamedCommand, ...],
    failed: Job | None,
    commit: str | None,
) -> StartPoint | None:
    earlier, same_job = start_of(root, failed) if failed else None, bool(failed and failed.job_id == attempt[0])
    if start := take_start_snapshot(
        root, cwd, os.environ, require, commands, objects_of(root, attempt[0]), earlier, same_job, commit=commit
    ):
        starts.save(start_path(root, *attempt), start)
    return StartPoint(start.top, start.snapshot.head, attempt[1]) if start else None


def _at_start(require: tuple[str, ...], cwd: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for one in side_effects(require):
        with suppress(BadInput):
            found |= claims((one.text,), cwd) if one.kind in ("file", "git-push") else {}
    return found
