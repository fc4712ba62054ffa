"""What a person is advised to do, as a value. Each front end renders it; `command` is the command line's way."""

from collections.abc import Mapping
from shlex import quote
from typing import Literal

from msgspec import Struct

ActionName = Literal[
    "accept",
    "accept_without",
    "answer",
    "approve",
    "audit",
    "cancel",
    "complete",
    "diff",
    "doctor",
    "explain",
    "give_panes",
    "jump",
    "list_tasks",
    "panes",
    "recheck",
    "result",
    "resume",
    "resume_queue",
    "retry",
    "retry_elsewhere",
    "retry_task",
    "say",
    "seal",
    "stop_watcher",
    "vouch",
    "wait",
    "wait_for_tasks",
    "watch",
]
Prerequisite = Literal["start_agent", "end_leftovers"]

# A word in capitals is the person's to fill in.
_COMMANDS: Mapping[ActionName, str] = {
    "accept": "accept {job_id}",
    "accept_without": "accept {job_id} --without {without}",
    "answer": "answer {pane} OPTION --dialog {dialog_id}",
    "approve": "approve {pane} --dialog {dialog_id}",
    "audit": "audit --job {job_id}",
    "cancel": "cancel {job_id}",
    "complete": "complete {job_id} --reason {text}",
    "diff": "diff {job_id}",
    "doctor": "doctor",
    "explain": "explain {job_id}",
    "give_panes": "queue resume --on {pane}",
    "jump": "jump {pane}",
    "list_tasks": "queue list",
    "panes": "panes",
    "recheck": "recheck {job_id}",
    "result": "result {job_id}",
    "resume": "resume {job_id}",
    "resume_queue": "queue resume",
    "retry": "retry {job_id}",
    "retry_elsewhere": "retry {job_id} --pane {pane}",
    "retry_task": "queue retry {job_id}",
    "say": "say {job_id} {text}",
    "seal": "report finalize {work_dir}",
    "stop_watcher": "watch --stop",
    "vouch": "approve {pane} --already-answered",
    "wait": "wait {job_id}",
    "wait_for_tasks": "queue wait",
    "watch": "watch",
}


class Action(Struct, frozen=True, omit_defaults=True):
    name: ActionName
    job_id: str | None = None
    """Or whatever the command takes in a job's place."""
    pane: str | None = None
    dialog_id: str | None = None
    text: str | None = None
    """What to say to the agent, or the reason for an override."""
    work_dir: str | None = None
    without: str | None = None
    """The failed requirement to excuse."""
    first: tuple[Prerequisite, ...] = ()
    """What the person must see to by hand before this can work. The advice's sentence says so too."""

    @property
    def command(self) -> str:
        words = _COMMANDS[self.name].format(
            job_id=self.job_id,
            pane=quote(self.pane or "PANE"),
            dialog_id=self.dialog_id,
            text=_readably_quoted(self.text or ""),
            work_dir=quote(self.work_dir or ""),
            without=quote(self.without or ""),
        )
        return f"panewatch {words}"


def _readably_quoted(text: str) -> str:
    """Inside single quotes, each apostrophe takes five characters."""
    return f'"{text}"' if "'" in text and set(text).isdisjoint('"$`\\!\n') else quote(text)
