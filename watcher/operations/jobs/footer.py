"""The text that is pasted for a job: the prompt, or a pointer to it, and a short footer."""

import os
import sys
from shlex import quote

from policy.jobs.record import Job
from policy.jobs.reports import DRAFT_NAME
from watcher.agents.profile import Input
from watcher.agents.worker_command import worker_executable
from watcher.checks.requirements import instructions
from watcher.context import executable
from watcher.errors import BadInput
from watcher.panes.backend import InputRefused
from watcher.registry.workfolder import BRIEF_NAME
from watcher.text import has_controls, printable

MAX_PROMPT_BYTES = 8 << 20
MAX_INLINE_BYTES = 2000
MAX_LINE_BYTES = 4000 if sys.platform == "linux" else 1000
"""The kernel drops the rest of a longer line of terminal input."""
_LINE_JOINT = "  # "
"""Keeps each command of a one-line footer runnable as it stands."""


def check_prompt_size(size_bytes: int) -> None:
    if size_bytes > MAX_PROMPT_BYTES:
        raise BadInput(f"the prompt is over {MAX_PROMPT_BYTES >> 20} MB. Put it in a file, and name that file instead.")


def clean_prompt(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise BadInput("the prompt is not UTF-8 text. Convert it, for example with iconv.") from error
    check_prompt_size(size)
    if not text.strip():
        raise BadInput("the prompt is empty. Give its text, or - to read it from stdin.")
    return text


def inline(prompt: str, agent: Input, one_line: bool, most_bytes: int = MAX_INLINE_BYTES) -> str | None:
    """The prompt as it can be pasted, or None if it must go by a file."""
    prompt = prompt.strip()
    command_like = prompt.startswith(agent.command_prefixes)
    if not agent.reads_files:
        return f"{'Task: ' if command_like else ''}{printable(prompt)}"
    size = len(prompt.encode())
    unfit = command_like or has_controls(prompt) or size > most_bytes
    return None if unfit or (one_line and ("\n" in prompt or size > MAX_LINE_BYTES)) else prompt


def whole(prompt: str, agent: Input, one_line: bool) -> str:
    """The prompt as it can be pasted where there is no work folder to leave it in."""
    prompt = prompt.strip()
    if has_controls(prompt):
        raise BadInput("the text has control characters, which are never pasted. Remove them, or name a file instead.")
    if one_line and ("\n" in prompt or len(prompt.encode()) > MAX_LINE_BYTES):
        raise BadInput(
            f"this agent takes one line of at most {MAX_LINE_BYTES} bytes. Put the text in a file, and name that."
        )
    return f"Task: {prompt}" if prompt.startswith(agent.command_prefixes) else prompt


def pointer(path: str) -> str:
    return f"Read the file {path} and do what it says."


def job_text(job: Job, prompt: str, agent: Input, one_line: bool) -> str:
    """`one_line` is for a program that would take each line for an input of its own."""
    brief = pointer(os.path.join(job.binding.work_dir, BRIEF_NAME))
    checks = instructions(job)
    for task, reminders in ((inline(prompt, agent, one_line) or brief, checks), (brief, checks), (brief, [])):
        text = _with_footer(job, task, reminders, agent, one_line)
        if not one_line or len(text.encode()) <= MAX_LINE_BYTES:
            return text
    raise InputRefused("nothing was sent: the job's instructions do not fit on one line. Use a shorter folder path.")


def _with_footer(job: Job, task: str, reminders: list[str], agent: Input, one_line: bool) -> str:
    lines = [
        task if one_line else f"{task}\n",
        f"[panewatch job {job.job_id}, attempt {job.attempt_id}, {job.binding.nonce}]",
        *reminders,
        *closing_steps(job, agent),
    ]
    return (_LINE_JOINT if one_line else "\n").join(lines)


def with_steps_again(job: Job, text: str, agent: Input) -> str:
    """A model that has sealed its report cannot know that a follow-up voids the seal."""
    again = "After this message, the report that you sealed no longer counts, so do these steps again."
    return "\n".join([text, "", again, *closing_steps(job, agent)])


def where_the_job_is(job: Job) -> str:
    """For a model whose context has been compacted since."""
    brief = os.path.join(job.binding.work_dir, BRIEF_NAME)
    return "\n".join([f"The job, as it was given, is in: {brief}", *instructions(job)])


def closing_steps(job: Job, agent: Input) -> list[str]:
    work_dir = job.binding.work_dir
    command = quote(worker_executable(executable()) if agent.worker_command else executable())
    lines = [
        f"When the work is done, write your report to: {os.path.join(work_dir, DRAFT_NAME)}",
        f"Then seal it by running: {command} report finalize {quote(work_dir)}",
        None if job.require else f"Then say it is done by running: {command} event completed {quote(work_dir)}",
        f"If you cannot do it, run this instead: {command} event error {quote(work_dir)} --detail 'why'",
        agent.footer_note,
    ]
    return [line for line in lines if line]
