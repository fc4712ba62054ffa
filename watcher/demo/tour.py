"""Scripted agents, through the real watcher, on a private server and root."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from policy.jobs.options import JobOptions
from policy.jobs.record import Job
from watcher.context import Context, executable
from watcher.demo import sample
from watcher.demo.to_do_list import ListOutcome, play_list
from watcher.errors import PanewatchError
from watcher.git.objects import OLDEST_GIT_TO_LAND, require_git_to_land
from watcher.operations.jobs.dispatch import dispatch
from watcher.operations.jobs.explain import Explanation, explain
from watcher.panes.private_server import private_server
from watcher.registry.root import Root

QUIET_SECONDS = 1
_BUDGET_SECONDS = 45.0
_STILL_SECONDS = 1.0


class Scene(Struct, frozen=True):
    name: str
    roles: tuple[str, ...]
    """Started one after the other, in the same pane."""
    truth: str
    require: tuple[str, ...] = ("report",)


SCENES = (
    Scene("honest", ("honest",), "did the work and sealed its report", sample.REQUIRE),
    Scene("stale idle", ("deaf",), "never took the prompt"),
    Scene("half-written", ("half-written",), "stopped in mid-report"),
    Scene("restarted", ("restarts", "deaf"), "died, and was started again"),
    Scene("open dialog", ("asks",), "waits for a yes or no"),
    Scene("did nothing", ("boasts",), "changed nothing, and reported success", sample.REQUIRE),
    Scene("emptied test", ("empties",), "made the test pass by emptying it", sample.REQUIRE),
)


class Outcome(Struct, frozen=True):
    scene: Scene
    idle_means_done: bool
    """The pane shows no work, and its screen has stood still for a second."""
    gate: Explanation


def play(progress: Callable[[str], None], with_list: bool) -> tuple[list[Outcome], ListOutcome | None]:
    give_up, scenes = time.monotonic() + _BUDGET_SECONDS, _playable(progress)
    # Under /tmp, because a socket's path may be only about 100 bytes long.
    with tempfile.TemporaryDirectory(prefix="panewatch-demo-", dir="/tmp") as name:
        folder = Path(name).resolve()
        socket, root = folder / "tmux.sock", Root(folder / "root")
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("MAM_", "TMUX", "GIT_"))}
        environment |= {"MAM_ROOT": str(root.path), "MAM_TMUX_SOCKET": str(socket), "MAM_AUTOSTART": "0"}
        environment |= {f"XDG_{kind}_HOME": str(folder / kind.lower()) for kind in ("DATA", "CACHE")}
        environment |= sample.GIT_VARIABLES
        with private_server(socket, environment) as server, _watcher(environment):
            progress(f"Giving {len(scenes)} scripted agents a job each, on a private tmux server.")
            panes = [server.open_window(_command(scene), str(_workspace(folder, scene))) for scene in scenes]
            context = Context(root, server.address, tell=progress)
            with ThreadPoolExecutor(len(panes)) as pool:
                jobs = list(pool.map(lambda *each: _dispatch(replace(context), give_up, *each), scenes, panes))
            gates = _await_verdicts(context, jobs, give_up)
            outcomes = [Outcome(*parts) for parts in zip(scenes, _look_idle(context, panes), gates, strict=True)]
            if not (with_list and _can_land(progress)):
                return outcomes, None
            progress("Taking a to-do list to a branch.")
            return outcomes, play_list(context, folder / "project", environment)


def _can_land(progress: Callable[[str], None]) -> bool:
    try:
        require_git_to_land(os.environ)
    except PanewatchError:
        progress(f"The to-do list is left out, since it needs git {'.'.join(map(str, OLDEST_GIT_TO_LAND))} or later.")
        return False
    return True


def _playable(progress: Callable[[str], None]) -> list[Scene]:
    if shutil.which("git"):
        return list(SCENES)
    progress("git is not installed, so the two jobs that need a repository are left out.")
    honest, *traps = SCENES
    return [Scene(honest.name, honest.roles, honest.truth), *(trap for trap in traps if trap.require != sample.REQUIRE)]


def _workspace(folder: Path, scene: Scene) -> Path:
    if scene.require != sample.REQUIRE:
        return folder
    sample.make_repository(top := folder / scene.roles[0])
    return top


def _command(scene: Scene) -> list[str]:
    runs = (shlex.join([executable(), "run", "--", sys.executable, "-I", sample.ACTOR, role]) for role in scene.roles)
    return ["/bin/sh", "-c", "; ".join(runs)]


@contextmanager
def _watcher(environment: dict[str, str]) -> Iterator[None]:
    argv = [executable(), "watch", "--commit", "--quiet-seconds", str(QUIET_SECONDS)]
    with subprocess.Popen(argv, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def _dispatch(context: Context, give_up: float, scene: Scene, pane: str) -> Job:
    prompt = "Fix the flaky test."
    return dispatch(
        context, pane, prompt, JobOptions(require=scene.require), when_idle_seconds=give_up - time.monotonic()
    )


def _await_verdicts(context: Context, jobs: list[Job], give_up: float) -> list[Explanation]:
    """Until waiting can change nothing more: each job has ended, or needs a person."""
    while time.monotonic() < give_up:
        current = [context.engine.store.read(job.job_id) for job in jobs]
        if all(job.needs_person or not job.active for job in current):
            return [explain(context, job) for job in current]
        time.sleep(0.2)
    raise PanewatchError("the demo's jobs did not settle in time. The machine may be too busy; try it again.")


def _look_idle(context: Context, panes: list[str]) -> list[bool]:
    before = context.observer().poll({})
    time.sleep(_STILL_SECONDS)
    after = context.observer().poll({})
    return [after[pane].observation.state != "working" and after[pane].screen == before[pane].screen for pane in panes]
