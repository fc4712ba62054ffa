"""Answering one occurrence of one dialog, on a pane with or without a job."""

from typing import Literal

from msgspec import Struct

from policy.jobs import blockers
from policy.jobs.blockers import Answer
from policy.jobs.record import Job
from policy.jobs.requests import Request
from policy.panes.approvals import can_be_chosen
from policy.panes.observations import Dialog
from watcher.agents.keyboard import Keyboard, check_agent
from watcher.agents.screen.patterns import found
from watcher.agents.screen.questions import unticked
from watcher.agents.screen.screens import Menu, Option
from watcher.agents.tracker import View
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused, Unreachable
from watcher.judging.assessment import assess_now, real_submit, void_seal
from watcher.operations import authority
from watcher.operations.jobs import records
from watcher.operations.panes import listing
from watcher.operations.panes.questions import QuestionKeys, checked_text
from watcher.operations.targets import pane_to_type_in

CONFIRM_SECONDS = 5.0
_POLL_SECONDS = 0.05
_REPLY_SECONDS = 3.0
_ARROWS = ("Up", "Down", "Left", "Right")

How = Literal["approved", "denied", "answered"]
_COMMANDS: dict[How, str] = {"approved": "approve", "denied": "deny", "answered": "answer"}


class Answered(Struct, frozen=True):
    pane: str
    job_id: str | None
    dialog: Dialog
    option: str
    how: How
    text: str | None = None


def open_dialog(context: Context, target: str) -> tuple[str, Dialog]:
    """The pane's id, and the dialog that it shows now."""
    pane_id = pane_to_type_in(context, target)
    view, _ = _look(context, pane_id)
    return pane_id, _dialog_of(view, None)[0]


def warning_for(context: Context, target: str, option: str) -> tuple[str, Dialog, str | None]:
    """As `open_dialog`, and what a person should know before choosing this option."""
    pane_id, _ = open_dialog(context, target)
    view, job = _look(context, pane_id)
    dialog, menu = _dialog_of(view, None)
    return pane_id, dialog, _warning(view, job, _choice(menu, "answered", option, pane_id))


def _warning(view: View | None, job: Job | None, choice: Option) -> str | None:
    if not (job and view and view.agent and found(view.agent.profile.screen.dialog.new_session, choice.label)):
        return None
    return (
        f"this option starts a new session, where the gate cannot follow job {job.job_id}. "
        "You will have to check the work yourself, and end the job with `panewatch complete`."
    )


def answer(
    context: Context,
    target: str,
    how: How,
    dialog_id: str | None = None,
    option: str | None = None,
    text: str | None = None,
) -> Answered:
    """With `dialog_id`, only that occurrence is answered. `option` is a label, or a number in the dialog's list.

    `text` is the user's own answer to a question. It needs no `option`.
    """
    pane_id, command = pane_to_type_in(context, target), _COMMANDS[how]
    with context.pane_lock(context.address, pane_id):
        view, job = _look(context, pane_id)
        subject = {"pane": pane_id, "job_id": job.job_id if job else None, "request": command, "source": context.source}
        try:
            view, agent = check_agent(view, pane_id)
            dialog, menu = _dialog_of(view, dialog_id)
            if text is None:
                choice = _choice(menu, how, option, pane_id)
            else:
                choice, text = _text_choice(menu, option, text, pane_id)
            words = text or unticked(choice.label)
            if choice != menu.deny and ((dialog.cut and how == "approved") or not can_be_chosen(dialog, words)):
                raise Refused(
                    f"nothing was sent: only a part of the dialog in {pane_id} can be read, so it cannot be approved "
                    f"from here. Read and answer it in the pane (`panewatch jump {pane_id}`), or deny it."
                )
        except PanewatchError as error:
            context.engine.audit.record("refused", **subject, outcome="refused", reason="not_sent", detail=str(error))
            raise
        authority.refuse_own_pane(context, view, agent, command)
        if job:
            authority.admit_change(context, job, command)
            job = assess_now(context, job, real_submit(context))[0].job
        if warning := _warning(view, job, choice):
            context.tell(warning)
        how = "denied" if choice == menu.deny else how
        subject |= {"dialog_id": dialog.id, "dialog": dialog.text, "option": choice.label}
        subject |= {"text": text} if text else {}
        context.engine.audit.record("answer_intent", **subject)
        if job and how == "denied":
            void_seal(context, job, "denied")
        sent_at, outcome = context.clock.now().wall, "unconfirmed"
        try:
            if dialog.kind == "question" and agent.profile.screen.dialog.question.field and choice in menu.options:
                showing = _answer_question(context, view, choice, text, job)
            else:
                showing = _choose(context, view, dialog, choice, job)
            if showing and how == "denied":
                showing = _end_denial(context, pane_id, showing)
            outcome = how
            if job:
                _unblock(context, job, Answer(how, dialog, sent_at, showing))
            context.past_dialogs.add(dialog.id)
        finally:
            context.engine.audit.record("answer", **subject, outcome=outcome)
    return Answered(pane_id, job.job_id if job else None, dialog, choice.label, how, text)


