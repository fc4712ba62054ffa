"""Screens on disk: NAME.txt (plain) or NAME.ansi (styled), with the title and cursor in NAME.json."""

from pathlib import Path

import msgspec

from watcher.agents.screen.screens import Cursor, Screen
from watcher.errors import BadInput
from watcher.text import strip_escapes

MAX_SCREEN_BYTES = 8 * 1024 * 1024


class _Sidecar(msgspec.Struct):
    """All that is read from the .json; its label must never reach the classifier."""

    pane_title: str | None = None
    cursor: Cursor | None = None


def load_screen(path: Path) -> Screen:
    if path.suffix.lower() == ".json":
        raise BadInput(f"{path} is not a screen. Name the .txt or .ansi file beside it.")
    text = _read(path)
    sidecar = path.with_suffix(".json")
    if not sidecar.exists():
        return Screen(text)
    try:
        details = msgspec.json.decode(_read(sidecar), type=_Sidecar)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{sidecar}: {error}. Correct it, or remove it to go without title and cursor.") from error
    return Screen(text, details.pane_title or "", details.cursor)


def save_screen(screen: Screen, folder: Path, name: str, notes: dict[str, str | None]) -> list[Path]:
    """Write the three files, under a numbered name if `name` is taken. `notes` go into the .json."""
    details = {**notes, "pane_title": screen.title, "cursor": screen.cursor}
    contents = {
        ".txt": "\n".join(row.rstrip(" ") for row in strip_escapes(screen.text).split("\n")),
        ".ansi": screen.text,
        ".json": msgspec.json.format(msgspec.json.encode(details), indent=1).decode() + "\n",
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stem, copies = name, 1
        while any((folder / f"{stem}{suffix}").exists() for suffix in contents):
            copies += 1
            stem = f"{name}-{copies}"
        for suffix, content in contents.items():
            with (folder / f"{stem}{suffix}").open("x", encoding="utf-8") as file:
                file.write(content)
    except OSError as error:
        raise BadInput(f"cannot save a screen in {folder}: {error.strerror}. Name a folder you can write.") from error
    return [folder / f"{stem}{suffix}" for suffix in contents]


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SCREEN_BYTES + 1)
        if len(data) > MAX_SCREEN_BYTES:
            raise BadInput(f"{path} is over {MAX_SCREEN_BYTES // 2**20} MiB, which no screen is. Check the path.")
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
