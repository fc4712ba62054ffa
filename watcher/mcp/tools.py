"""The tools. A docstring here is the description that the model reads."""

from typing import Annotated

from pydantic import Field

from policy.actions import Action
from policy.jobs.options import DEFAULT_TIMEOUT_SECONDS, JobOptions
from policy.jobs.record import Job, JobType
from watcher.context import Context
from watcher.mcp.arguments import (
    Count,
    Deadline,
    DialogId,
    JobId,
    Mend,
    PaneId,
    Prompt,
    Require,
    Unattended,
    WaitSeconds,
)
from watcher.mcp.calls import Call, Request
from watcher.mcp.grants import Grants
from watcher.mcp.queue_tools import QueueTools
from watcher.mcp.results import (
    Answered,
    Changed,
    Check,
    Explained,
    JobState,
    Need,
    Pane,
    Panes,
    Report,
    Spawned,
    Waited,
    Work,
    page_of,
)
from watcher.operations.daemon import ensure_watcher
from watcher.operations.jobs import dispatch, endings, followup, records, waiting
from watcher.operations.jobs.explain import explain
from watcher.operations.jobs.public_json import printed
from watcher.operations.panes import answers, spawn
from watcher.operations.panes.listing import list_panes
from watcher.operations.queue.story import caveat_of_job, story_of_job
from watcher.operations.review.attempt_work import read_work
from watcher.operations.review.digest import needs_now

_MAX_WAITED_JOBS = 50
_MAX_NEEDS = 20
_BUSY_SHARE = 0.4
"""Of the longest wait. The rest is for typing, the ack, and starting a watcher."""


