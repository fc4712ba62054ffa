"""The checks of `doctor`. Each goes on whatever the others found, and none changes anything."""

import os
import stat
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from shlex import quote

from shadow.journal import timestamp
from watcher.agents.discovery import Agent
from watcher.agents.tracker import View
from watcher.agents.versions import is_untested, release_note, running_version
from watcher.alerts import sinks
from watcher.alerts.alert import Alert, trial, with_link
from watcher.config import Config
from watcher.context import Context
from watcher.errors import NoServer, PanewatchError
from watcher.git.command import TreeUnreadable, git_version
from watcher.operations.admin.broker import check_broker
from watcher.operations.admin.diagnosis import Diagnosis
from watcher.operations.admin.page_health import check_page
from watcher.operations.daemon import watcher_pid
from watcher.operations.watcher_health import why_stalled
from watcher.panes.herdr import Herdr
from watcher.panes.herdr_client import PROTOCOL
from watcher.panes.kernel import Kernel
from watcher.panes.tmux import Tmux, is_too_old
from watcher.registry.state import read_snapshot, watcher_runs


def examine(context: Context, test_alert: bool) -> list[Diagnosis]:
    checks = [_root(context), *_records(context)]
    try:
        config = context.config
    except PanewatchError as error:
        config = None
        checks.append(Diagnosis("config", "fail", str(error)))
    checks += [_git(context), _watcher(context), *_panes(context)]
    if config:
        checks += [*_sinks(context, config, test_alert), *check_broker(context), *check_page(context)]
    return checks


def _root(context: Context) -> Diagnosis:
    path = context.root.path
    nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"\n")
    except OSError as error:
        mend = "Check its owner and the free space, or choose another folder with --root or MAM_ROOT."
        return Diagnosis("root", "fail", f"{nearest} cannot be written: {error.strerror}.", mend)
    if nearest != path:
        return Diagnosis("root", "ok", f"{path} will be made when it is needed.")
    if stat.S_IMODE(path.stat().st_mode) & 0o077:
        return Diagnosis("root", "warn", f"Other users can enter {path}.", f"Run `chmod 700 {quote(str(path))}`.")
    return Diagnosis("root", "ok", str(path))


def _records(context: Context) -> list[Diagnosis]:
    engine, problems = context.engine, list[str]()
    try:
        engine.store.read_many(engine.live.ids(), problems.append)
    except PanewatchError as error:
        problems.append(str(error))
    return [Diagnosis("jobs", "fail", problem) for problem in problems]


def _git(context: Context) -> Diagnosis:
    try:
        return Diagnosis("git", "ok", git_version(context.caller_environ))
    except TreeUnreadable as error:
        return Diagnosis("git", "warn", str(error), "Until then no job has a diff, `changes`, `commit` or `keep:`.")


def _watcher(context: Context) -> Diagnosis:
    root, restart = context.root, "Run `panewatch watch --stop`, and start it again."
    if not watcher_runs(root):
        mend = "Run `panewatch watch`, or install what `panewatch setup service` prints."
        return Diagnosis("watcher", "warn", "No watcher runs, so there are no alerts, and no job is judged.", mend)
    if stalled := why_stalled(context):
        return Diagnosis("watcher", "fail", f"No job can pass: {stalled}.", restart)
    snapshot = read_snapshot(root, context.clock.now())
    if snapshot is None:
        pid = watcher_pid(root)
        return Diagnosis("watcher", "fail", f"It has not reported lately (pid {pid or 'unknown'}).", restart)
    if snapshot.address != context.address:
        detail = f"It watches {snapshot.address}, so only the jobs of this server are followed."
        return Diagnosis("watcher", "warn", detail, "Give each server its own --root, or restart the watcher here.")
    if snapshot.trouble:
        return Diagnosis("watcher", "warn", f"It cannot see the panes: {snapshot.trouble}")
    if _config_is_newer(context, snapshot.pid):
        return Diagnosis("watcher", "warn", f"{root.config} has changed since it started.", restart)
    return Diagnosis("watcher", "ok", f"pid {snapshot.pid}, in {'commit' if snapshot.completes_all else 'shadow'} mode")


