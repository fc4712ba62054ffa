"""One state from two sources, the screen and the agent's own record. Sources that disagree never give idle."""

import time

from blake3 import blake3
from msgspec.structs import replace

from policy.panes.identity import Generation, Session
from policy.panes.observations import SETBACKS, AgentEvent, Dialog, Observation, PaneState, TurnFailure
from watcher.agents.records.api_errors import error_cause
from watcher.agents.records.reader import RecordState
from watcher.agents.records.reset_times import reset_time
from watcher.agents.screen.screens import Menu, Reading
from watcher.text import printable

MAX_DIALOG_CHARS = 100_000
_LIMIT_RULE = "usage_limit"
"""The id of a profile's rule for a dialog that announces one."""
_NO_SESSION = Session(None, "none", "it has no session id of its own, and `panewatch run` did not start it")
_USERS_VIEW = Menu("picker", "A view that the user opened.")


def combine(
    reading: Reading,
    record_state: RecordState,
    generation: Generation,
    launch_uuid: str | None,
    past_dialogs: frozenset[str],
    shown_reset: float | None = None,
) -> Observation:
    """`shown_reset` is when the limit that the screen shows will lift."""
    state, reason, detail = _state(reading, record_state)
    setback = _setback(reading, record_state) if state == "idle" else None
    endings = (*(record_state.history or ())[-1:], record_state.failure)
    ending = next((entry for entry in endings if entry and entry.kind == setback), None)
    if ending is None and setback is not None and setback == reading.setback:
        ending = _shown_ending(reading, setback, record_state.resets_at or shown_reset)
    if state == "working" and record_state.resets_at is not None:
        detail = time.strftime(
            "It waits for a usage limit to lift, at %H:%M on %d %b.", time.localtime(record_state.resets_at)
        )
    menu = _menu(reading, record_state)
    return Observation(
        state=state,
        reason=reason,
        generation=generation,
        session=record_state.session or (Session(launch_uuid, "launch") if launch_uuid else _NO_SESSION),
        background=reading.background if record_state.background is None else record_state.background,
        dialog=_dialog(menu, record_state, generation, past_dialogs) if menu else None,
        setback="error" if ending and ending.cause else setback,
        error_cause=ending.cause if ending else None,
        passing=bool(ending and ending.passing),
        resets_at=ending.resets_at if ending else record_state.resets_at or _reset_in_dialog(reading, record_state),
        compacting=reading.compacting or record_state.compacting,
        history=record_state.history,
        detail=detail,
        handover=record_state.handover,
    )


def _state(reading: Reading, record_state: RecordState) -> tuple[PaneState, str, str | None]:
    busy_states: tuple[PaneState, ...] = ("blocked", "working")
    for state in busy_states:
        if reading.state == state:
            return state, reading.rule or "screen", None
        if record_state.status == state:
            return state, "agent_record", None
    if reading.compacting or record_state.compacting:
        return "working", "compacting", None
    if record_state.problem:
        return "unknown", "record_unreadable", f"The agent's session log cannot be trusted: {record_state.problem}"
    if reading.state == "idle":
        return "idle", reading.rule or "screen", None
    # The input box is there and no rule objects, but only the record can say that the turn is over.
    if reading.rule is None and reading.draft is not None and record_state.status == "idle":
        return "idle", "agent_record", None
    return "unknown", "no_rule", "No rule knows this screen. `panewatch capture` saves it for a report."


def _setback(reading: Reading, record_state: RecordState) -> TurnFailure | None:
    last = record_state.history[-1].kind if record_state.history else None
    if last == "finished":
        return None
    # The record has the API's whole answer, so it knows better than the screen which kind of error it was.
    shown = None if record_state.failure and reading.setback in ("error", "usage_limit") else reading.setback
    return next((setback for setback in SETBACKS if setback == last), None) or shown or record_state.unfinished


def _shown_ending(reading: Reading, setback: TurnFailure, resets_at: float | None) -> AgentEvent:
    if resets_at is None and (cause := error_cause(None, reading.error_words or reading.limit_words)):
        return AgentEvent("error", 0, cause=cause)
    return AgentEvent(setback, 0, passing=reading.passing, resets_at=resets_at)


def _reset_in_dialog(reading: Reading, record_state: RecordState) -> float | None:
    """A time with no date counts from the turn's last record, so that it does not move to tomorrow once it has come."""
    if reading.rule != _LIMIT_RULE or reading.menu is None:
        return None
    return reset_time(reading.menu.text, record_state.history[-1].at if record_state.history else time.time())


def _menu(reading: Reading, record_state: RecordState) -> Menu | None:
    menu = reading.menu
    if not record_state.asks_nothing:
        return menu
    if menu is None:
        return _USERS_VIEW if record_state.status == "blocked" else None
    # A dialog that a rule names keeps its kind: it may be drawn before the agent says that it waits.
    return replace(menu, kind="picker") if menu.kind == "unknown" else menu


def _dialog(menu: Menu, record_state: RecordState, generation: Generation, past_dialogs: frozenset[str]) -> Dialog:
    options, mark = tuple(printable(option.label) for option in menu.options), record_state.dialog_mark
    # Wrapping or scrolling it makes no new dialog, but another call whose visible part is the same does.
    asked = menu.call or menu.text
    content = "".join(f"{generation}|{mark}|{menu.kind}|{asked}|{options}".split()).encode(errors="replace")
    repeat = 0
    while (dialog_id := blake3(content + str(repeat).encode()).hexdigest(6)) in past_dialogs:
        repeat += 1
    text = printable(menu.text[-MAX_DIALOG_CHARS:])
    cut = menu.kind != "picker" and (menu.cut or len(menu.text) > MAX_DIALOG_CHARS)
    described = tuple(printable(option.description) for option in menu.options)
    descriptions = described if any(described) else ()
    dialog = Dialog(dialog_id, menu.kind, text, options, mark, repeat, record_state.mark_is_shared, cut, descriptions)
    keyless = tuple(label for label, option in zip(options, menu.options, strict=True) if not option.keys)
    return replace(dialog, text_option=printable(menu.field.label) if menu.field else None, keyless=keyless)