def already_answered(context: Context, target: str, dialog_id: str | None = None) -> Job:
    """The operator vouches for dialogs that were answered in the pane itself. No key is sent."""
    pane_id = pane_to_type_in(context, target)
    view, job = _look(context, pane_id)
    if job is None:
        raise Refused(f"pane {pane_id} has no active job, so there is no answer to record. See `panewatch jobs`.")
    authority.admit_change(context, job, "approve")
    if view and _waits_out_of_sight(view):
        raise Refused(f"the agent in {pane_id} says that it still waits for an answer. {_bring_into_sight(view)}")
    showing, named = view.observation.dialog if view else None, None
    if dialog_id:
        named = next((b.dialog for b in blockers.unresolved(job.blockers) if b.dialog.id == dialog_id.lower()), None)
        if named is None:
            raise Refused(
                f"job {job.job_id} has no unanswered dialog {dialog_id}. See `panewatch explain {job.job_id}`."
            )
    vouched = Answer("already_answered", named, showing=showing)
    after = blockers.clear(job.blockers, vouched, context.clock.now().wall)
    cleared = [blocker.dialog for blocker in blockers.unresolved(job.blockers) if blocker not in after]
    if showing and (not cleared or showing in cleared):
        raise Refused(
            f"the dialog in {pane_id} is still open. Answer it with `panewatch approve {pane_id}`, or deny it."
        )
    detail = "; ".join(blockers.summary(dialog) for dialog in cleared)
    job = records.submit(
        context, job, Request("unblock", context.source, job.attempt_id, answer=vouched, detail=detail)
    ).job
    for dialog in cleared:
        context.past_dialogs.add(dialog.id)
    return job


def _look(context: Context, pane_id: str) -> tuple[View | None, Job | None]:
    jobs = listing.jobs_by_pane(records.active_jobs(context), context.address)
    job = jobs.get(pane_id)
    view = context.observer().look(pane_id, job.binding.nonce if job else None)
    replaced = job and view and view.observation.generation not in (None, job.binding.generation)
    return view, None if replaced else job


def _waits_out_of_sight(view: View) -> bool:
    record_state, menu = view.record_state, view.reading and view.reading.menu
    waits = record_state is not None and record_state.status == "blocked" and not record_state.asks_nothing
    return waits and not (isinstance(menu, Menu) and menu.kind != "picker" and (menu.options or menu.deny))


def _bring_into_sight(view: View) -> str:
    dialog = view.observation.dialog
    if dialog and dialog.kind == "unknown":
        return dialog.text
    return "Its dialog is not on screen: scroll down in the pane, or close what covers it."


