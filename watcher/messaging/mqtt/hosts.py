"""The fleet as its summaries tell it. Neither a wrong clock nor an old retained summary makes a host `live`."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from policy.panes.last_turn import LastTurn
from policy.queue.tasks import TaskState
from watcher.messaging.mqtt import topics
from watcher.messaging.mqtt.wire import ActiveJob, Need, Summary, SummaryPane, Will, verified
from watcher.text import brief_duration

HEARTBEAT_SECONDS = 10.0
SILENT_SECONDS = 35.0
SKEW_SECONDS = 30.0
MAX_UNVERIFIED = 200
_MAX_ENDINGS = 64
_DRIFT_SECONDS = 5.0

Status = Literal["live", "silent", "unsure", "unverified"]


class HostPane(Struct, frozen=True):
    pane: str
    location: str
    agent: str | None
    state: str
    background: bool
    job_id: str | None
    for_seconds: float | None
    window: str | None = None
    cwd: str | None = None
    branch: str | None = None
    turn: LastTurn | None = None
    """Its times are by its host's clock."""


class Host(Struct, frozen=True, kw_only=True):
    name: str
    watcher_id: str
    is_local: bool = False
    status: Status
    silent: bool
    """True unless it is `live`: its panes, jobs and needs are then only the last that were known."""
    note: str | None
    age_seconds: float | None = None
    ssh: str | None = None
    panes: tuple[HostPane, ...] = ()
    jobs: tuple[ActiveJob, ...] = ()
    needs: tuple[Need, ...] = ()
    tasks: dict[TaskState, int] | None = None


@dataclass(frozen=True)
class _Heard:
    summary: Summary
    at: float
    """When the broker got it, by this machine's clock."""
    skew: float
    steady_since: float
    """Since when its summaries have shown this skew. Old ones that are sent again in a burst show no steady one."""


