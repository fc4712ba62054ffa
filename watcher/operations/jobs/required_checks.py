"""What a job is held to: the project's trusted list, and its own."""

from policy.jobs.check_records import NamedCommand, Requirements
from policy.jobs.options import WHOLE_FILE, JobOptions, own_requirements, required, required_after_trust
from policy.jobs.record import Job
from policy.requirements import OLD_TESTS, TEST, to_verify
from watcher.checks.project import refuse_lost_trust, refuse_untrusted, trusted_project
from watcher.checks.project_file import Project
from watcher.checks.workspace import tree_key
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations.authority import refuse_agents
from watcher.operations.jobs.start_point import named_commands
from watcher.text import one_line


def for_new_work(context: Context, job_options: JobOptions, cwd: str) -> Requirements:
    """Raises Refused while the project's file is faulty or was never trusted."""
    project = _project_for_new_work(context, job_options, cwd)
    listed = project.require if project else ()
    if unknown := [name for name in job_options.without if name not in (*listed, WHOLE_FILE)]:
        known = f"It requires: {', '.join(listed)}. Name one of those" if listed else "Leave that flag out"
        raise BadInput(f"--without {one_line(unknown[0], 80)!r}: the project in {cwd} does not require it. {known}.")
    return _requirements(project, required(job_options, listed, is_task=False), job_options.require, cwd)


def for_task(context: Context, job_options: JobOptions, cwd: str) -> Requirements:
    """When its turn has come. It was added already, so it goes on under the trusted copy whatever the file says."""
    if WHOLE_FILE not in job_options.without:
        refuse_lost_trust(context.root, cwd)
    project = trusted_project(context.root, cwd, context.tell)
    require = required(job_options, project.require if project else (), is_task=True)
    return _requirements(project, require, (*job_options.require, "report"), cwd)


def for_new_start(context: Context, job: Job, cwd: str) -> Requirements:
    """For another iteration, or an attempt in another work tree. Both count as new work."""
    if job.without:
        refuse_agents(context, "--without")  # the operator left those checks out for other work
    job_options = JobOptions(require=own_requirements(job), without=job.without, unattended=job.unattended)
    project = _project_for_new_work(context, job_options, cwd)
    require = required(job_options, project.require if project else (), job.task_id is not None)
    earlier = job.proof.commands if tree_key(cwd) == tree_key(job.binding.cwd) else ()
    return _requirements(project, require, job_options.require, cwd, earlier)


def after_trust(context: Context, job: Job) -> Requirements | None:
    """For a job that keeps its start point. None unless what has been trusted since changes its checks."""
    cwd, commands = job.binding.cwd, job.proof.commands
    if (project := trusted_project(context.root, cwd, context.tell)) is None:
        return None
    found = _requirements(project, required_after_trust(job, project.require), own_requirements(job), cwd, commands)
    return None if (found.require, found.commands) == (job.require, commands) else found


def _project_for_new_work(context: Context, job_options: JobOptions, cwd: str) -> Project | None:
    if WHOLE_FILE not in job_options.without:
        refuse_untrusted(context.root, cwd)
    return trusted_project(context.root, cwd, context.tell)


def _requirements(
    project: Project | None,
    require: tuple[str, ...],
    own: tuple[str, ...],
    cwd: str,
    earlier: tuple[NamedCommand, ...] = (),
) -> Requirements:
    """A check that the job still requires keeps its `earlier` command if the project no longer has one."""
    checks = project.checks if project else {}
    wanted = to_verify(require)
    gone = tuple(command for command in earlier if command.name in wanted and command.name not in checks)
    kept = {command.name for command in gone}
    named = tuple(text for text in wanted if text not in kept and not (text == OLD_TESTS and TEST in kept))
    of_project = tuple(text for text in require if text not in own)
    return Requirements(require, of_project, named_commands(project, named, cwd) + gone)
