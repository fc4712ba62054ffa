"""Reading the reason that a failed task has stored: our words, the end of a command's output, and where the rest is."""

from policy.wording import cut

_LOG = "All of its output: "
_WHERE_THE_WORK_IS = ("Its work is kept on the branch ", "Its work tree stays, in ")
_LINE_CHARS = 140


def with_log(reason: str, log: str | None) -> str:
    return f"{reason}\n{_LOG}{log}" if log else reason


def log_in(reason: str) -> str | None:
    """A command can print such a line too, so the path is not to be trusted."""
    return next((line.removeprefix(_LOG) for line in reversed(reason.split("\n")) if line.startswith(_LOG)), None)


def own_lines(reason: str) -> list[str]:
    """Without those that say where the log and the work are."""
    return [line for line in reason.split("\n") if not line.startswith((_LOG, *_WHERE_THE_WORK_IS))]


def gist(reason: str) -> str:
    """The first line and the last, since a command's error comes at its end. Each cut is marked."""
    lines = [line.strip() for line in own_lines(reason) if line.strip()]
    shown = [lines[0], "…", lines[-1]] if len(lines) > 2 else lines
    return " ".join(cut(line, _LINE_CHARS) for line in shown)
