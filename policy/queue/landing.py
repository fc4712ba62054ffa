"""What stands between a task's work and its branch."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from policy.wording import and_more

GITLINK = "160000"
MARKER_PATTERN = r"^(<{7,}|>{7,}|[|]{7,}|={7})([[:space:]]|$)"
"""For git, to find the files that `has_new_marker` must read."""
_MARKER = re.compile(rb"^(?:(?:<{7,}|>{7,}|\|{7,})(?: [^\r\n]*)?|={7})(?=\r?$)", re.MULTILINE)
_MUST_RUN = re.compile(r"crypt|lfs|sops|secret|vault|\bage\b")
NO_FILTER = ("unspecified", "unset", "set")

ConflictKind = Literal["marked", "binary", "filtered", "deleted", "submodule"]
ObstacleKind = Literal["inner_work", "unfiltered", "untouched", "undone_bump", "conflict", "marker", "new_filter"]
Remedy = Literal["person", "follow_up", "catch_up"]

_OBSTACLES: dict[ObstacleKind, tuple[Remedy, str]] = {
    "inner_work": (
        "person",
        "These repositories inside the task's tree have edits or unpushed commits, which would go with the tree: {}. "
        "Commit and push them, or undo them.",
    ),
    "unfiltered": (
        "person",
        "These files would be committed without their git filter, perhaps as plain text: {}. "
        "Check `.gitattributes`, unlock or install the filter, and run `panewatch trust`.",
    ),
    "untouched": (
        "person",
        "The agent did not choose between two versions of: {}. "
        "Put the right one in the task's tree, or `touch` the one that is there.",
    ),
    "undone_bump": (
        "person",
        "The task would undo another task's update of these submodules: {}. Check out a commit there that has both.",
    ),
    "conflict": ("follow_up", "The task conflicts with the branch in: {}."),
    "marker": ("follow_up", "Conflict markers are left in: {}. Resolve each conflict, and remove its markers."),
    "new_filter": ("catch_up", "The branch has since changed the git filter of: {}."),
}
_UNMARKED: dict[ConflictKind, str] = {
    "binary": "git cannot merge it line by line",
    "filtered": "git stores it through a filter, such as git-crypt or LFS",
    "deleted": "one side changed it, and the other deleted, moved or replaced it",
    "submodule": "each side moved this submodule to another commit",
}


class Obstacle(Struct, frozen=True):
    kind: ObstacleKind
    paths: tuple[str, ...]

    @property
    def remedy(self) -> Remedy:
        return _OBSTACLES[self.kind][0]

    @property
    def sentence(self) -> str:
        return _OBSTACLES[self.kind][1].format(", ".join(map(repr, self.paths[:10])) + and_more(len(self.paths), 10))


class Conflict(Struct, frozen=True):
    path: str
    kind: ConflictKind
    on_branch: str | None
    """The mode and object id, or None if that side has no such file."""
    in_task: str | None

    @property
    def left_in_tree(self) -> str | None:
        """Of one that has no markers. The task's version is nowhere else, but a submodule's update is never undone."""
        return (self.on_branch or self.in_task) if self.kind == "submodule" else (self.in_task or self.on_branch)


class Kept(Struct, frozen=True):
    branch: str
    commit: str
    conflicts: tuple[Conflict, ...] = ()
    """Those that were still open, and that a retry must not take for settled."""


class Identity(Struct, frozen=True):
    author_name: str
    author_email: str
    committer_name: str
    committer_email: str


def conflict_kind(on_branch: str | None, in_task: str | None, filter_name: str, has_markers: bool) -> ConflictKind:
    if any(side and side.startswith(GITLINK) for side in (on_branch, in_task)):
        return "submodule"
    if not on_branch or not in_task:
        return "deleted"
    if filter_name not in NO_FILTER:
        return "filtered"
    return "marked" if has_markers else "binary"


def has_new_marker(before: bytes, after: bytes, had_conflict: bool = False) -> bool:
    """A row of `=` alone also underlines a heading, so it counts only where we put markers."""
    new = Counter(_MARKER.findall(after)) - Counter(_MARKER.findall(before))
    return b"\0" not in after[:8000] and any(had_conflict or not row.startswith(b"=") for row in new)


def lacks_filter(name: str, running: Collection[str], untrusted: Collection[str]) -> bool:
    """Git passes over a filter that is not set up, which is harmless unless it encrypts or keeps big files out."""
    return name not in running and (name in untrusted or _MUST_RUN.search(name) is not None)


def loses_encryption(before: str, after: str) -> bool:
    return before != after and before != "lfs" and _MUST_RUN.search(before) is not None


def version_file(folder: str, side: Literal["branch", "task"], path: str) -> str:
    return f"{folder}/{side}/{path}"


def conflict_advice(conflict: Conflict, folder: str) -> str:
    """For the agent. `folder` has both versions."""
    if conflict.kind == "marked":
        return f"{conflict.path!r} has conflict markers. Keep what both sides meant, and remove the markers."
    theirs = repr(version_file(folder, "branch", conflict.path)) if conflict.on_branch else "no such file"
    yours = repr(version_file(folder, "task", conflict.path)) if conflict.in_task else "no such file"
    todo = "Write the right content there, even if it is there already, or remove the file."
    if conflict.kind == "submodule":
        todo = "Check out a commit there that has both."
    return f"{conflict.path!r} conflicts: {_UNMARKED[conflict.kind]}. The branch's: {theirs}. Yours: {yours}. {todo}"
