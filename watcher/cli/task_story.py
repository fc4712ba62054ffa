"""What `explain` prints of a task."""

from watcher.cli.output import STYLES, console
from watcher.operations.queue.story import TaskStory
from watcher.text import MARKS, printable

_HEADLINE_STYLES = {"done": "bold green", "failed": "bold red"}


def print_story(story: TaskStory) -> None:
    from rich.text import Text

    task, out = story.task, console()
    lines: list[Text | str] = [Text(printable(story.headline), _HEADLINE_STYLES.get(task.state, "bold"))]
    lines += _set_off(story.prompt.strip())
    for step in story.steps:
        lines.append(Text.assemble((f"  {MARKS[step.result]} ", STYLES[step.result]), printable(step.title)))
        lines += _set_off(step.detail or "", "    ")
    if task.commit or task.kept:
        lines.append(Text(f"`panewatch diff {task.task_id}` shows its work."))
    for line in lines:
        out.print(line, soft_wrap=True)


def _set_off(text: str, indent: str = "  ") -> list[str]:
    return [f"{indent}│ {line}".rstrip() for line in text.splitlines()]
