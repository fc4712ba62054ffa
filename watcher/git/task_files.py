"""Writing the files of a task's tree and of its submodules. Each function may be run again after it was cut short."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from policy.queue.landing import GITLINK
from watcher.git import disk
from watcher.git.checkout import Checkout, borrowed_history, make_git_folder
from watcher.git.command import Git, TreeUnreadable, lines
from watcher.git.content import gitlinks, included_files
from watcher.git.objects import common_dir, contains, differences, resolve, settings
from watcher.git.snapshot import Tree, TreeState

_KNOWN = "refs/panewatch/"
"""In a task's submodule: commits that the agent did not make."""
_COPIED_SETTINGS = ("filter.", "lfs.", "user.", "submodule.", "core.autocrlf", "core.eol")
_NETWORK_VARIABLES = ("ssh_auth_sock", "git_ssh", "git_ssl", "ssl_cert", "http_proxy", "https_proxy", "no_proxy")
_HALF_DONE = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-apply")
_LOCKS = ("index.lock", "HEAD.lock")


def copy_keys(source: Git, git_dir: str) -> None:
    """git-crypt looks in each work tree's own git folder. A link would let `git-crypt lock` remove the user's key."""
    for folder in (source.git_dir, common_dir(source)):
        if os.path.isdir(f"{folder}/git-crypt"):
            shutil.copytree(f"{folder}/git-crypt", f"{git_dir}/git-crypt", dirs_exist_ok=True)
            return


def check_out(user: Tree, task: Tree, folder: str, before: str | None, after: str) -> None:
    """Files, index and HEAD of the repository at `folder`, from what `before` holds to the commit `after`."""
    git = task.git(folder)
    for name in (*_LOCKS, *_HALF_DONE):
        disk.remove(f"{git.git_dir}/{name}")
    changes = differences(git, before, after) if before else {}
    checkout = Checkout(git, git.top, Path(git.git_dir, "index"))
    for path, (old, new) in changes.items():
        if old and not (old.startswith(GITLINK) and new and new.startswith(GITLINK)):
            disk.remove_inside(git.top, path)
    checkout.move_to(after)
    checkout.write(checkout.stale())
    for path, pin in gitlinks(git, after).items():
        disk.make_folder(git.top, path)
        if before is None or path in changes:
            old = changes.get(path, (None, None))[0]
            _move_submodule(user, task, folder, path, old.split()[1] if old and old.startswith(GITLINK) else None, pin)
    git.run("update-ref", "--no-deref", "HEAD", after, **settings())


def _move_submodule(user: Tree, task: Tree, parent: str, path: str, before: str | None, pin: str) -> None:
    folder = f"{parent}{path}/"
    if before is None or not task.has_repository(folder):
        before = None
        disk.remove(f"{task.top}/{folder}")
        disk.make_folder(task.top, folder)
        if user.has_repository(folder):
            _borrow(user.git(folder), f"{task.top}/{folder}.git")
        elif not _clone(task, parent, path):
            return
    git = task.git(folder)
    if not resolve(git, pin):
        _from_network(task, git, folder, "fetch", "--no-recurse-submodules", "origin")
    if not resolve(git, pin):
        _from_network(task, git, folder, "fetch", "--no-recurse-submodules", "origin", pin)
    git.run("update-ref", _KNOWN + pin, pin)
    check_out(user, task, folder, before, pin)


def _borrow(source: Git, git_dir: str) -> None:
    """A repository that reads the user's objects. In a linked tree, `git submodule update` would edit their config."""
    files = borrowed_history(source)
    refs = [row for row in files["packed-refs"].split("\n") if row and " refs/heads/" not in row]
    refs += [row.replace(" refs/", f" {_KNOWN}", 1) for row in refs if " refs/tags/" in row]
    make_git_folder(Path(git_dir), files | {"packed-refs": lines(refs)})
    copied = [("lfs.storage", f"{common_dir(source)}/lfs")]
    for key, _, value in (row.partition("\n") for row in source.words("config", "--local", "--list", "-z")):
        if key.startswith(_COPIED_SETTINGS) or (key.startswith("remote.") and key.endswith((".url", ".fetch"))):
            copied.append((key, value))
    for key, value in copied:
        source.run("config", "--file", f"{git_dir}/config", "--add", key, value)
    copy_keys(source, git_dir)


