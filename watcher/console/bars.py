"""The lines at the top and the foot of the console, and the page of keys."""

from collections import Counter

from rich.text import Text

from policy.jobs.verdicts import CONDITION_NAMES
from watcher.console.actions import ACTIONS, JUMP, LABELS, advice_in_brief
from watcher.console.composer import can_be_retried, can_be_written_to, takes_a_task, takes_an_answer
from watcher.console.cursor import RowCursor
from watcher.console.diffs import has_diff
from watcher.console.loading import Listing
from watcher.console.panels import rule, wrapped
from watcher.console.rows import Row
from watcher.console.styles import WAITING
from watcher.text import one_line

_MESSAGE_CHARS = 600
_WELCOME = (
    "",
    "Start Claude Code, Codex or another agent in any tmux pane, as you always do. It needs no hook, and shows here "
    "in a moment.",
    "",
    "`panewatch run -- claude` starts one that is ready for jobs too.",
    "`panewatch panes --all` and `panewatch doctor` say why one is not seen.",
    "`panewatch demo` shows the gate at work, with no agent or key.",
)
KEYS = {
    "j k ↓ ↑": "move; also PageDown, PageUp, g and G",
    "n": "go to the next row that needs you, or is unread",
    "/": "find rows by place, branch, agent, state, job or words; Esc clears",
    "Enter": "jump to the pane",
    "a d": "approve the dialog, this once; deny it",
    "1-9": "choose that option of the dialog",
    "s": "write a reply to the agent, or your own answer to its question",
    "t": "write a task, for this pane or for this task's branch",
    "R D": "retry the task, with a note if you write one; remove it",
    "P": "let a paused queue go on",
    "y": "take the next step shown, or send the failed check back",
    "c": "show the diff, and back; ] and [ go from file to file",
    "o": "show the row's texts and output in full, and back",
    "v": "record that a dialog was answered in the pane",
    "A": "accept a job that the gate approves",
    "X": "cancel the job, and interrupt its agent",
    "+ -": "label the attempt as done; as not done",
    "r": "switch between the panes and the ended jobs, which you can rate",
    "Tab": "enlarge the screen or the report, and back",
    "Space b": "page down and up through what is below the list",
    "q": "quit",
}


def _ends(left: Text, right: Text, width: int) -> Text:
    """The left end wins where they do not both fit. If it is too long by itself, a mark shows the cut."""
    left.truncate(width, overflow="ellipsis")
    gap = width - left.cell_len - right.cell_len - 1
    return Text.assemble(left, " " * gap, right) if gap >= 2 else left


def header(panes: Listing, queue: Listing, reviewing: bool, width: int) -> list[Text]:
    heard = [row for row in panes.rows if not (row.remote and row.remote.silent)]
    waiting, unread = sum(row.waits for row in heard), sum(row.unread and not row.waits for row in heard)
    states = Counter(row.state for row in heard if not (row.waits or row.unread))
    silent = {row.remote.host for row in panes.rows if row.remote and row.remote.silent}
    parts = [Text(f"{waiting} need{'s' * (waiting == 1)} you", WAITING)] if waiting else []
    parts += [Text(f"{unread} unread", "bold")] if unread else []
    parts += [Text(f"{len(silent)} host{'s' * (len(silent) > 1)} silent", "red")] if silent else []
    parts += [Text(f"{states[state]} {state}") for state in ("working", "idle", "unknown") if states[state]]
    parts += [Text(f"tasks: {panes.tasks}")] if panes.tasks else []
    left = Text.assemble((" panewatch review  " if reviewing else " panewatch  ", "bold"), Text(" · ").join(parts))
    right = f"{queue.unlabelled} you could rate · {panes.mode}" if queue.unlabelled else panes.mode
    troubles = [*panes.troubles, *queue.troubles]
    warnings = [line for trouble in troubles for line in message(trouble, True, width)]
    return [_ends(left, Text(right, "dim"), width), *warnings]


def message(text: str, is_failure: bool, width: int) -> list[Text]:
    words = Text(one_line(text, _MESSAGE_CHARS), "red" if is_failure else "")
    return wrapped(words, width, Text(" ✗ " if is_failure else " » ", "bold")) if text else []


