"""What is kept of a command's output. It has no secret in it, and a bounded size."""

import os
from collections.abc import Mapping

from policy.secrets import redact
from watcher.text import printable, strip_escapes

MAX_KEPT_BYTES = 1_000_000
TAIL_LINES = 60
_TAIL_CHARS = 6000
_HALF_BYTES = MAX_KEPT_BYTES // 2 - 100
_MARGIN_BYTES = 64 << 10
"""Read past each cut, so that a secret which lies across it is still found."""


def kept_output(descriptor: int, secrets: Mapping[str, str]) -> str:
    """All of it, or its start and its end with the cut marked."""
    size, part = os.fstat(descriptor).st_size, _HALF_BYTES + _MARGIN_BYTES

    def read(offset: int, length: int) -> bytes:
        text = os.pread(descriptor, length, offset).decode(errors="surrogateescape")
        return redact(strip_escapes(text), secrets).encode(errors="replace")

    if size > 2 * part:
        start, end = read(0, part), read(size - part, part)
    elif len(start := (end := read(0, size))) <= MAX_KEPT_BYTES:
        return start.decode()
    mark = f"\n[panewatch cut the middle here. The command printed {size} bytes.]\n".encode()
    return (start[:_HALF_BYTES] + mark + end[-_HALF_BYTES:]).decode(errors="ignore")


def last_lines(output: str) -> str:
    # A progress bar draws its line again and again.
    lines = [line.rstrip().rpartition("\r")[2] for line in output[-_TAIL_CHARS:].rstrip().split("\n")]
    starts_in_mid_line = len(output) > _TAIL_CHARS and len(lines) > 1
    return printable("\n".join(lines[starts_in_mid_line:][-TAIL_LINES:])).strip("\n")
