"""The keys that only move about."""

from watcher.console.body import Body
from watcher.console.cursor import RowCursor


def navigate(key: str, cursor: RowCursor, body: Body) -> None:
    page, end = body.table.page, len(cursor.rows) + 1
    steps = {"j": 1, "down": 1, "k": -1, "up": -1, "pagedown": page, "pageup": -page}
    steps |= {"g": -end, "home": -end, "G": end, "end": end}
    match key:
        case _ if key in steps:
            cursor.move(steps[key])
        case "n":
            cursor.go_to_next_waiting()
        case " " | "b":
            body.turn(1 if key == " " else -1)
        case "tab":
            body.switch("screen")
        case "c":
            body.switch("diff")
        case "o":
            body.switch("whole")
        case "]" | "[":
            body.move_file(1 if key == "]" else -1)
        case "escape" if body.view in ("diff", "whole"):
            body.view = "facts"
        case "escape":
            cursor.narrow("")
        case "?":
            body.helping = True


def type_filter(key: str, cursor: RowCursor) -> bool:
    """False once the typing is over."""
    typed = cursor.filter
    cursor.narrow(typed + key if len(key) == 1 else {"escape": "", "backspace": typed[:-1]}.get(key, typed))
    return key not in ("enter", "escape")
