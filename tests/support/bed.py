"""A test bed of real parts: a private tmux server, root and HOME, the `panewatch` command, and puppet agents."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import libtmux
import psutil

from tests.support.person import DARK, Person
from tests.support.waiting import PATIENCE_SECONDS, until
from watcher.context import Context
from watcher.panes.private_server import private_server
from watcher.registry.root import Root
from watcher.registry.state import last_snapshot

PANEWATCH = str(Path(sys.executable).parent.resolve() / "panewatch")
PUPPET = str(Path(__file__).parents[2] / "fixtures" / "puppet.py")


@contextmanager
def make_bed():
    # Under /tmp, because a socket's path may be only about 100 bytes long.
    with (
        tempfile.TemporaryDirectory(prefix="pw-", dir="/tmp", ignore_cleanup_errors=True) as name,
        ExitStack() as stack,
    ):
        yield Bed(Path(name).resolve(), stack)


def json_lines(path):
    """Those that are written whole so far."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1] if line] if path.exists() else []


def _await_changes(read, count, what):
    for _ in range(count):
        last = read()
        until(lambda last=last: read() != last, what)


class Bed:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.root, self.socket = Root(folder / "root"), folder / "tmux.sock"
        self.workspace = folder / """작업 it's "here" #{x}"""
        for path in (self.workspace, folder / "home"):
            path.mkdir()
        self.env = {
            "HOME": str(folder / "home"),
            "PATH": f"{Path(shutil.which('tmux')).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "MAM_ROOT": str(self.root.path),
            "MAM_TMUX_SOCKET": str(self.socket),
            "MAM_AUTOSTART": "0",
        }
        self.watcher_log = folder / "watcher.log"
        self.onlooker = None
        self.backend = self.start_tmux()
        self.context = Context(self.root, self.backend.address)
        self._puppets = 0

    def start_tmux(self):
        return self.stack.enter_context(private_server(self.socket, self.env))

    def attach(self, colours=DARK):
        """Seat someone who looks at the first pane, a plain shell. Windows keep their size, and alerts are sent."""
        self.onlooker = Person(self, size=(100, 31), colours=colours)

    def detach(self):
        if self.onlooker:
            self.onlooker.leave()
            self.onlooker = None

    def stop_tmux(self):
        self.detach()
        server = int(self.tmux("display", "-p", "#{pid}"))
        self.tmux("kill-server")
        until(lambda: self.context.kernel.state(server) is None)

    def kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        until(lambda: self.context.kernel.state(pid) is None)
        # Its main thread can be a zombie while another still holds its files and locks.
        with suppress(psutil.NoSuchProcess):
            until(lambda: psutil.Process(pid).num_threads() <= 1)

    @contextmanager
    def frozen(self, pid):
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def sh(self, command):
        """Run a command line that panewatch advised, as a person would paste it."""
        env = self.env | {"PATH": f"{Path(PANEWATCH).parent}:{self.env['PATH']}"}
        done = subprocess.run(command, shell=True, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done
        return done

    def tmux(self, *args):
        done = libtmux.Server(socket_path=self.socket).cmd(*args)
        assert not done.stderr, done.stderr
        return "\n".join(done.stdout)

    def run(self, *args, code=0, stdin="", env=None, cwd=None):
        """Run `panewatch`, and check its exit code (None: any) and that no traceback got out."""
        done = subprocess.run(
            [PANEWATCH, *map(str, args)],
            env=self.env | (env or {}),
            cwd=cwd or self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
        )
        assert "Traceback" not in done.stderr and "unexpected" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def lines(self, *args):
        return [json.loads(line) for line in self.run(*args, "--json").stdout.splitlines()]

    def start(self, *args, env=None, cwd=None, **options):
        """`panewatch` in the background. It is killed when the test ends."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        argv = [PANEWATCH, *map(str, args)]
        process = subprocess.Popen(argv, env=self.env | (env or {}), cwd=cwd or self.folder, text=True, **options)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def configure(self, text):
        self.root.path.mkdir(mode=0o700, exist_ok=True)
        self.root.config.write_text(text)

    def log_alerts(self, settings="", alert_settings=""):
        """Configure a command as the sink. Returns a function that reads the alerts that it has got."""
        log = self.folder / "alerts.jsonl"
        self.configure(f"{settings}\n[alerts]\ncommand = 'cat >> {log}'\n{alert_settings}")
        return lambda: json_lines(log)

    def watch(self, *flags, quiet=0.5, env=None):
        """Start a watcher, and wait for its first tick."""
        with self.watcher_log.open("a") as log:
            watcher = self.start("watch", "--quiet-seconds", quiet, *flags, env=env, stderr=log)
        until(lambda: (self.snapshot() or {}).get("pid") == watcher.pid, self.watcher_log.read_text)
        return watcher

    def snapshot(self):
        with suppress(FileNotFoundError):
            return json.loads((self.root.state / "watcher.json").read_text())

    def ticks(self, count=2):
        """Wait until the watcher has ticked this many more times. That shows nothing of what it saw: see below."""
        _await_changes(lambda: self.snapshot()["written"], count, "a tick")

    def await_judged(self, job_id, times=1):
        """Wait until the watcher has judged the job as it is now, this many times."""

        def sampled_at():
            snapshot = last_snapshot(self.root)
            if not snapshot or job_id not in snapshot.jobs:
                return None
            # A job at work is not judged again while nothing is new, so there each tick confirms the last verdict.
            state = snapshot.jobs[job_id].watch_state
            return snapshot.written if state.state == "working" else state.last

        # The first may come from a look that is already under way.
        _await_changes(lambda: until(sampled_at, f"a verdict on {job_id}"), times + 1, f"a new verdict on {job_id}")

    def watched(self, pane):
        """The pane's row, as the watcher last published it."""
        return next((row for row in self.snapshot()["panes"] if row["pane"] == pane), {})

    def await_seen(self, pane, state, seconds=0):
        """Wait until the watcher has seen the pane in this state, for this long."""

        def has_lasted():
            written, row = self.snapshot()["written"], self.watched(pane)
            return row.get("state") == state and written["wall"] - row["since"] >= seconds

        until(has_lasted, lambda: f"{state}, not {self.watched(pane)}")

    def job(self, job_id):
        return self.context.engine.store.read(job_id)

    def await_status(self, job_id, status):
        until(lambda: self.job(job_id).status == status, lambda: f"{status}: {self.run('explain', job_id).stdout}")
        return self.job(job_id)

    def await_need(self, job_id, cause):
        def need():
            found = self.job(job_id).needs_person
            return found if found and found.cause == cause else None

        return until(need, lambda: f"{cause}: {self.run('explain', job_id).stdout}")

    def holds(self, job_id):
        """The watcher's present reasons for holding a job, by condition; None before its first verdict."""
        state = self.snapshot()["jobs"].get(job_id)
        conditions = state["verdict"]["conditions"].items() if state else None
        return conditions and {name: found["reason"] for name, found in conditions if found["result"] != "pass"}

    def await_holds(self, job_id, **holds):
        """Wait until exactly these conditions hold the job. With none, that is an approval."""
        until(lambda: self.holds(job_id) == holds, lambda: f"{holds}, not {self.holds(job_id)}")

    def events(self, job_id):
        """Without the duplicates that a killed watcher may send."""
        lines = json_lines(self.root.events.path)
        return list({line["seq"]: line["event"] for line in lines if line["job_id"] == job_id}.values())

    def shell(self, cwd=None):
        return self.backend.open_window(["/bin/sh", "-i"], str(cwd or self.workspace))

    def type(self, pane, line):
        self.tmux("send-keys", "-t", pane, "-l", line)
        self.tmux("send-keys", "-t", pane, "Enter")

    def screen(self, pane):
        return self.tmux("capture-pane", "-p", "-J", "-t", pane)

    def puppet(self, *capabilities, pane=None, cwd=None, panewatch=PANEWATCH):
        """A `generic` agent, started by `panewatch run` from a shell, and idle."""
        self._puppets += 1
        puppet = Puppet(self, pane or self.shell(cwd), self.folder / f"puppet{self._puppets}")
        command = [str(panewatch), "run", "--", sys.executable, "-IS", PUPPET, str(puppet.control), *capabilities]
        # A newline, not Enter: a killed puppet leaves its terminal raw.
        self.tmux("send-keys", "-t", puppet.pane, "-l", f"stty sane; {shlex.join(command)}\n")
        until(puppet.control.exists, lambda: self.screen(puppet.pane))
        puppet.show("idle")
        return puppet

    def end_later(self, pid):
        def end():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

        self.stack.callback(end)


class Puppet:
    def __init__(self, bed, pane, control):
        self.bed, self.pane, self.control = bed, pane, control

    def order(self, **order):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.control))
            with connection.makefile("rw") as stream:
                print(json.dumps(order), file=stream, flush=True)
                return json.loads(stream.readline())

    def __getattr__(self, name):
        """pid, state, prompts, answers, received (every byte) and box (text not yet submitted)."""
        return self.order()[name]

    def show(self, state, text=""):
        """Change state, and wait until tmux has seen it."""
        self.order(state=state, text=text)
        until(lambda: self.bed.tmux("display", "-p", "-t", self.pane, "#{pane_title}") == f"agent:{state}")

    def dispatch(self, *flags, prompt="Do the work.", code=0):
        return self.bed.json("dispatch", self.pane, prompt, *flags, code=code)["job_id"]

    def panewatch(self, *args):
        """Run a command as the agent would: as its child, with its environment."""
        return self.order(run=shlex.join([PANEWATCH, *map(str, args)]))

    def work_dir(self, job_id):
        return Path(self.bed.job(job_id).binding.work_dir)

    def seal(self, job_id, report="All done.\n"):
        (self.work_dir(job_id) / "report-final.md.tmp").write_text(report)
        done = self.panewatch("report", "finalize", self.work_dir(job_id))
        assert done["returncode"] == 0, done

    def finish(self, job_id, report="All done.\n"):
        self.seal(job_id, report)
        self.show("idle")

    def kill(self):
        self.bed.kill(self.pid)
