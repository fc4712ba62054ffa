"""Dialogs seen during an attempt, and the evidence that clears them. A dialog going away is not evidence."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from policy.panes.observations import AgentEvent, Dialog

WORKER_MARK = "worker"
"""The mark of a blocker that the worker reported, with no dialog seen."""
CLEARED_KEPT = UNRESOLVED_KEPT = 100
FOLDED = Dialog("earlier", "question", "Earlier dialogs, too many to keep, were never seen answered.", (), "earlier")
"""Stands for the oldest unresolved ones. Only a person's word for all of them clears it."""
SUMMARY_CHARS = 160
_ECHO_CHARS = 3
REDRAW_SECONDS = 1.0
"""A dialog can stay on screen this long after the agent has recorded its answer."""

Clearance = Literal["approved", "denied", "answered", "already_answered", "agent_record"]


class Blocker(Struct, frozen=True, omit_defaults=True):
    dialog: Dialog
    seen_at: float
    cleared_by: Clearance | None = None


class Answer(Struct, frozen=True):
    how: Clearance
    dialog: Dialog | None = None
    """None for `already_answered`, which speaks for every dialog that is no longer on screen."""
    sent_at: float | None = None
    """When our keys went out. What was seen from then on is the same dialog, reacting."""
    showing: Dialog | None = None
    """The dialog on screen afterwards, which this answer says nothing about."""


def same_occurrence(first: Dialog, second: Dialog) -> bool:
    """True also when one is a redraw of the other: wrapped anew, scrolled, or drawn only in part."""
    if first.id == second.id:
        return True
    if first.mark is not None and second.mark is not None and not (first.mark == second.mark and first.mark_is_shared):
        return first.mark == second.mark != WORKER_MARK
    if first.repeat != second.repeat:
        return False
    if _stops_short_of(first, second) or _stops_short_of(second, first):
        return True
    shorter, longer = sorted((_unspaced(dialog.text) for dialog in (first, second)), key=len)
    # A prompt with its answer half typed offers no options.
    same_options = first.options == second.options or (bool(shorter) and () in (first.options, second.options))
    return same_options and (shorter in longer or only_echoed(first, second))


def _stops_short_of(part: Dialog, whole: Dialog) -> bool:
    """`part` was caught while its options were being drawn.

    They come last, so it must have all of the question. The rows that followed may have pushed the start out of view.
    """
    question = _unspaced(whole.text)
    if not (question and part.options and _unspaced(part.text).endswith(question)):
        return False
    *drawn, cut = map(_unspaced, part.options)
    labels = [_unspaced(label) for label in whole.options]
    if len(labels) <= len(drawn) or labels[: len(drawn)] != drawn:
        return False
    # An option's number is drawn before its label.
    return labels[len(drawn)].startswith(cut) or f"{len(part.options)}.".startswith(cut)


def _unspaced(text: str) -> str:
    return "".join(text.split())


def only_echoed(before: Dialog, after: Dialog) -> bool:
    """Nothing is new but the echo of a key or two, which may have pushed the first lines out of view."""
    old, new = _unspaced(before.text), _unspaced(after.text)
    kept = (new[: len(new) - echoed] for echoed in range(min(_ECHO_CHARS, len(new)) + 1))
    return any(old.endswith(text) and 2 * len(text) >= len(old) for text in kept)


def unresolved(blockers: tuple[Blocker, ...]) -> tuple[Blocker, ...]:
    return tuple(blocker for blocker in blockers if blocker.cleared_by is None)


def add(blockers: tuple[Blocker, ...], new: Blocker) -> tuple[Blocker, ...]:
    folded = unresolved((*blockers, new))[: 1 - UNRESOLVED_KEPT]
    if len(folded) < 2:
        return (*blockers, new)
    kept = (blocker for blocker in blockers if blocker not in folded and blocker.dialog.id != FOLDED.id)
    return (Blocker(FOLDED, folded[0].seen_at), *kept, new)


