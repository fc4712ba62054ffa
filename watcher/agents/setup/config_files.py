"""Reads and writes the user's own config files."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from watcher.errors import BadInput
from watcher.files import make_private, storage, write_whole

LARGEST_CONFIG_BYTES = 16 * 2**20


def read_config(path: Path) -> str | None:
    with storage("read", path), understood(path):
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > LARGEST_CONFIG_BYTES:
            raise ValueError(f"it is not a regular file of at most {LARGEST_CONFIG_BYTES >> 20} MB")
        return path.read_bytes().decode()


def write_config(path: Path, text: str | None) -> None:
    """Through any link, keeping the mode, and whole or not at all. None removes the file."""
    with storage("write", path):
        if text is None:
            path.unlink()
            return
        target = path.resolve()
        make_private(target.parent)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".panewatch-") as scratch:
            new = Path(scratch, target.name)
            write_whole(new, text.encode())
            if target.exists():
                os.chown(new, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, new)
            new.replace(target)


@contextlib.contextmanager
def understood(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise BadInput(f"cannot edit {path}: {error}. Nothing was changed; correct that and try again.") from error
