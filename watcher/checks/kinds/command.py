"""`command:CMD`: polled until it exits 0."""

from watcher.checks.failures import refuse_other_evidence
from watcher.checks.kinds import Kind, WorkspaceView


def _verify(command: str, claim: str, workspace: WorkspaceView) -> None:
    refuse_other_evidence(claim, command)
    workspace.run(command)


KIND = Kind(
    form="command:CMD",
    accepts=lambda command: bool(command.strip()),
    instruction=lambda command: f"this command must exit 0: {command}",
    verify=_verify,
    evidence=lambda command, cwd: command,
)
