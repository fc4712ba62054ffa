"""The `watch` process: one per root, ticking until it is told to stop."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from watcher.config import Config, engine_infers
from watcher.config.web import parse_listen
from watcher.context import Context
from watcher.errors import Refused
from watcher.files import LockBusy, locked
from watcher.loop.outputs.alerting import Alerting
from watcher.loop.outputs.status import StatusWriter
from watcher.loop.outputs.window_labels import WindowLabels
from watcher.loop.panes.activity import ActivityRecorder
from watcher.loop.runtime.background import await_background_calls, start_thread
from watcher.loop.runtime.early_ticks import EarlyTicks
from watcher.loop.runtime.file_events import FileEvents
from watcher.loop.runtime.log import WatcherLog
from watcher.loop.runtime.malloc import share_one_heap
from watcher.loop.runtime.settings import Settings
from watcher.loop.tick import Watcher
from watcher.messaging.mqtt.broker import Broker
from watcher.messaging.outbox import LocalPublisher, Publisher
from watcher.operations.watcher_health import why_stalled
from watcher.panes.server_activity import ServerActivity
from watcher.registry import state

if TYPE_CHECKING:
    from watcher.loop.outputs.mqtt import MqttBridge

MIN_PAUSE_SECONDS = 0.05
"""Between two ticks, however many wake-ups come."""
_LOCK_TIMEOUT_SECONDS = 0.5
"""A job whose lock is stuck waits for the next tick; the others do not wait for it."""
_PROBE_SECONDS = 0.5
"""Other commands hold the watcher's lock for an instant, to see whether it is held."""

Listener = Callable[[state.Snapshot, float], None]
"""Hears of every tick and how many seconds it took. It runs on the loop, so it must not wait."""