def why_empty(typed: str, reviewing: bool, panes: Listing) -> str:
    if typed:
        return f"No row matches {typed!r}. Esc shows them all."
    if reviewing:
        return "Nothing to review. `panewatch shadow stats` has the totals."
    return "Looking…" if panes.mode == "starting" else "No pane has an agent."


def reminder(cursor: RowCursor, typing: bool) -> str:
    if cursor.rows and not cursor.row:
        return "The selected row has gone. Choose another with j or k."
    return f"Only rows that match {cursor.filter!r}. Esc shows all." if cursor.filter and not typing else ""


def _hints(hints: dict[str, str], style: str) -> Text:
    return Text(" ").join(Text.assemble(" ", (key, style), (f" {name}", "dim")) for key, name in hints.items())


def footer(row: Row | None, steady: bool, reviewing: bool, typed: str | None, width: int) -> list[Text]:
    """The keys that act are dim until they would count. `typed` is the filter, while it is being typed."""
    if typed is not None:
        prompt = Text.assemble(f" /{one_line(typed)}", (" ", "reverse"))
        return [_ends(prompt, _hints({"Enter": "keep", "Esc": "clear"}, "bold"), width)]
    acting = {}
    if row and not row.remote:
        offered = {key: action for key, action in ACTIONS.items() if action.applies(row)}
        choices = [key for key in offered if key.isdigit()]
        for key, action in offered.items():
            if key == "y":
                if (name := advice_in_brief(row)) not in (other.name for other in offered.values()):
                    acting[key] = name
            elif key not in LABELS or row.reviewed or "A" in offered:
                acting[f"1-{choices[-1]}" if key in choices else key] = action.name
    left = _hints(acting, "bold reverse" if steady else "dim")
    moving = {"s": "reply"} if row and can_be_written_to(row) and row.state == "idle" else {}
    moving |= {"s": "own answer"} if row and takes_an_answer(row) else {}
    moving |= {"R": "retry"} if row and can_be_retried(row) else {}
    moving |= {"t": "task"} if row and takes_a_task(row) else {}
    moving |= {"c": "diff"} if row and has_diff(row) and (row.branch or row.task) else {}
    moving |= {"o": "in full"} if row and not row.remote and (row.task or row.job_id or row.last_words) else {}
    moving |= {"Enter": "jump"} if row and JUMP.applies(row) else {}
    moving |= {"Tab": "screen" if row.pane else "report"} if row and (row.pane or row.reviewed) else {}
    moving |= {"r": "panes" if reviewing else "review", "/": "find", "?": "keys", "q": "quit"}
    for spare in ("/", "q", "r", "t", "o") if row and row.task else ("o", "/", "q", "t", "r", "Enter", "Tab", "c", "s"):
        if left.cell_len + _hints(moving, "").cell_len + 3 > width:
            moving.pop(spare, None)
    return [_ends(left, _hints(moving, "bold"), width)]


def draft_footer(verb: str, steady: bool, width: int) -> list[Text]:
    others = {"Ctrl-J": "new line", "Esc": "keep for later"}
    return [_ends(_hints({"Enter": verb}, "bold reverse" if steady else "dim"), _hints(others, "bold"), width)]


def welcome(width: int) -> list[Text]:
    return [line for words in _WELCOME for line in wrapped(Text(words), width, "   ")]


def keys_page(width: int) -> list[Text]:
    lines = [rule("keys", width)]
    for key, meaning in KEYS.items():
        lines += wrapped(Text(meaning), width, Text(f" {key:9}", "bold"))
    gate = ", ".join(CONDITION_NAMES)
    lines += [rule("marks", width), *wrapped(Text("needs you"), width, Text(f" {'!':9}", WAITING))]
    lines += wrapped(Text("a turn ended, and you have not seen it"), width, Text(f" {'•':9}", "bold"))
    return lines + wrapped(Text(f"✓ pass, ✗ fail, ? unknown, for {gate}"), width, Text(f" {'GATE':9}", "bold"))