def _clone(task: Tree, parent: str, path: str) -> bool:
    """False for one that git too would leave empty. With no `--init`, the shared config is not written."""
    git = task.git(parent)
    has_list = os.path.isfile(f"{git.top}/.gitmodules")
    rows = git.words("config", "--file", ".gitmodules", "--list", "-z") if has_list else []
    if any(row.endswith(f".path\n{path}") for row in rows):
        _from_network(task, git, parent + path, "submodule", "update", "--", f":(literal){path}")
    return task.has_repository(f"{parent}{path}/")


def _from_network(task: Tree, git: Git, folder: str, *command: str) -> None:
    environ = {name: value for name, value in task.environ.items() if name.lower().startswith(_NETWORK_VARIABLES)}
    allows_files = git.line("config", "--default=", "protocol.file.allow") == "always"
    environ |= {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git" + ":file" * allows_files, "GIT_TERMINAL_PROMPT": "0"}
    try:
        git.run(*command, **environ, **settings("submodule.active=.", "gc.auto=0", "maintenance.auto=false"))
    except TreeUnreadable as error:
        raise TreeUnreadable(
            f"the submodule {folder.rstrip('/')!r} cannot be fetched: {str(error).rstrip('.')}. Run "
            "`git submodule update --init --recursive` in your checkout and `git fetch` in the submodule, then retry."
        ) from error


def share_submodule_commits(user: Tree, task: Tree, now: TreeState) -> None:
    """What the agent fetched goes into the user's object store, for the clean tree and the next task. No ref moves."""
    for folder, head in now.inner.items():
        if head and user.has_repository(folder) and not resolve(theirs := user.git(folder), head):
            pack = f"{common_dir(theirs)}/objects/pack/pack"
            task.git(folder).run("pack-objects", "--quiet", "--revs", "--local", pack, stdin=f"{head}\n")


def inner_work(task: Tree, now: TreeState) -> list[str]:
    """The repositories inside the tree that have edits or unpushed commits, or that cannot be read."""
    found = set(now.unread)
    for folder in now.inner:
        inside = (path for path in now.dirty if path.startswith(folder) and path != folder)
        asked = "rev-list", "-1", "--ignore-missing", "HEAD", "refs/stash", "--branches", "--not", "--remotes"
        if any(inside) or task.git(folder).line(*asked, f"--glob={_KNOWN}*", "--"):
            found.add(folder)
    return sorted(folder.rstrip("/") for folder in found)


def undone_bumps(task: Tree, git: Git, start: str, tip: str, tree: str) -> list[str]:
    """The submodules that moved on the branch since `start`, and that `tree` moves to a commit without that."""
    first, theirs, ours = (gitlinks(git, one) for one in (start, tip, tree))
    moved = (path for path, pin in theirs.items() if first.get(path) != pin and ours.get(path, pin) != pin)
    return [
        path
        for path in moved
        if not (task.has_repository(f"{path}/") and contains(task.git(f"{path}/"), ours[path], theirs[path]))
    ]


def copy_included(user: Tree, top: str) -> Collection[str]:
    """The files of `.worktreeinclude`, where the tree has none of that name."""
    copied = []
    for path, file in included_files(user).items():
        target, folder = f"{top}/{path}", os.path.dirname(path)
        if os.path.lexists(target) or os.path.realpath(f"{top}/{folder}") != f"{top}/{folder}".rstrip("/"):
            continue
        link = os.readlink(file.path) if os.path.islink(file.path) else None
        stays_inside = link is not None and not os.path.normpath(os.path.join(folder, link)).startswith(("/", ".."))
        if stays_inside or os.path.isfile(file.path):
            os.makedirs(f"{top}/{folder}", exist_ok=True)
            shutil.copy(file.path, target, follow_symlinks=not stays_inside)
            copied.append(path)
    return copied
