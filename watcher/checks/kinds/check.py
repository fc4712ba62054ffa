"""`check:CMD`: it must exit 0, and runs once."""

from watcher.checks.kinds import Kind, WorkspaceView


def _verify(command: str, claim: str, workspace: WorkspaceView) -> None:
    workspace.run(command)


KIND = Kind(
    form="check:CMD",
    accepts=lambda command: bool(command.strip()),
    instruction=lambda command: f"this command must exit 0: {command}",
    verify=_verify,
)
