"""The tools for the queue. A docstring here is the description that the model reads."""

import shlex
from collections import Counter
from typing import Annotated, Self

from pydantic import BaseModel, Field

from policy.attention import attention_list
from policy.failure_text import gist
from policy.jobs.options import DEFAULT_TIMEOUT_SECONDS, JobOptions
from policy.queue.tasks import TaskState
from watcher.context import Context
from watcher.mcp.arguments import Deadline, Mend, PaneId, Prompt, Require, Unattended, WaitSeconds
from watcher.mcp.calls import Call, Request
from watcher.mcp.grants import Grants
from watcher.mcp.results import Result
from watcher.operations.queue import adding, listing
from watcher.operations.queue.drafting import TaskSpec
from watcher.operations.queue.listing import PrintedTask
from watcher.text import one_line

_LISTED = 60
_REASON_CHARS = 300


class Task(BaseModel):
    task_id: str
    name: str
    state: TaskState
    job_id: str | None = Field(description="For `explain` and `result`.")
    reason: str | None
    needs: str | None = Field(description="Why waiting cannot help.")

    @classmethod
    def of(cls, task: PrintedTask) -> Self:
        reason, needs = task.reason and one_line(gist(task.reason), _REASON_CHARS), task.needs_person
        fields = {"task_id": task.task_id, "name": task.name, "state": task.state, "job_id": task.job_id}
        return cls.model_validate(fields | {"reason": reason, "needs": needs.cause if needs else None})


class Added(Task, Result):
    pass


class Tasks(Result):
    timed_out: bool = Field(description="The tasks go on. Call queue_wait again.")
    outcome: listing.Outcome
    counts: dict[TaskState, int]
    tasks: list[Task] = Field(description="In a long list, those that need attention come first.")


class QueueTools:
    def __init__(self, context: Context, grants: Grants) -> None:
        self._context, self._grants = context, grants

    def queue_add(
        self,
        request: Request,
        prompt: Prompt,
        name: str | None = None,
        after: Annotated[list[str] | None, Field(description="Names of tasks that must all be done first.")] = None,
        on: Annotated[list[PaneId] | None, Field(description="It takes the first of these panes that is free.")] = None,
        spawn: Annotated[str | None, Field(description="Instead of `on`: one of `can_spawn` in `panes`.")] = None,
        cwd: Annotated[list[str] | None, Field(description="With `spawn`: your own folder, or ones under it.")] = None,
        require: Require = None,
        deadline_seconds: Deadline = DEFAULT_TIMEOUT_SECONDS,
        mend: Mend = None,
        unattended: Unattended = False,
        before: Annotated[str | None, Field(description="If the user allows checks: a command to run first.")] = None,
        then: Annotated[str | None, Field(description="Likewise, to run after the job is completed.")] = None,
    ) -> Added:
        """Add a task, which is dispatched once its turn has come and its work tree is free. Then call `queue_wait`."""
        call, grants = Call(self._context, request), self._grants
        grants.vet_requirements(require or ())
        grants.vet_unattended(unattended)
        grants.vet_commands(before, then)
        spec = TaskSpec(
            prompt=prompt,
            name=name,
            after=tuple(after or ()),
            on=tuple(on or ()),
            spawn=shlex.join(grants.command(spawn)) if spawn else None,
            cwd=tuple(str(grants.folder(folder)) for folder in cwd or (["."] if spawn else [])),
            before=before,
            then=then,
            job_options=JobOptions(
                timeout_seconds=deadline_seconds, require=tuple(require or ()), mend=mend, unattended=unattended
            ),
        )
        added = adding.add(call.context, [spec], for_worker=True)
        return call.noted(Added.of(listing.as_listed(call.context, added)[0]))

    def queue_wait(self, request: Request, seconds: WaitSeconds = None) -> Tasks:
        """Wait until the queue's tasks have ended, or none can go on. With `seconds` 0, this only lists them."""
        call, longest = Call(self._context, request), self._grants.max_wait_seconds
        outcome, tasks = listing.wait_for_tasks(
            call.cancellable(), longest if seconds is None else min(seconds, longest)
        )
        if len(shown := tasks) > _LISTED:
            needy = {item.id for item in attention_list(tasks=tasks)}
            shown = sorted(tasks, key=lambda task: task.task_id not in needy and task.state != "running")
        counts, listed = Counter(task.state for task in tasks), [Task.of(task) for task in shown[:_LISTED]]
        return call.noted(Tasks(timed_out=outcome == "timeout", outcome=outcome, counts=counts, tasks=listed))
