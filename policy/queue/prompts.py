"""What an agent is told besides its task: why an earlier try failed, or why its work did not land."""

from collections.abc import Sequence

from policy.queue.tasks import Task
from policy.recovery.remedies import FIX_THE_CAUSE, OUTPUT_IS_DATA, as_data

_NOT_LANDED = "Your work has not landed on its branch yet."
_DONE_ONCE = "This task was done once, and that work is in your tree. Now do what the note asks."
_CAUGHT_UP = "Your work tree now has the branch's latest commit, with the work so far on top of it, uncommitted."
_NO_MERGE = "No merge is in progress, so edit the files and leave git to panewatch."
_CHECK_FAILS = (
    "On top of the branch, in a clean checkout, a check fails. "
    "Such a checkout has no ignored files, nor any that checks made."
)


def for_job(task: Task, text: str, conflicts: Sequence[str] = ()) -> str:
    """`text` is the task's own. `conflicts` has a sentence for each file that conflicts with the branch."""
    fault = task.own_tree and task.own_tree.fault
    listed = (
        ["\n".join([f"Resolve these conflicts. {_NO_MERGE}", *(f"- {one}" for one in conflicts)])] if conflicts else []
    )
    note = [f"A note on this task, from the person who gave it:\n{task.note}"] if task.note else []
    if fault:
        why = f"{_CHECK_FAILS} {as_data(fault.text)}\n{FIX_THE_CAUSE}"
        why = why if fault.kind == "check" else fault.text
        return "\n\n".join([f"{_NOT_LANDED} {_CAUGHT_UP}", why, *listed, f"The task was:\n{text}", *note])
    parts = [text]
    if task.last_failure and (task.branch or task.note):
        parts.append(f"An earlier try at this task failed. {as_data(task.last_failure)}")
    if task.work.starts_from:
        parts.append(_CAUGHT_UP)
    elif task.work.commits:
        parts.append(_DONE_ONCE)
    return "\n\n".join([*parts, *listed, *note])


def why_again(prompt: str, text: str) -> tuple[bool, str]:
    """Of a prompt that `for_job` made: whether it is a follow-up, and what it tells besides the task, for a person."""
    is_follow_up, text = prompt.startswith(_NOT_LANDED), text.strip()
    told = prompt.partition("\n\nThe task was:\n")[0] if is_follow_up else prompt.partition(text or "\0")[2]
    for words in (_NOT_LANDED, _CAUGHT_UP, _NO_MERGE, _DONE_ONCE, FIX_THE_CAUSE, OUTPUT_IS_DATA):
        told = told.replace(words, "")
    return is_follow_up, "\n".join(line.rstrip() for line in told.split("\n") if line.strip("` "))
