"""Reading the shadow log. Only the fields that a review needs are decoded, which is what makes it quick."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, Self

import msgspec
from msgspec import Struct

from policy.jobs.record import Source, Status, why_format_is_too_new
from policy.jobs.verdicts import ConditionName, ConditionResult, VerdictName
from policy.panes.observations import PaneState
from shadow.journal import Journal, Tail

Label = Literal["done", "not-done"]


class _Moment(Struct, frozen=True):
    wall: float


class _Binding(Struct, frozen=True):
    work_dir: str
    dispatched: _Moment


class _Files(Struct, frozen=True):
    sha256: str | None = None
    sealed_at: float | None = None
    seal: str | None = None


class _Excerpt(Struct, frozen=True):
    binding: _Binding
    files: _Files
    now: _Moment


class _Line(Struct, frozen=True, kw_only=True, tag_field="event"):
    format: int
    timestamp: str
    job_id: str
    attempt_id: int


class Judged(_Line, frozen=True, kw_only=True, tag="verdict"):
    verdict: VerdictName
    agent: str
    pane: str
    status: Status
    ended_by: Source | None = None
    state: PaneState
    report: str
    conditions: dict[ConditionName, ConditionResult]
    evidence: _Excerpt

    @property
    def approved(self) -> bool:
        return self.verdict == "candidate_approved"

    @property
    def at(self) -> float:
        return self.evidence.now.wall


class Outcome(Judged, frozen=True, kw_only=True, tag="outcome"):
    cut_short: bool = False


class Labelled(_Line, frozen=True, kw_only=True, tag="label"):
    label: Label
    at: float
    user: str
    note: str | None = None


Line = Judged | Outcome | Labelled


class NewerFormat(Exception):
    """A later release wrote the line. Passing over it could hide a false approval."""


class _Versioned(Struct):
    format: int


class Reader:
    def __init__(self) -> None:
        self.damaged = 0
        """Lines that were passed over, torn or otherwise."""
        self._decode = msgspec.json.Decoder(Line).decode

    def read(self, raw_lines: Iterable[bytes]) -> Iterator[tuple[Line, bytes]]:
        """Each line with its own bytes. Raises NewerFormat."""
        for raw in raw_lines:
            raw = raw.removeprefix(b"\xef\xbb\xbf")
            try:
                line = self._decode(raw)
            except (ValueError, RecursionError):
                self.damaged += bool(raw.strip())
                with suppress(ValueError, RecursionError):
                    _check_format(msgspec.json.decode(raw, type=_Versioned).format)
            else:
                _check_format(line.format)
                yield line, raw


def _check_format(found: int) -> None:
    if why := why_format_is_too_new(found, "a line"):
        raise NewerFormat(why)


class JobLines:
    """Follows the lines of the jobs whose ids start with `prefix`."""

    def __init__(self, journal: Journal, prefix: str) -> None:
        self._tail, self._prefix = Tail(journal), prefix

    def read_raw(self) -> Iterator[tuple[Line, bytes]]:
        needle = f'"{self._prefix}'.encode(errors="replace")
        found = Reader().read(raw for raw in self._tail.read() if needle in raw)
        return ((line, raw) for line, raw in found if line.job_id.startswith(self._prefix))

    def read(self) -> list[Line]:
        """Those written since the last call."""
        return [line for line, _ in self.read_raw()]

    def close(self) -> None:
        self._tail.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