class Service:
    def __init__(
        self,
        context: Context,
        config: Config,
        leaves_when_done: bool = False,
        broker: Broker | None = None,
        metrics_address: str | None = None,
    ) -> None:
        """`config` is config.toml with the command's flags laid over it."""
        self._log = WatcherLog()
        self._context = replace(
            context, source="watcher", tell=self._log.warn, lock_timeout_seconds=_LOCK_TIMEOUT_SECONDS
        )
        self._config, self._leaves_when_done = config, leaves_when_done
        self._broker, self._metrics_address = broker, metrics_address
        self._mqtt_bridge: MqttBridge | None = None
        # Unlike an Event, a SimpleQueue may be used from a signal handler.
        self._file_events: SimpleQueue[None] = SimpleQueue()
        self._stopping = self._in_a_hurry = self._has_said_why = self._woken = False
        self._status_folders = frozenset[str]()
        self._changed_statuses: set[str] = set()

    def wake(self) -> None:
        self._woken = True
        self._stir()

    def _stir(self) -> None:
        if self._file_events.empty():
            self._file_events.put(None)

    def _file_changed(self, path: str) -> None:
        if os.path.dirname(path) in self._status_folders:
            self._changed_statuses.add(path)
            self._stir()
        else:
            self.wake()

    def run(self, on_start: Callable[[], None]) -> None:
        """`on_start` is called once this watcher is the root's only one."""
        share_one_heap()
        context, config = self._context, self._config
        context.profiles  # noqa: B018 - a bad profile must stop the start, not each tick
        with ExitStack() as stack:
            self._take_root(stack)
            on_start()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN or number == signal.SIGINT:
                    signal.signal(number, self._stop)
            infers = engine_infers()
            start_background_call = partial(start_thread, done=self.wake)
            settings = Settings(config.timing, config.commit and infers, infers, start_background_call)
            listeners: list[Listener] = [lambda snapshot, _: self._log.changes(snapshot, context.engine.store)]
            listeners += [*self._metrics(stack), *self._page(stack)]
            publisher: Publisher = LocalPublisher(context.engine)
            if mqtt_bridge := self._open_mqtt_bridge(stack):
                publisher, settings = mqtt_bridge, replace(settings, drain=mqtt_bridge.drain)
                listeners.append(lambda snapshot, _: mqtt_bridge.show(snapshot, watcher.monitors.values()))
            alerting = Alerting(context, config, publisher)
            stack.callback(alerting.close)
            listeners += [alerting.after_tick, StatusWriter(context).after_tick]
            context.observer().server_activity = ServerActivity()
            watcher = Watcher(context, settings, alerting, self._log.fault)
            stack.callback(await_background_calls)
            stack.callback(watcher.close)
            alerting.is_checking = watcher.after_turn.is_busy
            for output in (WindowLabels(context), ActivityRecorder(context)):
                listeners.append(output.after_tick)
                stack.callback(output.close)
            file_events = FileEvents(self._file_changed, self._log.warn)
            stack.callback(file_events.close)
            mode = "commit" if settings.completes_all else "shadow" if infers else "shadow (MAM_ENGINE_CAS=0)"
            self._log.info("watching", mode=mode, server=context.address, root=str(context.root.path))
            self._loop(watcher, file_events, listeners)
            self._log.info("stopped")

    def _open_mqtt_bridge(self, stack: ExitStack) -> "MqttBridge | None":
        if self._broker:
            from watcher.loop.outputs.mqtt import MqttBridge

            self._mqtt_bridge = MqttBridge(self._context, self._broker, self._config.mqtt, self._log, self.wake)
            stack.callback(self._mqtt_bridge.close)
        return self._mqtt_bridge

    def _metrics(self, stack: ExitStack) -> list[Listener]:
        if self._metrics_address is None:
            return []
        from watcher.loop.outputs.metrics import Metrics

        metrics = Metrics(self._context.root, self._metrics_address, self._broker_is_connected)
        stack.callback(metrics.close)
        self._log.info("serving metrics", url=metrics.url)
        return [metrics.ticked]

    def _page(self, stack: ExitStack) -> list[Listener]:
        if self._config.web.listen is None:
            return []
        from watcher.loop.outputs.page_server import PageServer

        listen = parse_listen(self._config.web.listen)
        if not listen.is_loopback:
            self._log.warn(f"the page is not served: {listen} is not loopback. That takes `serve --plain-http`.")
            return []
        server = PageServer(self._context, listen)
        stack.callback(server.close)
        return [server.after_tick]

    def _broker_is_connected(self) -> bool | None:
        return self._mqtt_bridge.connected if self._mqtt_bridge else None

    def _take_root(self, stack: ExitStack) -> None:
        root = self._context.root
        try:
            stack.enter_context(locked(root.watcher_lock, _PROBE_SECONDS))
        except LockBusy as error:
            if stalled := why_stalled(self._context):
                raise Refused(f"{stalled}: `panewatch watch --stop` ends it.") from error
            raise Refused(f"a watcher already runs on {root.path}. `panewatch watch --stop` ends it.") from error
        # What a killed watcher left must not pass for ours.
        state.withdraw(root)
        stack.callback(state.withdraw, root)

    def _loop(self, watcher: Watcher, file_events: FileEvents, listeners: list[Listener]) -> None:
        root = self._context.root
        lock_inode = root.watcher_lock.stat().st_ino
        early_ticks = EarlyTicks(self._context.observer())
        while not self._stopping or self._awaits_commands(watcher):
            began, self._woken = time.monotonic(), False
            if self._mqtt_bridge:
                self._beside_tick(self._mqtt_bridge.apply_requests)
            snapshot = watcher.tick()
            seconds = time.monotonic() - began
            for listener in listeners:
                self._beside_tick(partial(listener, snapshot, seconds))
            with_job = {monitor.job.binding.pane for monitor in watcher.monitors.values()}
            early_ticks.ticked(watcher.views, with_job, time.monotonic())
            self._status_folders = early_ticks.folders
            file_events.watch(self._folders(watcher))
            if self._leaves_when_done and watcher.server_is_gone and watcher.is_done:
                return
            # The next tick is timed from this one, so ticks missed in a stall are dropped, not made up.
            time.sleep(MIN_PAUSE_SECONDS)
            self._rest(began + watcher.seconds_to_next_tick(), early_ticks)
            if not _same_file(root.watcher_lock, lock_inode):
                self._log.warn(f"{root.watcher_lock} was removed, so another watcher could start. This one stops.")
                return

    def _awaits_commands(self, watcher: Watcher) -> bool:
        """The ticks go on meanwhile, so that `queue remove` can still end one."""
        names = watcher.wind_down()
        if names and not self._has_said_why:
            self._has_said_why = True
            self._log.warn(f"stopping once the --before or --then of {', '.join(names)} has ended. Ctrl-C ends it now.")
        return bool(names) and not self._in_a_hurry

    def _rest(self, until: float, early_ticks: EarlyTicks) -> None:
        while not self._woken:
            changed = [self._changed_statuses.pop() for _ in range(len(self._changed_statuses))]
            early_ticks.hear(changed, time.monotonic())
            if (seconds := min(until, early_ticks.tick_due) - time.monotonic()) <= 0:
                return
            with suppress(Empty):
                self._file_events.get(timeout=seconds)

    def _beside_tick(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:  # noqa: BLE001 - no broker, alert or metric may end the judging of jobs
            self._log.fault("alerts, metrics or another of the watcher's outputs", error)

    def _folders(self, watcher: Watcher) -> Iterator[str]:
        yield str(self._context.root.live)
        yield str(self._context.root.queue)
        yield from self._status_folders
        for monitor in watcher.monitors.values():
            yield monitor.job.binding.work_dir

    def _stop(self, number: int, _: object) -> None:
        self._in_a_hurry = self._stopping and number == signal.SIGINT
        self._stopping = self._woken = True
        self._file_events.put(None)


def _same_file(path: Path, inode: int) -> bool:
    with suppress(FileNotFoundError):
        return path.stat().st_ino == inode
    return False
