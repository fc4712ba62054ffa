"""Running side-effect checks off the loop, with a timeout, and again with backoff when they fail."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread

from policy.evidence import Evidence
from policy.instants import Instant
from policy.vigil import Check
from watcher.checks.probes import CheckFailed, Probe
from watcher.checks.requirements import side_effects
from watcher.text import one_line

FIRST_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 60.0
_GRACE_SECONDS = 2.0
"""A probe that can enforce its own timeout gets the time to, since it can also say what it had printed."""

Start = Callable[[Probe], Future[None]]


def start_thread(probe: Probe, done: Callable[[], None]) -> Future[None]:
    result: Future[None] = Future()

    def work() -> None:
        try:
            probe.run()
            result.set_result(None)
        except Exception as error:  # noqa: BLE001 - whatever went wrong, the check did not pass
            result.set_exception(error)
        done()

    Thread(target=work, name="check", daemon=not probe.starts_processes).start()
    return result


@dataclass
class _Series:
    check: Check
    due: Instant
    retry_seconds: float = FIRST_RETRY_SECONDS
    running: tuple[Probe, Future[None], Instant] | None = None


class Checker:
    """The checks of one attempt."""

    def __init__(self, start: Start, timeout_seconds: float) -> None:
        self._start, self._timeout_seconds = start, timeout_seconds
        self._series: dict[str, _Series] = {}
        self._spell: object = None

    def poll(self, evidence: Evidence) -> tuple[Check, ...]:
        """Call while the other five conditions pass. Never waits."""
        vigil, manifest, now = evidence.vigil, evidence.files.manifest, evidence.now
        spell = vigil and (vigil.idle and vigil.idle.since, vigil.report_since)
        if spell != self._spell:
            self.lapse()
            self._spell = spell
        claims = {claim.require: claim.evidence for claim in manifest.side_effects} if manifest else {}
        for effect in side_effects(evidence.require):
            if effect.text not in claims:
                continue
            series = self._series.setdefault(effect.text, _Series(Check(effect.text, "running"), now))
            if series.running is None and series.check.state != "passed" and now.since(series.due) >= 0:
                probe = Probe(effect, claims[effect.text], evidence.binding.cwd, self._timeout_seconds)
                series.running = probe, self._start(probe), now
            self._collect(series, now)
        return tuple(series.check for series in self._series.values())

    def lapse(self) -> None:
        """Forget every result, and end what is running."""
        for series in self._series.values():
            if series.running:
                series.running[0].abandoned.set()
        self._series.clear()

    def _collect(self, series: _Series, now: Instant) -> None:
        if series.running is None:
            return
        probe, result, began = series.running
        if result.done():
            error = result.exception()
        elif now.since(began) > self._timeout_seconds + _GRACE_SECONDS:
            probe.abandoned.set()
            error = CheckFailed(f"no result after {self._timeout_seconds:g} s")
        else:
            return
        series.running = None
        if error is None:
            series.check = Check(series.check.require, "passed")
            return
        series.check = Check(series.check.require, "failed", one_line(str(error), 1600))
        series.due = now.after(series.retry_seconds)
        series.retry_seconds = min(2 * series.retry_seconds, MAX_RETRY_SECONDS)