def _dialog_of(view: View | None, dialog_id: str | None) -> tuple[Dialog, Menu]:
    if (
        view
        and _waits_out_of_sight(view)
        and not (view.observation.dialog and view.observation.dialog.kind == "picker")
    ):
        raise Refused(f"nothing was sent to {view.pane.id}. {_bring_into_sight(view)}")
    dialog, menu = (view.observation.dialog, view.reading and view.reading.menu) if view else (None, None)
    if view is None or dialog is None or not isinstance(menu, Menu):
        raise Refused("nothing was sent: the pane shows no dialog. If it was answered there, use --already-answered.")
    if dialog_id is not None and dialog.id != dialog_id.lower():
        raise Refused(f"nothing was sent: {view.pane.id} shows another dialog now. Read it with `panewatch panes`.")
    return dialog, menu


def _choice(menu: Menu, how: How, wanted: str | None, pane_id: str) -> Option:
    if how == "answered" and wanted is None:
        raise BadInput("nothing was sent: the answer has neither an option nor a text. Give one of them.")
    choice = {"approved": menu.approve, "denied": menu.deny}[how] if wanted is None else _by_label(menu, wanted)
    if choice is None:
        meaning = '"yes, this once"' if how == "approved" else '"no"'
        raise Refused(
            f"nothing was sent: no option of this {menu.kind} dialog is known to mean {meaning}. "
            f"Choose one with `panewatch answer {pane_id} OPTION`."
        )
    if not choice.keys and menu.field and menu.field.label == choice.label:
        raise Refused(f"nothing was sent: that option takes your own words: `panewatch answer {pane_id} --text TEXT`.")
    if not choice.keys:
        raise Refused(f"nothing was sent: the screen does not show how to choose {choice.label!r}. Answer in the pane.")
    return choice


def _text_choice(menu: Menu, wanted: str | None, text: str, pane_id: str) -> tuple[Option, str]:
    if menu.field is None:
        raise Refused(
            f"nothing was sent: the dialog in {pane_id} has no empty text field that can be filled from here. "
            "Choose an option, or answer in the pane."
        )
    choice = next(option for option in reversed(menu.options) if option.label == menu.field.label)
    if wanted is not None and _by_label(menu, wanted) != choice:
        raise BadInput(f"nothing was sent: only {choice.label!r} takes text. Give the text or the option, not both.")
    return choice, checked_text(text, menu.field)


def _by_label(menu: Menu, wanted: str) -> Option:
    wanted = " ".join(wanted.casefold().split())
    labels = [(" ".join(option.label.casefold().split()), option) for option in menu.options]
    exact = [option for label, option in labels if label == wanted]
    # A box may be left out, and an option is then the same whether it is ticked or not.
    labels = labels if wanted.startswith("[") else [(unticked(label), option) for label, option in labels]
    exact = exact or [option for label, option in labels if label == wanted]
    numbered = [option for number, option in enumerate(menu.options, 1) if str(number) == wanted]
    begun = [option for label, option in labels if wanted and label.startswith(wanted)]
    matches = exact or numbered or begun
    if len(matches) != 1:
        listing = "; ".join(f"{number}. {option.label}" for number, option in enumerate(menu.options, 1)) or "none"
        raise BadInput(f"{wanted[:60]!r} is not one option of this dialog. Give a label or a number: {listing}")
    return matches[0]


def _choose(context: Context, view: View, dialog: Dialog, choice: Option, job: Job | None) -> Dialog | None:
    """Press the option's keys and see the dialog go. Returns the dialog that is on screen then, if any."""
    generation, observer, pane_id = view.observation.generation, context.observer(), view.pane.id
    assert generation is not None and view.agent is not None
    if deaf_seconds := view.agent.profile.keys.deaf_seconds:
        context.clock.sleep(deaf_seconds)
    rule = view.agent.profile.screen.rules.get(view.reading.rule or "") if view.reading else None
    nonce, pressed = job.binding.nonce if job else None, 0

    def unchanged(view: View) -> bool:
        nonlocal pressed
        now, pressed = view.observation.dialog, pressed + 1
        if pressed > 1:
            return now is not None and blockers.same_occurrence(dialog, now)
        # The keys were worked out from where the selection stood, so that must not have moved either.
        menu = view.reading and view.reading.menu
        return now == dialog and isinstance(menu, Menu) and choice in (*menu.options, menu.approve, menu.deny)

    try:
        keyboard, keys = Keyboard(observer, context.clock, pane_id, generation, nonce), choice.keys
        while keys[0] in _ARROWS and len(keys) > 1 and not (rule and rule.options):
            keyboard.press(keys[:1], unchanged)
            _await_selection(context, keyboard, choice.label, keys := keys[1:])
        keyboard.press(keys, unchanged)
        return _await_going(context, pane_id, nonce, dialog)
    except Unreachable:
        # The keys may have landed, and what shows now may be the same question asked again.
        if pressed:
            context.past_dialogs.add(dialog.id)
        raise