def _config_is_newer(context: Context, pid: int) -> bool:
    import psutil

    try:
        # A start time is worked out from the boot time, which is in whole seconds.
        return context.root.config.stat().st_mtime > psutil.Process(pid).create_time() + 1
    except (OSError, psutil.Error):
        return False


def _panes(context: Context) -> Iterator[Diagnosis]:
    kind, _, place = context.address.partition(":")
    try:
        backend = context.connect(context.address)
        if isinstance(backend, Tmux) and is_too_old(version := backend.version()):
            mend = "Install 3.2a or later, and start the server again."
            yield Diagnosis(kind, "fail", f"The server is tmux {version}, which cannot guard what is typed.", mend)
            return
        count = len(backend.list_panes())
        protocol = backend.protocol() if isinstance(backend, Herdr) else PROTOCOL
    except PanewatchError as error:
        yield Diagnosis(kind, "fail", str(error))
        return
    panes = f"{count} pane{'s' * (count != 1)} at {place}"
    if protocol > PROTOCOL:
        detail = f"{panes}. It speaks protocol {protocol}, newer than tested ({PROTOCOL})."
        yield Diagnosis(kind, "warn", detail, "If a command fails on its replies, upgrade panewatch.")
    else:
        yield Diagnosis(kind, "ok", panes)
    try:
        views = context.observer().poll({}).values()
    except PanewatchError as error:
        yield Diagnosis("agents", "fail", str(error))
        return
    agents = [_agent(view, view.agent, context.kernel) for view in views if view.agent]
    yield from agents or [
        Diagnosis("agents", "ok", "None runs now. Start one with `panewatch run -- claude` to check it.")
    ]


def _agent(view: View, agent: Agent, kernel: Kernel) -> Diagnosis:
    version = running_version(kernel, agent)
    release = release_note(agent.profile, version)
    name, observation = f"{view.name} {view.pane.id}", view.observation
    session, capture = observation.session, f"`panewatch capture {view.pane.id} DIR` saves the screen for a report."
    if view.record_state and view.record_state.problem:
        detail = (
            f"Its session log cannot be read, so it never counts as idle: {view.record_state.problem} {release}".strip()
        )
        return Diagnosis(name, "fail", detail, "Upgrade panewatch. If that does not help, please report it.")
    if session is None or (session.id is None and not session.awaits_prompt):
        detail = f"Its session is not known ({session and session.reason}), so the gate can approve no job here."
        return Diagnosis(name, "warn", detail, "Start the agent again, with `panewatch run -- CMD`.")
    if observation.state == "unknown":
        return Diagnosis(
            name, "warn", f"panewatch does not recognise what its screen shows. {release}".strip(), capture
        )
    sources = "its screen and its session log" if observation.history is not None else "its screen"
    known = f"session {session.id}" if session.id else "its session comes with the first prompt"
    detail = f"{observation.state}, read from {sources}; {known}"
    if is_untested(agent.profile, version):
        mend = f"It may well work. If it is misread, use a tested release; {capture}"
        return Diagnosis(name, "warn", f"{detail}. {release}", mend)
    return Diagnosis(name, "ok", detail)


def _sinks(context: Context, config: Config, test_alert: bool) -> list[Diagnosis]:
    configured = sinks.configured(config.alerts, context.connect(context.address))
    if not configured:
        return [
            Diagnosis(
                "alerts",
                "warn",
                "Alerts go nowhere.",
                f"Say where they should go under [alerts] in {context.root.config}.",
            )
        ]
    alert = with_link(trial(timestamp(context.clock.now().wall)), config.web.url) if test_alert else None
    with ThreadPoolExecutor(len(configured)) as pool:
        return list(pool.map(partial(_sink, alert=alert), configured))


def _sink(sink: sinks.Sink, alert: Alert | None) -> Diagnosis:
    name = f"alerts by {sink.name}"
    try:
        sink.check()
        if alert:
            sink.send(alert)
    except NoServer:
        return Diagnosis(name, "warn", "There is no server to show it on.")
    except PanewatchError as error:
        return Diagnosis(name, "fail", f"{str(error)[:1].upper()}{str(error)[1:]}")
    return Diagnosis(name, "ok", "A test alert was sent." if alert else "It is set. --test-alert tries it.")