class Tools(QueueTools):
    def __init__(self, context: Context, grants: Grants) -> None:
        super().__init__(context, grants)
        self._busy_seconds = _BUSY_SHARE * grants.max_wait_seconds

    def panes(
        self,
        request: Request,
        pane: Annotated[PaneId | None, Field(description="Only this one.")] = None,
        page: Annotated[Count, Field(description="Of that pane's dialog.")] = 1,
    ) -> Panes:
        """List the agents' panes, each with its state, its job and its open dialog. One of them may be your own."""
        call = Call(self._context, request)
        rows = list_panes(call.context)
        panes = [Pane.of(row, page if pane else 1) for row in rows if pane in (None, row.pane)]
        needs = [] if pane else [need for need in needs_now(call.context, rows) if need.cause != "unread"]
        if len(needs) > _MAX_NEEDS:
            call.notes.append(f"{len(needs) - _MAX_NEEDS} more things need the user. `panewatch digest` has them all.")
        needs_user = [Need.of(need) for need in needs[:_MAX_NEEDS]]
        return call.noted(Panes(panes=panes, needs_user=needs_user, can_spawn=list(self._grants.commands)))

    def spawn(
        self,
        request: Request,
        agent: Annotated[str, Field(description="One of `can_spawn` in `panes`.")],
        cwd: Annotated[str, Field(max_length=4096, description="Your own folder, or one under it.")] = ".",
    ) -> Spawned:
        """Start another agent in a new window, and wait until it is idle or shows a dialog."""
        call, grants = Call(self._context, request), self._grants
        command, folder = grants.command(agent), str(grants.folder(cwd))
        row = spawn.spawn(call.cancellable(), command, folder, seconds=grants.max_wait_seconds)
        steps = {"idle": "Call dispatch.", "blocked": "Its dialog must be answered first. Tell the user."}
        step = steps.get(row.state, "It is still starting. Do not spawn another: call panes.")
        return call.noted(Spawned(pane=Pane.of(row), next=step))

    def dispatch(
        self,
        request: Request,
        pane: PaneId,
        prompt: Prompt,
        require: Require = None,
        type: Annotated[JobType, Field(description="loop and discuss can be redispatched.")] = "direct",
        max_iterations: Count | None = None,
        deadline_seconds: Deadline = DEFAULT_TIMEOUT_SECONDS,
        allow_background: Annotated[bool, Field(description="The job may leave a server running.")] = False,
        job_id: Annotated[JobId | None, Field(description="8 hex digits. The same id again sends nothing.")] = None,
        mend: Mend = None,
        unattended: Unattended = False,
    ) -> Changed:
        """Give a job to the idle agent in another pane, which is told how to write its report. Then call `wait`."""
        call = Call(self._context, request)
        self._grants.vet_requirements(require or ())

        self._grants.vet_unattended(unattended)
        job_options = JobOptions(
            mend=mend,
            unattended=unattended,
            type=type,
            max_iterations=max_iterations,
            timeout_seconds=deadline_seconds,
            require=tuple(require or ()),
            allow_background=allow_background,
        )

        def send() -> Job:
            return dispatch.dispatch(call.context, pane, prompt, job_options, job_id, 0, "worker")

        return _watched(call, call.when_idle(self._busy_seconds, send))

    def wait(
        self,
        request: Request,
        job_ids: Annotated[list[JobId], Field(min_length=1, max_length=_MAX_WAITED_JOBS)],
        seconds: WaitSeconds = None,
    ) -> Waited:
        """Wait until all these jobs end, or one needs something. If `timed_out`, they are still going: call again."""
        call, longest = Call(self._context, request), self._grants.max_wait_seconds
        context = call.cancellable()
        began, jobs = context.clock.now(), [records.find_job(context, job_id) for job_id in job_ids]
        if any(job.active for job in jobs):
            ensure_watcher(context)
        left = (longest if seconds is None else min(seconds, longest)) - context.clock.now().since(began)
        results = waiting.wait(context, jobs, timeout_seconds=max(left, 0))
        outcomes = {one.outcome for one in results}
        call.notes.extend(filter(None, (caveat_of_job(call.context, one.job) for one in results)))
        states = [self._state(one) for one in results]
        return call.noted(Waited(timed_out="timeout" in outcomes and "needs_person" not in outcomes, jobs=states))

    def explain(self, request: Request, job_id: JobId) -> Explained:
        """Say why a job is not done yet, and what to do next. A task's name stands for its latest job."""
        call = Call(self._context, request)
        job = records.find_job(call.context, job_id)
        found = explain(call.context, job)
        return call.noted(Explained.of(found, self._step(found.action), story_of_job(call.context, job)))

    def result(self, request: Request, job_id: JobId, page: Count = 1, attempt_id: Count | None = None) -> Report:
        """Read an ended job's report, with what it changed and what was checked. A long one comes in pages."""
        call = Call(self._context, request)
        job = records.find_job(call.context, job_id)
        attempt_id = attempt_id or job.attempt_id
        text, pages = page_of(records.result(call.context, job, attempt_id), page)
        status = next((past.status for past in job.earlier if past.attempt_id == attempt_id), job.status)
        if status != "completed":
            call.notes.append(f"this attempt did not complete ({status}), so its report may be unfinished.")
        call.notes.extend(filter(None, [caveat_of_job(call.context, job)]))
        done = read_work(call.context, job, attempt_id)
        report = Report(job_id=job.job_id, attempt_id=attempt_id, page=page, pages=pages, text=text)
        report.work = Work.model_validate(done.work, from_attributes=True) if done.work else None
        report.checks = [Check.of(check) for check in done.checks]
        report.without = list(job.without)
        return call.noted(report)

    def say(self, request: Request, job_id: JobId, text: str) -> Changed:
        """Send a follow-up to the idle agent of a running job. A report that it has sealed must be sealed again."""
        call = Call(self._context, request)
        job = records.find_job(call.context, job_id)
        return _watched(call, call.when_idle(self._busy_seconds, lambda: followup.say(call.context, job, text, 0)))

    def redispatch(
        self,
        request: Request,
        job_id: JobId,
        iteration: Annotated[Count, Field(description="Greater than the last. The first was 1.")],
        prompt: Annotated[str | None, Field(description="By default, the last one again.")] = None,
        pane: Annotated[PaneId | None, Field(description="By default, the same one.")] = None,
    ) -> Changed:
        """Start the next iteration of a loop or discuss job that has ended."""
        call = Call(self._context, request)
        job = records.find_job(call.context, job_id)

        def send() -> Job:
            return dispatch.redispatch(call.context, job, iteration, prompt, pane, 0, "worker")

        return _watched(call, call.when_idle(self._busy_seconds, send))

    def cancel(self, request: Request, job_id: JobId, reason: str | None = None) -> Changed:
        """Cancel a job, and interrupt its agent."""
        call = Call(self._context, request)
        done = endings.cancel(call.context, records.find_job(call.context, job_id), reason)
        if done.why_not:
            call.notes.append(f"its agent may still be running: {done.why_not}. Tell the user.")
        return _changed(call, done.job)

    def approve(self, request: Request, pane: PaneId, dialog_id: DialogId) -> Answered:
        """Allow, this once, what another pane's dialog asks. Read all its pages first. One that is `cut` is refused."""
        return self._answer(request, pane, "approved", dialog_id)

    def deny(self, request: Request, pane: PaneId, dialog_id: DialogId) -> Answered:
        """Refuse what another pane's dialog asks."""
        return self._answer(request, pane, "denied", dialog_id)

    def answer(self, request: Request, pane: PaneId, dialog_id: DialogId, option: str) -> Answered:
        """Choose an option of another pane's dialog, by its label."""
        return self._answer(request, pane, "answered", dialog_id, option)

    def accept(self, request: Request, job_id: JobId) -> Changed:
        """Complete a job that the gate approves."""
        call = Call(self._context, request)
        return _changed(call, endings.accept(call.context, records.find_job(call.context, job_id)))

    def complete(self, request: Request, job_id: JobId, reason: str) -> Changed:
        """Complete a job whatever the gate says. The reason goes into the audit log."""
        call = Call(self._context, request)
        return _changed(call, endings.complete(call.context, records.find_job(call.context, job_id), reason))

    def _answer(
        self, request: Request, pane: str, how: answers.How, dialog_id: str, option: str | None = None
    ) -> Answered:
        call = Call(self._context, request)
        done = answers.answer(call.context, pane, how, dialog_id, option)
        return call.noted(Answered(pane=done.pane, job_id=done.job_id, option=done.option))

    def _state(self, waited: waiting.Waited) -> JobState:
        need = waited.need
        step = self._step(need.action) if need and need.action else None
        return JobState.of(printed(waited.job), need, step, waited.last_words)

    def _step(self, action: Action) -> str:
        """Says whether the caller has the advised action as a tool."""
        if action.name in offered(self._grants):
            return f"Call {action.name}, as in: {action.command}"
        if action.name == "accept_without":
            return f"Call say, to have the agent fix it. Only the user can excuse it, with: {action.command}"
        return f"This is for the user to decide and run, so tell them: {action.command}"


READERS = ("panes", "wait", "explain", "result", "queue_wait")
_OPERATORS = ("spawn", "dispatch", "say", "redispatch", "cancel", "queue_add")
_A_PERSONS_CALLS = ("approve", "deny", "answer", "accept", "complete")


def offered(grants: Grants) -> tuple[str, ...]:
    return (*READERS, *_OPERATORS, *(_A_PERSONS_CALLS if grants.approve else ()))


def _watched(call: Call, job: Job) -> Changed:
    ensure_watcher(call.context)
    return _changed(call, job)


def _changed(call: Call, job: Job) -> Changed:
    return call.noted(Changed.of(printed(job)))
