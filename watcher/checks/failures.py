"""How a check ends when it does not pass."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from policy.gate.per_test import RunResults
from policy.jobs.check_records import CheckResult, FailureCause
from watcher.text import printable

_FULL_BELOW_BYTES = 1 << 20


class CheckFailed(Exception):
    def __init__(
        self,
        why: str,
        exit_code: int | None = None,
        log: str | None = None,
        cause: FailureCause | None = None,
        results: RunResults | None = None,
    ) -> None:
        super().__init__(why)
        self.exit_code, self.log, self.cause, self.results = exit_code, log, cause, results

    def as_result(self, require: str) -> CheckResult:
        output = printable(str(self))
        return CheckResult(require, False, output=output, exit_code=self.exit_code, log=self.log, cause=self.cause)


class Abandoned(Exception):
    """Nobody wants the result any more."""


class Ending(Struct, frozen=True):
    """Of a command."""

    exit_code: int
    stopped: str | None
    """Why we ended it, if we did."""
    tail: str
    log: str | None
    output: bytes
    """As it was printed, so never to be stored or shown. Empty unless it was asked for."""

    def failure(self) -> CheckFailed:
        how, space = self.stopped or f"exit {self.exit_code}", "\n" if "\n" in self.tail else " "
        return CheckFailed(f"{how}:{space}{self.tail}" if self.tail else how, self.exit_code, self.log)

    def raise_if_failed(self) -> None:
        if self.stopped or self.exit_code:
            raise self.failure()


def refuse_other_evidence(claim: str, declared: str) -> None:
    if claim != declared:
        raise CheckFailed("the seal names another command or address than the job requires")


def refuse_full_disk(*places: Path | str) -> None:
    """After a failure, which then says nothing about the work."""
    for place in places:
        with suppress(OSError):
            disk = os.statvfs(place)
            has_no_room = disk.f_blocks and disk.f_bavail * disk.f_frsize < _FULL_BELOW_BYTES
            if has_no_room or (disk.f_files and not disk.f_favail):
                raise CheckFailed(f"the disk that holds {place} is full. Free some space.", cause="storage")