def _answer_question(context: Context, view: View, choice: Option, text: str | None, job: Job | None) -> Dialog | None:
    """As `_choose`, for a question whose text field may be in the way, or may be what is meant."""
    generation, dialog, pane_id = view.observation.generation, view.observation.dialog, view.pane.id
    menu = view.reading.menu if view.reading else None
    assert generation and dialog and view.agent and menu
    context.clock.sleep(view.agent.profile.keys.deaf_seconds)
    nonce = job.binding.nonce if job else None
    keys = QuestionKeys(Keyboard(context.observer(), context.clock, pane_id, generation, nonce), context.clock, dialog)
    try:
        if text is None or menu.field is None:
            keys.choose(menu.options.index(choice), choice.keys)
        elif still_open := keys.write(menu.field, text):
            return still_open
        return _await_going(context, pane_id, nonce, dialog)
    except Unreachable:
        context.past_dialogs.add(dialog.id)
        raise


def _await_selection(context: Context, keyboard: Keyboard, label: str, keys_left: tuple[str, ...]) -> None:
    """After an arrow that was lost, Enter would choose another option. No key is ever sent twice."""
    began = context.clock.now()
    while True:
        view, _ = keyboard.look()
        options = view.reading.menu.options if view.reading and view.reading.menu else ()
        if any((option.label, option.keys) == (label, keys_left) for option in options):
            return
        if context.clock.now().since(began) > CONFIRM_SECONDS:
            raise Refused(f"nothing was chosen: the selection in {view.pane.id} did not move to {label!r}. Try again.")
        context.clock.sleep(_POLL_SECONDS)


def _end_denial(context: Context, pane_id: str, showing: Dialog) -> Dialog | None:
    """Some agents go on to ask for a reason, and deny nothing until that is answered too."""
    view, job = _look(context, pane_id)
    if not (view and view.agent and view.reading and view.reading.menu and view.observation.dialog):
        return showing
    rule, deny = view.agent.profile.screen.rules.get(view.reading.rule or ""), view.reading.menu.deny
    return _choose(context, view, view.observation.dialog, deny, job) if rule and rule.ends_denial and deny else showing


def _await_going(context: Context, pane_id: str, nonce: str | None, dialog: Dialog) -> Dialog | None:
    began = context.clock.now()
    while context.clock.now().since(began) < CONFIRM_SECONDS:
        context.clock.sleep(_POLL_SECONDS)
        after = context.observer().look(pane_id, nonce)
        showing = after.observation.dialog if after else None
        if showing is None:
            return None
        # A program may print its reply before it says that it is at work again. That is no new dialog.
        replying = showing.mark is None and context.clock.now().since(began) < _REPLY_SECONDS
        if not replying and not _lingers(dialog, showing):
            return showing
    raise Unreachable(f"the keys were sent, but the dialog in {pane_id} did not go. Look at the pane.")


def _lingers(answered: Dialog, showing: Dialog) -> bool:
    """The same question is still up, perhaps with the echo of our keys."""
    same_request = None in (answered.mark, showing.mark) or answered.mark == showing.mark
    pairs = zip(answered.options, showing.options, strict=False)
    was_ticked = any(before != after and unticked(before) == unticked(after) for before, after in pairs)
    return same_request and not was_ticked and blockers.only_echoed(answered, showing)


def _unblock(context: Context, job: Job, given: Answer) -> None:
    if context.engine.store.read(job.job_id).status == "running":
        context.engine.submit(job.job_id, Request("unblock", "watcher", job.attempt_id, answer=given))
