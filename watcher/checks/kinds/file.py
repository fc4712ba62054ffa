"""`file:PATH`: the file is as it was at the seal."""

import os

from watcher.checks.failures import CheckFailed
from watcher.checks.kinds import Kind, WorkspaceView
from watcher.errors import BadInput
from watcher.files import file_sha256


def _evidence(target: str, cwd: str) -> str:
    path = os.path.join(cwd, target)
    try:
        return file_sha256(path)
    except OSError as error:
        raise BadInput(f"the job requires the file {path}: {error.strerror}. Write it, then seal again.") from error


def _verify(target: str, claim: str, workspace: WorkspaceView) -> None:
    if file_sha256(os.path.join(workspace.cwd, target)) != claim.lower():
        raise CheckFailed("the file has changed since the report was sealed")


KIND = Kind(
    form="file:PATH",
    accepts=lambda path: bool(path.strip()),
    instruction=lambda path: f"this file must exist, and not change afterwards: {path}",
    verify=_verify,
    evidence=_evidence,
)
