"""Prometheus metrics. A tick only leaves its snapshot here; the counting is done when they are scraped."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, get_args
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from policy.panes.observations import PaneState
from watcher.errors import BadInput, PanewatchError
from watcher.registry.live import LiveIndex
from watcher.registry.root import Root
from watcher.registry.state import Snapshot
from watcher.registry.store import Store


class Metrics(Collector):
    def __init__(self, root: Root, address: str, is_connected: Callable[[], bool | None]) -> None:
        """`is_connected` gives None when there is no broker."""
        self._store = Store(root)
        self._live, self._is_connected = LiveIndex(root, self._store), is_connected
        self._snapshot: Snapshot | None = None
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._ticks = Histogram(
            "panewatch_tick_seconds", "How long one look at the panes and jobs took.", registry=registry
        )
        host, port = _split(address)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            why = error.strerror or error
            raise PanewatchError(
                f"cannot serve metrics at {address}: {why}. Give --metrics another address."
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_port}/metrics"

    def ticked(self, snapshot: Snapshot, seconds: float) -> None:
        self._snapshot = snapshot
        self._ticks.observe(seconds)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        jobs = self._store.read_many(self._live.ids(), report=lambda _: None)
        unsent = sum(job.seq - job.set_aside_from + 1 if job.set_aside_from else len(job.unsent) for job in jobs)
        yield GaugeMetricFamily("panewatch_unsent_notifications", "Notifications that wait in job records.", unsent)
        if (connected := self._is_connected()) is not None:
            yield GaugeMetricFamily("panewatch_broker_connected", "1 while the broker is connected.", connected)
        if (snapshot := self._snapshot) is None:
            return
        states = Counter({(state,): 0 for state in get_args(PaneState)})
        states.update((row.state,) for row in snapshot.panes)
        yield _gauge("panewatch_panes", "Agents' panes.", ["state"], states)
        verdicts = (job.verdict for job in snapshot.jobs.values())
        holds = Counter((name, found.reason) for verdict in verdicts for name, found in verdict.holds.items())
        yield _gauge("panewatch_holds", "Active jobs that a condition holds.", ["condition", "reason"], holds)
        tasks = Counter({(state,): count for state, count in (snapshot.queue.counts if snapshot.queue else {}).items()})
        yield _gauge("panewatch_tasks", "The tasks that were last queued together.", ["state"], tasks)
        needs = Counter((job.need.cause,) for job in snapshot.jobs.values() if job.need)
        yield _gauge("panewatch_needs_person", "Active jobs that need a person.", ["cause"], needs)


def _gauge(name: str, meaning: str, labels: list[str], counts: Counter[Any]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=labels)
    for values, count in counts.items():
        gauge.add_metric(values, count)
    return gauge


def _split(address: str) -> tuple[str, int]:
    wrong = BadInput(f"{address!r} is not a valid address for --metrics. Write it like 9464 or 0.0.0.0:9464.")
    try:
        url = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        host, port = (url.hostname or "127.0.0.1").encode("idna").decode(), url.port
    except ValueError:
        raise wrong from None
    if port is None or url.path:
        raise wrong
    return host, port
