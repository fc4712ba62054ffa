"""Nobody approves what they cannot read: what may be chosen from a dialog that is cut."""

import re

from policy.panes.observations import APPROVABLE, Dialog

CUT_NOTE = "Only a part of this dialog can be read from here, so it cannot be approved. Read it in its pane."
_REFUSES = re.compile(r"(n|no|deny|reject|cancel)(?![\w-])", re.IGNORECASE)
_CONSENTS = re.compile(r"(y|yes|ok|accept|allow|always|approve|confirm|continue|proceed|run)\b", re.IGNORECASE)


def can_be_approved(dialog: Dialog) -> bool:
    return dialog.kind in APPROVABLE and not dialog.cut


def can_be_offered(dialog: Dialog, label: str) -> bool:
    return label not in dialog.keyless and can_be_chosen(dialog, label)


def pane_only_note(dialog: Dialog) -> str | None:
    labels = [label for label in dialog.keyless if label != dialog.text_option]
    if not labels:
        return None
    if len(labels) == len(dialog.options):
        return "This menu cannot be answered from here. Answer it in its pane."
    return f"Only in the pane can you choose: {'; '.join(labels)}"


def can_be_chosen(dialog: Dialog, label: str) -> bool:
    """In a request for permission, any option but a plain no may approve. Elsewhere, one that says yes does."""
    if not dialog.cut:
        return True
    return bool(_REFUSES.match(label)) if dialog.kind in APPROVABLE else not _CONSENTS.match(label)
