"""One file for each kind of `--require`: how it is written, what the agent is told, its evidence, and its check."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from policy.jobs.check_records import CheckResult
    from watcher.checks.shell import Shell
    from watcher.git.snapshot import Changes, Tree, TreeState
    from watcher.git.start_point import StartSnapshot


class WorkspaceView(Protocol):
    """What a kind may use of a `Workspace`. That itself is slow to import, and sealing a report imports every kind."""

    cwd: str
    shell: "Shell"
    changes: "Changes"

    def compared(self) -> tuple["Tree", "StartSnapshot", "TreeState"]: ...

    def run(self, command: str) -> object: ...

    def run_named(self, name: str) -> "CheckResult": ...

    def old_tests(self) -> "CheckResult": ...


class Kind(NamedTuple):
    form: str
    accepts: Callable[[str], bool]
    """Whether this text may follow the colon."""
    instruction: Callable[[str], str]
    """For the footer."""
    verify: Callable[[str, str, WorkspaceView], "CheckResult | None"]
    """Given the target and the seal's evidence. It raises CheckFailed, or gives a result; with none, it has passed."""
    evidence: Callable[[str, str], str] | None = None
    """Given the target and the job's folder. It may run in a sandbox, so no network and no declared command."""
