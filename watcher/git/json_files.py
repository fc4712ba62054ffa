"""Records that hold file names. A name need not be UTF-8, and only the standard library's JSON can hold such a one."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from watcher.files import write_whole

Record = TypeVar("Record")


def save_json(path: Path, value: object, durable: bool = True) -> None:
    write_whole(path, json.dumps(msgspec.to_builtins(value)).encode(), durable)


def load_json(path: Path, kind: type[Record]) -> Record:
    """Raises OSError and ValueError."""
    return msgspec.convert(json.loads(path.read_bytes()), kind)
