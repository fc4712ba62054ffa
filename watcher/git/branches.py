"""The branches that tasks land on, and those that keep unfinished work. No other ref of the user's is written."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from watcher.errors import BadInput, Refused
from watcher.git.command import Git, TreeUnreadable
from watcher.git.objects import common_dir, resolve, settings
from watcher.text import has_controls, one_line

HEADS = "refs/heads/"
_MAX_NAME_BYTES = 200
# While one of these names a branch, HEAD is detached, and git will come back to that branch.
_HOLDING_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START")

Move = Literal["moved", "tip_moved", "checked_out"]


def branch_names(git: Git) -> list[str]:
    return git.line("for-each-ref", "--format=%(refname:lstrip=2)", HEADS).split("\n")


def tip_of(git: Git, branch: str) -> str | None:
    rows = git.line("for-each-ref", "--format=%(refname) %(objectname)", HEADS + branch).split("\n")
    return next((row.rpartition(" ")[2] for row in rows if row.startswith(f"{HEADS}{branch} ")), None)


def require_tip(git: Git, branch: str) -> str:
    if tip := tip_of(git, branch):
        return tip
    raise Refused(f"the branch {branch!r} is gone. Make it again with `git branch`, and retry the task.")


def checked_out_in(git: Git, branch: str) -> str | None:
    """The work tree that has it, also in the middle of a rebase or a bisection."""
    names, top = {branch.casefold(), (HEADS + branch).casefold()}, ""
    tops = []
    for row in git.words("worktree", "list", "--porcelain", "-z"):
        key, _, value = row.partition(" ")
        if key == "worktree":
            tops.append(top := value)
        elif key == "branch" and value.casefold() in names:
            return top
    shared = Path(common_dir(git))
    for folder in (shared, *shared.glob("worktrees/*")):
        if any(names.intersection(_text(folder / name).casefold().split("\n")) for name in _HOLDING_FILES):
            return tops[0] if folder == shared else os.path.dirname(_text(folder / "gitdir"))
    return None


def _text(file: Path) -> str:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.fsdecode(file.read_bytes()).strip()
    return ""


def starting_tip(git: Git, branch: str) -> str:
    """The commit that its first task would start from. It changes nothing, and refuses a branch that cannot serve."""
    _check_name(git, branch)
    if top := checked_out_in(git, branch):
        raise Refused(
            f"the branch {branch!r} is checked out in {top}, and panewatch never moves such a branch. "
            "Switch to another branch there, or choose another with --branch."
        )
    if tip := tip_of(git, branch) or resolve(git, "HEAD^{commit}"):
        return tip
    raise Refused(f"{git.top} has no commit yet, so tasks have nothing to start from. Make a first commit.")


def _check_name(git: Git, branch: str) -> None:
    bad = BadInput(f"{one_line(branch, 80)!r} cannot name a branch. Use letters, digits and any of - _ / in --branch.")
    is_odd = branch in ("HEAD", "@") or branch.startswith(("-", "refs/")) or has_controls(branch)
    if is_odd or len(os.fsencode(branch)) > _MAX_NAME_BYTES:
        raise bad
    try:
        git.run("check-ref-format", HEADS + branch)
    except TreeUnreadable as error:
        raise bad from error
    ours = f"{branch.casefold()}/"
    for row in git.line("for-each-ref", "--format=%(refname:lstrip=2) %(symref)", HEADS).split("\n"):
        other, _, target = row.partition(" ")
        theirs = f"{other.casefold()}/"
        if target if other == branch else (ours.startswith(theirs) or theirs.startswith(ours)):
            raise Refused(f"the name {branch!r} clashes with {target or other!r}. Name another branch with --branch.")


def open_branch(git: Git, branch: str, start: str) -> str:
    """Makes it at `start` if it is new. Its tip."""
    if tip_of(git, branch) is None:
        move_branch(git, branch, None, start)
    return require_tip(git, branch)


def move_branch(git: Git, branch: str, old: str | None, new: str) -> Move:
    """Only if it is still at `old`. None is a branch that does not exist."""
    if checked_out_in(git, branch):
        return "checked_out"
    try:
        git.run("update-ref", "--no-deref", "-m", "panewatch", HEADS + branch, new, old or "", **settings())
    except TreeUnreadable:
        if (tip := tip_of(git, branch)) == old:
            raise
        return "moved" if tip == new else "tip_moved"
    return "moved"


def delete_branch(git: Git, branch: str, commit: str) -> bool:
    """Whether it is gone. One that is no longer at the commit that we recorded is the user's now."""
    tip = tip_of(git, branch)
    if tip == commit and not checked_out_in(git, branch):
        git.run("update-ref", "--no-deref", "-d", HEADS + branch, commit)
        return True
    return tip is None


def signing_notice(git: Git, branch: str, start: str) -> str | None:
    """For a user whose commits are signed as a rule."""
    if git.line("config", "--type=bool", "--default=false", "commit.gpgSign") != "true":
        return None
    return (
        f"The commits on {branch} will not be signed. Once you have read them, check out that branch and run "
        f"`git rebase --force-rebase --gpg-sign {start[:12]}`."
    )


def uncommitted_files(git: Git) -> list[str]:
    """Of the user's checkout, which no task will see. A new folder counts as one."""
    flags = "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"
    return sorted({row[3:] for row in git.words("status", *flags) if "/.mam/" not in f"/{row[3:]}"})
