"""The steps of answering a question that has a text field. Each is seen on screen before the next is taken."""

import textwrap
from collections.abc import Callable

from policy.panes.observations import Dialog
from watcher.agents.keyboard import ENTER_DELAY_SECONDS, Keyboard
from watcher.agents.screen.grid import cells
from watcher.agents.screen.patterns import found
from watcher.agents.screen.screens import Menu, TextField
from watcher.agents.tracker import View
from watcher.clock import Clock
from watcher.errors import BadInput, Refused
from watcher.panes.backend import check_pasteable
from watcher.text import strip_escapes

STEP_SECONDS = 5.0
MAX_TEXT_CHARS = 10_000
_POLL_SECONDS = 0.05


def checked_text(text: str, field: TextField) -> str:
    """As it will be pasted. Text that pushed its question off the screen could not be seen to have arrived."""
    text = "\n".join(text.strip().splitlines())
    if not text or len(text) > MAX_TEXT_CHARS:
        raise BadInput(f"nothing was sent: an answer has 1 to {MAX_TEXT_CHARS} characters. Write one that does.")
    check_pasteable(text)
    columns = max(field.columns * len(text) // max(cells(text), 1), 1)
    if sum(len(textwrap.wrap(line, columns)) or 1 for line in text.split("\n")) > max(field.free_rows, 1):
        raise Refused("nothing was sent: the pane has no room to show so long an answer. Shorten it, or type it there.")
    # After a backslash, Enter starts a new line.
    return f"{text} " if text.endswith("\\") else text


class QuestionKeys:
    """Keys for one question, which are withheld once the pane shows anything else."""

    def __init__(self, keyboard: Keyboard, clock: Clock, dialog: Dialog) -> None:
        self._keyboard, self._clock, self._dialog = keyboard, clock, dialog

    def choose(self, position: int, keys: tuple[str, ...]) -> None:
        def keys_left(menu: Menu) -> tuple[str, ...]:
            return menu.options[position].keys

        self._move(keys, len(keys) - 1, keys_left)
        self._keyboard.press(keys[-1:], self._stands_at(keys[-1:], keys_left))

    def write(self, field: TextField, text: str) -> Dialog | None:
        """Returns the question if it stays open, as one with several choices does."""

        def keys_left(menu: Menu) -> tuple[str, ...] | None:
            return menu.field.keys if menu.field else None

        self._move(field.keys, len(field.keys), keys_left)
        self._keyboard.paste(text, self._stands_at(((), ""), lambda menu: (keys_left(menu), menu.typed)))

        def holds_text(view: View) -> bool:
            dialog, menu = view.observation.dialog, view.reading and view.reading.menu
            if not (dialog and isinstance(menu, Menu) and menu.typed and view.screen and view.agent):
                return False
            box, typed, whole = view.agent.profile.screen.box, _unspaced(menu.typed), _unspaced(text)
            is_whole = whole.startswith(typed) and whole in _unspaced(strip_escapes(view.screen.text))
            is_collapsed = box is not None and found(box.typed, menu.typed)
            same = (dialog.mark, dialog.options[0]) == (self._dialog.mark, self._dialog.options[0])
            return same and (is_whole or is_collapsed)

        self._clock.sleep(ENTER_DELAY_SECONDS)
        view = self._await(holds_text, "the text was pasted but not submitted: it does not show in full")
        if field.stays_open:
            return view.observation.dialog
        self._keyboard.press(("Enter",), holds_text)
        return None

    def _move(self, keys: tuple[str, ...], count: int, keys_left: Callable[[Menu], object]) -> None:
        for done in range(count):
            self._keyboard.press(keys[done : done + 1], self._stands_at(keys[done:], keys_left))
            self._await(self._stands_at(keys[done + 1 :], keys_left), "nothing was chosen: the selection did not move")

    def _stands_at(self, expected: object, read: Callable[[Menu], object]) -> Callable[[View], bool]:
        def stands(view: View) -> bool:
            dialog, menu = view.observation.dialog, view.reading and view.reading.menu
            same = dialog is not None and dialog.id == self._dialog.id
            return same and isinstance(menu, Menu) and read(menu) == expected

        return stands

    def _await(self, reached: Callable[[View], bool], failure: str) -> View:
        began = self._clock.now()
        while not reached(view := self._keyboard.look()[0]):
            if self._clock.now().since(began) > STEP_SECONDS:
                raise Refused(f"{failure} in {view.pane.id}. Look at the pane: `panewatch jump {view.pane.id}`.")
            self._clock.sleep(_POLL_SECONDS)
        return view


def _unspaced(text: str) -> str:
    return "".join(text.split())
