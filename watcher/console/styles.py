"""Text for the console. It is never parsed as markup, and colour never carries meaning alone."""

import re

from rich.text import Text

from watcher.text import MARKS, printable

WAITING = "bold yellow"
STATES = {"blocked": WAITING, "working": "cyan", "idle": "green", "exited": "dim", "unknown": "yellow", "silent": "red"}
STATES |= {"running": "cyan", "failed": "red", "skipped": "dim", "done": "green"}  # of tasks
STATES |= {"error": "red", "paused": "yellow"}

# tmux's captures also hold hyperlinks and switches of character set.
_NOT_SGR = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|[\x0e\x0f]")
_SGR = re.compile(r"\x1b\[[0-9;:]*m")


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text.replace("\r\n", "\n").expandtabs(4)), style)


def mark(result: str, urgent: bool) -> Text:
    """A working job fails conditions as a matter of course, so a failure is red only when it needs a person."""
    return Text(MARKS[result], "green" if result == "pass" else "bold red" if urgent and result == "fail" else "dim")


def screen_lines(capture: str) -> list[Text]:
    """A pane's colours are kept. Nothing else that it printed can reach the terminal."""
    capture = _NOT_SGR.sub("", capture)
    parts = zip(_SGR.split(capture), [*_SGR.findall(capture), ""], strict=True)
    harmless = "".join(printable(text) + sgr for text, sgr in parts)
    lines = list(Text.from_ansi(harmless).split(allow_blank=True))
    for line in lines:
        line.expand_tabs(8)
    while lines and not lines[-1].plain.strip():
        lines.pop()
    return lines
