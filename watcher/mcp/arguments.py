"""The kinds of argument that the tools share."""

from typing import Annotated

from pydantic import Field

from policy.jobs.options import MAX_MENDS
from watcher.config import MAX_SECONDS
from watcher.operations.jobs import dispatch

PaneId = Annotated[str, Field(max_length=200, description="From `panes` or `spawn`.")]
JobId = Annotated[str, Field(max_length=250)]
DialogId = Annotated[str, Field(max_length=64, description="From `panes`. Any other dialog is left alone.")]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Require = Annotated[
    list[str] | None,
    Field(
        max_length=dispatch.MAX_REQUIREMENTS,
        description="`report`, `changes`, `commit`, `keep:GLOB` (files to leave as they are), `file:PATH`, or the "
        "name of a check in .panewatch.toml; if the user allows checks, `check:CMD`, `command:CMD`, `http:URL`, "
        "`git-push`. With any, only the gate completes the job. They add to the project's own list.",
    ),
]
Prompt = Annotated[str, Field(description="The whole task. The agent sees nothing of your conversation.")]
Deadline = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
Mend = Annotated[int | None, Field(ge=0, le=MAX_MENDS, description="Nudge a stalled agent up to this many times.")]
Unattended = Annotated[bool, Field(description="Nudge up to 3 times, and need no `accept`. The user must allow it.")]
WaitSeconds = Annotated[float | None, Field(ge=0, description="Return sooner than the server's limit.")]
