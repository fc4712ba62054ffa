"""The place where a job's checks run, as its record and the root describe it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from policy.jobs.record import Job
from policy.requirements import to_verify
from watcher.checks.shell import Limits, Shell
from watcher.checks.workspace import Workspace
from watcher.context import Context
from watcher.git.repository import find_work_tree
from watcher.git.start_point import StartSnapshot, load_start
from watcher.registry import environments
from watcher.registry.root import Root

OpenWorkspace = Callable[[Context, Job, Shell], Workspace]


def start_path(root: Root, job_id: str, attempt_id: int) -> Path:
    return root.proofs / job_id / f"start-{attempt_id}.json"


def start_of(root: Root, job: Job) -> StartSnapshot | None:
    """Raises TreeUnreadable."""
    return load_start(start_path(root, job.job_id, job.proof.start.attempt_id)) if job.proof.start else None


def new_shell(context: Context, environ: Mapping[str, str]) -> Shell:
    config = context.config
    return Shell(context.root.locks, environ, Limits(config.check_timeout_seconds, config.checks_at_once))


def declared_environ(root: Root, job: Job) -> Mapping[str, str]:
    """Raises StorageError, since in another a check could run another program, and pass."""
    if not (job.proof.declared and to_verify(job.require)):
        return os.environ  # as in release 0.1
    return environments.need(root, job.job_id, "Put it back, or end the job.")


def job_workspace(context: Context, job: Job, shell: Shell) -> Workspace:
    """Raises TreeUnreadable."""
    root, proof = context.root, job.proof
    logs = root.proofs / job.job_id / str(job.attempt_id)
    start, artifacts = start_of(root, job), proof.check_history.artifacts
    workspace = Workspace(root, job.binding.cwd, shell, logs, start, proof.commands, artifacts)
    workspace.excused_tests = proof.excused_tests
    if start:
        pid = job.binding.capabilities.session_pid or job.binding.generation.agent.pid
        workspace.moved_to = _other_work_tree(context.kernel.cwd(pid), start.top)
    return workspace


def _other_work_tree(cwd: str | None, top: str) -> str | None:
    """Checks of the tree that the agent has left would vouch for work that they never saw."""
    ours, other = find_work_tree(top), find_work_tree(cwd) if cwd else None
    if ours is None or other is None or other.top == ours.top:
        return None
    is_submodule = other.git_dir != ours.git_dir and other.top.is_relative_to(top)
    return None if is_submodule else str(other.top)
