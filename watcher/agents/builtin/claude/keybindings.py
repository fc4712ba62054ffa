"""Which keys send a prompt, when the user's `keybindings.json` gives Enter another meaning."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from watcher.agents.records.jsonlines import Stamp, stamp

_SUBMITTING = ("chat:submit", "chat:queueSubmit")
_DEFAULTS = {"enter": "chat:submit", "ctrl+x enter": "chat:queueSubmit"}
_SYNONYMS = {"return": "enter", "control": "ctrl", "alt": "meta", "opt": "meta", "option": "meta"}
_TMUX_NAMES = {"enter": "Enter", "meta+enter": "M-Enter"} | {
    f"{modifier}+{letter}": f"{prefix}-{letter}"
    for modifier, prefix in (("ctrl", "C"), ("meta", "M"))
    for letter in "abefgjklnoprstuvwxy"
}
"""Only keys that every terminal can send, and that mean nothing else to it. Shift+Enter would arrive as Enter."""


class _Block(Struct):
    context: str
    bindings: dict[str, str | None]


class _Bindings(Struct):
    bindings: list[_Block]


class Keybindings:
    def __init__(self, config_folder: str) -> None:
        self._path = Path(config_folder, "keybindings.json")
        self._stamp: Stamp | None = None
        self.submit_keys: tuple[str, ...] | None = None
        """None while Enter does it. Empty when no key that we can press does."""

    def refresh(self) -> bool:
        now = stamp(str(self._path))
        if now == self._stamp:
            return False
        self._stamp, self.submit_keys = now, _submit_keys(_DEFAULTS | self._in_chat())
        return True

    def _in_chat(self) -> dict[str, str | None]:
        try:
            text = self._path.read_text("utf-8-sig") if self._path.is_file() else ""
            blocks = msgspec.json.decode(text, type=_Bindings).bindings
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return {}  # Claude, too, then keeps its defaults
        chat = (block.bindings for block in blocks if block.context == "Chat")
        return {_plain(chord): action for bindings in chat for chord, action in bindings.items()}


def _plain(chord: str) -> str:
    return re.sub(r"\w+", lambda word: _SYNONYMS.get(word[0], word[0]), " ".join(chord.lower().split()))


def _submit_keys(bindings: dict[str, str | None]) -> tuple[str, ...] | None:
    if bindings["enter"] in _SUBMITTING:
        return None
    chords = [chord.split() for action in _SUBMITTING for chord, bound in bindings.items() if bound == action]
    pressable = (chord for chord in chords if chord and all(key in _TMUX_NAMES for key in chord))
    return tuple(_TMUX_NAMES[key] for key in next(pressable, ()))