def is_known(blockers: tuple[Blocker, ...], dialog: Dialog) -> bool:
    """This occurrence already set a blocker, or was already answered."""
    if any(blocker.dialog.id == dialog.id for blocker in blockers):
        return True
    return bool(blockers) and blockers[-1].cleared_by is None and same_occurrence(blockers[-1].dialog, dialog)


def summary(dialog: Dialog) -> str:
    """A long dialog keeps its end, where the question is."""
    words = " ".join(dialog.text.split())
    words = words if len(words) <= SUMMARY_CHARS else f"…{words[-SUMMARY_CHARS:]}"
    kind = f"{dialog.kind}, shown only in part" if dialog.cut else dialog.kind
    return f"{kind}: {words}" if words else kind


def clear(blockers: tuple[Blocker, ...], answer: Answer, now: float) -> tuple[Blocker, ...]:
    """Mark what `answer` covers. An answered dialog that set no blocker yet is remembered, so that it never will."""
    if answer.dialog is not None and not is_known(blockers, answer.dialog):
        blockers = (*blockers, Blocker(answer.dialog, now))
    covered = _covered(blockers, answer, now)
    updated = [_cleared(blocker, answer.how) if blocker in covered else blocker for blocker in blockers]
    forgotten = [blocker for blocker in updated if blocker.cleared_by][:-CLEARED_KEPT]
    return tuple(blocker for blocker in updated if blocker not in forgotten)


def _covered(blockers: tuple[Blocker, ...], answer: Answer, now: float) -> list[Blocker]:
    waiting = unresolved(blockers)
    if answer.dialog is None:
        return [blocker for blocker in waiting if not _is_showing(blocker, answer.showing)]
    waiting = tuple(blocker for blocker in waiting if blocker.dialog != FOLDED)
    exact = [blocker for blocker in waiting if blocker.dialog.id == answer.dialog.id]
    redrawn = [blocker for blocker in waiting if same_occurrence(blocker.dialog, answer.dialog)]
    covered = exact or redrawn[-1:]
    if answer.sent_at is not None:
        # The watcher may have read the agent's record of our own keys first.
        covered += [b for b in blockers if b.cleared_by == "agent_record" and b.dialog.id == answer.dialog.id]
        covered += [
            blocker
            for blocker in waiting
            if blocker.dialog.mark == WORKER_MARK
            or (answer.sent_at <= blocker.seen_at <= now and not _is_showing(blocker, answer.showing))
        ]
    return covered


def _is_showing(blocker: Blocker, showing: Dialog | None) -> bool:
    return showing is not None and same_occurrence(blocker.dialog, showing)


def _cleared(blocker: Blocker, how: Clearance) -> Blocker:
    return Blocker(replace(blocker.dialog, text=blocker.dialog.text[-SUMMARY_CHARS:]), blocker.seen_at, how)


def decided_in_record(
    blockers: tuple[Blocker, ...], history: tuple[AgentEvent, ...], showing: Dialog | None
) -> list[Blocker]:
    """The unresolved blockers for which the agent recorded a person's decision.

    Each decision accounts for one dialog, the latest seen before it. Dialogs that we answered take part in the
    pairing, so that their decisions cannot clear an older one.
    """
    seen = (blocker for blocker in blockers if blocker.dialog.mark not in (WORKER_MARK, FOLDED.mark))
    free = [blocker for blocker in seen if blocker.cleared_by or not _is_showing(blocker, showing)]
    decided = []
    for agent_event in history:
        if agent_event.kind not in ("allowed", "denied"):
            continue
        before = [blocker for blocker in free if (agent_event.asked_at or 0) <= blocker.seen_at <= agent_event.at]
        lingering = [blocker for blocker in free if 0 < blocker.seen_at - agent_event.at <= REDRAW_SECONDS]
        if agent_event.asked_at:
            # The call may have asked nothing, and a dialog with a mark that follows it is the next call's.
            lingering = [blocker for blocker in lingering if blocker.dialog.mark is None]
        # A tool call's outcome speaks for every dialog that the call raised.
        for blocker in (before if agent_event.asked_at else before[-1:]) or lingering[:1]:
            free.remove(blocker)
            decided.append(blocker)
    return [blocker for blocker in decided if blocker.cleared_by is None]
