"""A patch that git wrote, file by file."""

import codecs
import re
from itertools import pairwise
from mmap import mmap
from typing import Literal

from msgspec import Struct

BIG_FILE = "4m"
"""A larger file is named in a diff as a binary one is, and never read into it."""
COMPARE = "-c", f"core.bigFileThreshold={BIG_FILE}", "diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"
_START = re.compile(rb"^diff --git ", re.MULTILINE)
_CUT_MARK = b"\\ panewatch left out the rest of this file's diff, which is too large.\n"
_RENAME = re.compile(rb"^rename from (.*)\nrename to (.*)$", re.MULTILINE)

FileStatus = Literal["added", "removed", "renamed", "changed"]


class ChangedFile(Struct, frozen=True):
    path: str
    status: FileStatus
    insertions: int
    deletions: int
    binary: bool
    """Or too large, or encrypted, so it has no lines to show."""
    cut: bool
    """Its end is left out, and so are those lines from the counts."""
    old_path: str | None = None


def _spans(patch: bytes | mmap) -> list[tuple[int, int]]:
    return list(pairwise([*(match.start() for match in _START.finditer(patch)), len(patch)]))


def within(patch: bytes | mmap, max_bytes: int) -> bytes:
    """Only the largest files are cut, so that each keeps its name and no small one is lost to a large one."""
    spans, room = _spans(patch), max_bytes
    for number, size in enumerate(sorted(end - start for start, end in spans)):
        if size > (share := room // (len(spans) - number)):
            return b"".join(_at_most(patch, start, end, share) for start, end in spans)
        room -= size
    return patch[:]


def _at_most(patch: bytes | mmap, start: int, end: int, size: int) -> bytes:
    if end - start <= size or (hunks := patch.find(b"\n@@ ", start, end)) < 0:
        return patch[start:end]
    return patch[start : max(hunks, patch.rfind(b"\n", start, start + max(size - len(_CUT_MARK), 0))) + 1] + _CUT_MARK


def by_file(patch: bytes) -> list[tuple[ChangedFile, bytes]]:
    return [(_describe(part), part) for part in (patch[start:end] for start, end in _spans(patch))]


def _describe(part: bytes) -> ChangedFile:
    header, _, hunks = part.partition(b"\n@@ ")
    status: FileStatus = (
        "added" if b"\nnew file mode " in header else "removed" if b"\ndeleted file mode " in header else "changed"
    )
    if renamed := _RENAME.search(header):
        status, path, old_path = "renamed", _unquoted(renamed[2]), _unquoted(renamed[1])
    else:
        # The line names one path twice.
        names = header.partition(b"\n")[0].removeprefix(b"diff --git ")
        path, old_path = _unquoted(names[: len(names) // 2]).removeprefix("a/"), None
    counts = hunks.count(b"\n+"), hunks.count(b"\n-")
    return ChangedFile(path, status, *counts, b"\nBinary files " in header, part.endswith(b"\n" + _CUT_MARK), old_path)


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="backslashreplace")
