"""`git-push[:REMOTE[/BRANCH]]`: the remote holds the commit that was HEAD at the seal."""

import re

from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind, WorkspaceView
from watcher.errors import BadInput
from watcher.text import name_some

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_GIT_TIMEOUT_SECONDS = 30


def _evidence(target: str, cwd: str) -> str:
    import subprocess

    argv = ["git", "-C", cwd, "rev-parse", "--verify", "HEAD"]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=_GIT_TIMEOUT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise BadInput(
            f"the job requires a push, but git finds no commit in {cwd}. Commit, push, then seal."
        ) from error
    return done.stdout.strip()


def _verify(target: str, claim: str, workspace: WorkspaceView) -> None:
    commit = claim.lower()
    if not _COMMIT.fullmatch(commit):
        raise CheckFailed("what the seal names is not a full commit id")
    if workspace.changes:
        _refuse_uncommitted_work(commit, workspace)
    remote, _, branch = target.partition("/")
    remote = remote or _push_remote(workspace)
    refs = f"refs/heads/{branch or '*'}"
    listing = [row.split("\t") for row in _git(workspace, "ls-remote", "--", remote, refs).splitlines()]
    tips = {row[0] for row in listing if len(row) == 2 and (not branch or row[1] == refs)}
    if commit not in tips and not (tips and _is_behind(workspace, commit, remote, tips)):
        raise CheckFailed(f"{remote}{f'/{branch}' if branch else ''} does not hold commit {commit[:12]}")


def _refuse_uncommitted_work(commit: str, workspace: WorkspaceView) -> None:
    """The remote may well hold the commit that the job started from."""
    _, start, now = workspace.compared()
    if commit == start.snapshot.head and (left := workspace.changes.keys() & now.dirty.keys()):
        raise CheckFailed(f"no commit was made, so this cannot have been pushed: {name_some(left)}")


def _push_remote(workspace: WorkspaceView) -> str:
    head = _git(workspace, "rev-parse", "--symbolic-full-name", "HEAD").strip()
    remote = _git(workspace, "for-each-ref", "--format=%(push:remotename)", head).strip()
    return remote if remote not in ("", ".") else "origin"


def _is_behind(workspace: WorkspaceView, commit: str, remote: str, tips: set[str]) -> bool:
    """Someone may have pushed on top. The fetch brings objects only, and moves no ref."""
    _git(workspace, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", remote, *tips)
    return not _git(workspace, "--no-replace-objects", "rev-list", "-1", commit, "--not", *tips, "--").strip()


def _git(workspace: WorkspaceView, *arguments: str) -> str:
    return workspace.shell.output_of(("git", *arguments), workspace.cwd)


KIND = Kind(
    form="git-push[:REMOTE/BRANCH]",
    accepts=lambda target: not target.startswith(("-", "/")) and not target.endswith("/"),
    instruction=lambda target: f"commit your work, and push it{f' to {target}' if target else ''}",
    verify=_verify,
    evidence=_evidence,
)
