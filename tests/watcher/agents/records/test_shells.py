"""Background commands, on this kernel and as macOS would show them."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.bed import until
from tests.support.mac_kernel import KERNELS, MacKernel
from watcher.agents.records.shells import NamedShells, Shells

SLEEPER = f"{sys.executable} -IS -c 'import time; time.sleep(600)'"


@pytest.fixture(params=KERNELS)
def kernel(request):
    return KERNELS[request.param]()


@pytest.fixture
def start():
    started = []

    def start(command, **environ):
        environ = {"PATH": os.defpath, "HOME": "/h", **environ}
        shell = ["sh", "-c", f"{command} & echo; wait"] if not command.startswith("exec") else ["sh", "-c", command]
        started.append(process := subprocess.Popen(shell, env=environ, start_new_session=True, stdout=subprocess.PIPE))
        return process

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def found_by(shells):
    shells.scan([os.getpid()], lambda environ: "IS_COMMAND" in environ)
    return shells.running


@pytest.mark.parametrize("command", ["sleep 600", SLEEPER], ids=["apples own", "another"])
def test_a_background_command_is_found_with_its_start_so_that_an_old_one_holds_no_job(kernel, start, command):
    shells, before = Shells(kernel), time.time()
    process = start(command, IS_COMMAND="1")
    process.stdout.readline()
    [work] = found_by(shells)
    assert before - 1 < work.started_at < time.time() + 1 and not shells.prune()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert shells.prune() and shells.running == ()


def test_a_server_behind_a_shell_wrapper_is_no_background_command(kernel, start):
    start(SLEEPER).stdout.readline()
    until(lambda: found_by(Shells(kernel)) == ())


def test_a_command_of_roots_is_background_work_until_it_is_gone(start):
    shells, process = Shells(MacKernel()), start("exec tail -f /dev/null")
    until(lambda: [work.started_at for work in found_by(shells)] == [None])
    assert not shells.prune()
    process.kill()
    process.wait()
    assert shells.prune()


def test_a_named_command_runs_until_it_is_gone_even_if_it_cannot_be_seen(kernel, start):
    process = start("exec tail -f /dev/null")
    until(lambda: "tail" in kernel.details(process.pid).executable)
    shells = NamedShells(kernel)
    shells.add(process.pid, "sudo make install", time.time())
    assert not shells.prune() and [work.name for work in shells.running] == ["sudo make install"]
    process.kill()
    process.wait()
    assert shells.prune() and shells.running == ()


def test_a_named_pid_that_was_used_again_or_never_existed_is_no_command(kernel, start):
    shells = NamedShells(kernel)
    shells.add(start("exec sleep 600").pid, "make", time.time() - 60)
    shells.add(2**30, "make", time.time())
    assert shells.running == ()
