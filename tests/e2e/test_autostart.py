"""The watcher that commands start for themselves, and `watch --stop`."""

import os
import re
import signal
import subprocess

import psutil
import pytest

from tests.support.bed import until
from watcher.files import locked
from watcher.operations.daemon import watcher_pid
from watcher.registry.state import watcher_runs

AUTOSTART = {"MAM_AUTOSTART": ""}


@pytest.fixture
def wait(bed):
    """The arguments of a command that starts a watcher, and leaves at once with 124."""
    yield "wait", "--pane", bed.puppet().pane, "--timeout", "0"
    bed.run("watch", "--stop")


def test_commands_that_race_start_one_watcher_which_holds_none_of_their_pipes(bed, wait):
    bed.configure("commit = true")
    ours, theirs = os.pipe()
    racers = [bed.start(*wait, env=AUTOSTART, stdin=subprocess.PIPE, pass_fds=[theirs]) for _ in range(3)]
    os.close(theirs)
    said = "".join(racer.communicate()[1] for racer in racers)
    with open(ours) as pipe:
        assert pipe.read() == ""
    pid = until(bed.snapshot)["pid"]
    assert re.findall(r"started a watcher in (\w+) mode \(pid (\d+)\)", said) == [("commit", str(pid))]
    assert os.getsid(pid) == pid and psutil.Process(pid).cwd() == "/"
    assert "already runs" not in (bed.root.path / "watcher.log").read_text()
    assert f"pid {pid}" in bed.run("watch", "--stop").stderr
    assert not watcher_runs(bed.root)
    assert "no watcher" in bed.run("watch", "--stop").stderr


def test_a_watcher_that_a_lead_agent_started_does_not_carry_its_session_id(bed, wait):
    bed.run(*wait, env=AUTOSTART | {"MAM_SESSION_UUID": "lead", "CLAUDE_CODE_SESSION_ID": "lead"}, code=124)
    assert "lead" not in psutil.Process(until(bed.snapshot)["pid"]).environ().values()


def test_a_wait_that_loses_its_watcher_starts_another(bed, wait):
    bed.configure("commit = true\nquiet_seconds = 0.5")
    watcher, agent = bed.watch(), bed.puppet()
    waiting = bed.start("dispatch", agent.pane, "Work", "--id", "00000001", "--wait", env=AUTOSTART)
    assert any("waiting for job" in line for line in waiting.stderr)
    bed.await_judged("00000001")
    watcher.kill()
    agent.finish("00000001")
    assert waiting.wait() == 0


def test_stop_works_while_the_config_has_a_typo(bed):
    watcher = bed.watch()
    bed.configure("comit = true")
    bed.run("watch", "--stop")
    assert watcher.wait() == 0


def test_autostart_can_be_turned_off(bed, wait):
    assert "no watcher is running" in bed.run(*wait, code=124).stderr
    assert not watcher_runs(bed.root)


def test_it_leaves_when_tmux_and_all_active_jobs_have(bed, wait):
    started = bed.run("dispatch", bed.puppet().pane, "Work.", env=AUTOSTART)
    assert "shadow mode" in started.stderr
    bed.tmux("kill-server")
    until(lambda: bed.snapshot()["trouble"])
    bed.await_judged(started.stdout.split()[0])
    assert watcher_runs(bed.root)
    bed.run("cancel", started.stdout.split()[0], code=None)
    until(lambda: not watcher_runs(bed.root), "the watcher to leave")


def test_a_watcher_that_cannot_start_is_a_warning_with_its_log(bed, wait):
    bed.configure('[mqtt]\nbroker = "no address"')
    assert "watcher.log" in bed.run(*wait, env=AUTOSTART, code=124).stderr
    assert "broker" in (bed.root.path / "watcher.log").read_text()


def test_a_log_that_cannot_be_written_is_a_warning(bed, wait):
    (bed.root.path / "watcher.log").mkdir(parents=True)
    assert "could not be started" in bed.run(*wait, env=AUTOSTART, code=124).stderr


def test_stop_ends_a_suspended_watcher(bed):
    watcher = bed.watch()
    watcher.send_signal(signal.SIGSTOP)
    bed.run("watch", "--stop")
    assert watcher.wait() == 0


def test_a_killed_watchers_pid_is_not_trusted(bed):
    bystander = bed.puppet().pid
    bed.root.state.mkdir(parents=True, exist_ok=True)
    (bed.root.state / "watcher.json").write_text(f'{{"pid": {bystander}}}')
    with locked(bed.root.watcher_lock):
        assert watcher_pid(bed.root) is None