class HostTable:
    """Times are this machine's wall times, so that its own sleep ages what it heard before."""

    def __init__(self, keys: Callable[[str], Iterable[bytes]], own_id: str | None = None) -> None:
        self._keys, self._own_id = keys, own_id
        self._heard: dict[tuple[str, str], _Heard] = {}
        self._endings: dict[tuple[str, str], dict[str, str]] = {}
        """How each of a watcher's latest connections ended."""
        self._unverified: dict[tuple[str, str], str] = {}

    def take(self, topic: str, payload: bytes, waited_seconds: float | None, now: float) -> None:
        who, is_will = topics.parts(topic), topic.endswith("/will")
        if not payload:
            self._forget(who, now)
            return
        try:
            keys = self._keys(who[0])
            message: Summary | Will = (
                verified(keys, payload, Will)[0] if is_will else verified(keys, payload, Summary)[0]
            )
            if (message.host, message.watcher_id) != who:
                raise ValueError("it was signed for another topic")
        except ValueError as error:
            if not is_will and len(self._unverified) < MAX_UNVERIFIED:
                self._unverified[who] = str(error)
            return
        if isinstance(message, Will):
            self._end(who, message.connection, message.event)
        else:
            self._take_summary(who, message, now - (waited_seconds or 0), now)

    def hosts(self, now: float, deaf: bool = False) -> tuple[Host, ...]:
        """`deaf`: our own connection is down, so no will would reach us."""
        hosts = [self._host(who, heard, now) for who, heard in self._heard.items()]
        if deaf:
            unheard = {"status": "unsure", "silent": True, "note": "the broker cannot be heard"}
            hosts = [host if host.silent else replace(host, **unheard) for host in hosts]
        hosts += [_unverified(*who, why) for who, why in self._unverified.items() if who not in self._heard]
        return tuple(sorted(hosts, key=lambda host: (host.status == "unverified", host.name, host.watcher_id)))

    def _take_summary(self, who: tuple[str, str], summary: Summary, at: float, now: float) -> None:
        held, heard = self._heard.get(who), _Heard(summary, at, summary.timestamp.timestamp() - at, at)
        if held is None:
            self._heard[who] = heard
            return
        same_connection = summary.connection == held.summary.connection
        if summary.seq <= held.summary.seq:
            # Only a watcher that started again with its clock set back may count from lower down.
            unheard_of = not same_connection and summary.connection not in self._endings.get(who, ())
            if not unheard_of or self._status(who, held, now)[0] == "live":
                return
        elif not same_connection:
            self._end(who, held.summary.connection, "lost")
        steady = same_connection and abs(heard.skew - held.skew) <= _DRIFT_SECONDS
        self._heard[who] = _Heard(summary, at, held.skew, held.steady_since) if steady else heard

    def _end(self, who: tuple[str, str], connection: str, how: str) -> None:
        endings = self._endings.setdefault(who, {})
        endings[connection] = how
        if len(endings) > _MAX_ENDINGS:
            del endings[next(iter(endings))]

    def _forget(self, who: tuple[str, str], now: float) -> None:
        """Clearing a topic takes no signature, so it cannot remove a live host."""
        self._unverified.pop(who, None)
        if who in self._heard and self._status(who, self._heard[who], now)[0] == "silent":
            del self._heard[who]

    def _status(self, who: tuple[str, str], heard: _Heard, now: float) -> tuple[Status, str | None]:
        ending, ago = self._endings.get(who, {}).get(heard.summary.connection), brief_duration(now - heard.at)
        if ending or now - heard.at > SILENT_SECONDS:
            why = {"stopped": "its watcher was stopped", "lost": "its connection was lost", None: "it says nothing"}
            return "silent", f"{why[ending]}; last heard {ago} ago"
        if abs(heard.skew) > SKEW_SECONDS:
            off = f"its clock is {brief_duration(abs(heard.skew))} {'ahead' if heard.skew > 0 else 'behind'}"
            kept_pace = heard.at - heard.steady_since > _DRIFT_SECONDS
            return ("live", off) if kept_pace else ("unsure", f"{off}, or this is an old summary sent again")
        return "live", "it cannot see its panes" if heard.summary.sight.blind else None

    def _host(self, who: tuple[str, str], heard: _Heard, now: float) -> Host:
        summary, sight = heard.summary, heard.summary.sight
        status, note = self._status(who, heard, now)
        age = max(now - heard.at, 0)
        # Both ends of a duration come from one clock, and it stops when the host is last heard.
        then = summary.timestamp.timestamp() + (age if status == "live" else 0)
        needs = (replace(n, look=_there(summary, n.look), act=n.act and _there(summary, n.act)) for n in sight.needs)
        return Host(
            name=summary.host,
            watcher_id=summary.watcher_id,
            is_local=summary.watcher_id == self._own_id,
            status=status,
            silent=status != "live",
            note=note,
            age_seconds=age,
            ssh=_there(summary, "panewatch console"),
            panes=tuple(_pane(pane, then) for pane in sight.panes),
            jobs=sight.jobs,
            tasks=sight.tasks,
            needs=tuple(needs),
        )


def _pane(pane: SummaryPane, now_there: float) -> HostPane:
    lasted = None if pane.since is None else max(now_there - pane.since, 0)
    place, turn = (pane.window, pane.cwd, pane.branch), LastTurn(**asdict(pane.turn)) if pane.turn else None
    return HostPane(
        pane.pane, pane.location, pane.agent, pane.state, pane.background, pane.job_id, lasted, *place, turn
    )


def _unverified(name: str, watcher_id: str, why: str) -> Host:
    note = f"its summary is ignored, as {why}"
    return Host(name=name, watcher_id=watcher_id[:32], status="unverified", silent=True, note=note)


def _there(summary: Summary, command: str) -> str:
    """Quoted so that nothing which a host says can run on this machine, or pass for an option of ssh."""
    remote = shlex.join(summary.command) + command.removeprefix("panewatch")
    return shlex.join(["ssh", "-t", "--", summary.ssh, remote])
