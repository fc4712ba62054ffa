"""What `explain` and `result` print of a pane that has no job."""

from contextlib import suppress

from policy.actions import Action
from policy.recovery.escalation import dialog_waits
from watcher.cli.output import print_json, print_result, print_text, quoted
from watcher.cli.panes import describe_dialog
from watcher.context import Context
from watcher.errors import NoServer, Refused
from watcher.operations.jobs.whole_texts import cut_note
from watcher.operations.opening import mark_opened
from watcher.operations.panes import turns
from watcher.panes.backend import NoSuchPane
from watcher.registry.state import PaneRow
from watcher.registry.unopened import UnopenedStore
from watcher.text import brief_duration
from watcher.turn_text import is_shortened, turn_facts


def explain_lost_pane(context: Context, target: str, as_json: bool) -> bool:
    """True if `target` is gone, and nobody had opened the exit of its agent."""
    lost = next((one for one in UnopenedStore(context.root).read() if (one.kind, one.id) == ("exited", target)), None)
    if lost and not lost.pane_is_gone:
        with suppress(NoSuchPane, NoServer):
            context.observer().backend.resolve(target)
            return False
    if lost:
        ago = brief_duration(context.clock.now().wall - lost.at)
        fields = {"pane": lost.id, "state": "exited", "reason": "pane_gone", "detail": lost.sentence, "since": lost.at}
        print_result(fields, f"Pane {lost.id}, {ago} ago: {lost.sentence}", as_json)
        mark_opened(context, lost.id)
    return lost is not None


def explain_pane(context: Context, pane: str, as_json: bool) -> None:
    from watcher.operations.panes.checking import failed_check

    row, failure = turns.describe(context, pane), None
    if row.turn and row.turn.check == "failed":
        with suppress(Refused):  # a new turn has just begun
            failure = failed_check(context, pane)
    if as_json:
        print_json(row)
        return
    names = (("window", row.window), ("branch", row.branch), ("folder", row.cwd))
    print_text(f"Pane {pane} has no job. {f'Its {row.agent} is {row.state}' if row.agent else 'It has no agent'}.")
    print_text(f"  why: {row.reason}" + (f". {row.detail}" if row.detail else ""))
    print_text("\n".join(f"  {what}: {name}" for what, name in (*names, ("at", row.location)) if name))
    if row.dialog:
        print_text(describe_dialog(pane, row.dialog))
    if turn := row.turn:
        facts = [*turn_facts(turn), *(["unread"] if turn.unread else [])]
        ago = brief_duration(context.clock.now().wall - turn.ended_at)
        print_text(f"Its last turn ended {ago} ago" + (f" ({', '.join(facts)})." if facts else "."))
        if turn.last_words:
            print_text(quoted(turn.last_words))
            if is_shortened(turn.last_words):
                print_text(f"`panewatch result {pane}` has more of it.")
    if failure:
        print_text(f"`check --say` would tell it:\n{quoted(failure)}")
    print_text(f"Next: {_next_command(row)}")


def _next_command(row: PaneRow) -> str:
    if row.dialog and row.dialog.asks:
        return dialog_waits(row.pane, row.dialog).command
    if row.turn and row.turn.check == "failed":
        return f"panewatch check {row.pane} --say"
    return f"panewatch wait --pane {row.pane}" if row.state == "working" else Action("jump", pane=row.pane).command


def print_last_message(context: Context, pane: str, as_json: bool) -> None:
    message = turns.last_message(context, pane)
    if note := cut_note(message.last_words, pane):
        context.tell(note)
    print_result(message, message.last_words.replace("\r\n", "\n"), as_json)
