"""Running a declared command: in its turn, under a time limit, and never beyond our own life."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Event

from msgspec import Struct

from policy.gate.per_test import RunResults
from policy.secrets import secrets_in
from watcher.checks import CHECK_VARIABLE
from watcher.checks.failures import Abandoned, CheckFailed, Ending, refuse_full_disk
from watcher.checks.linked_trees import pointed_at_cwd
from watcher.checks.output import kept_output, last_lines
from watcher.checks.task_tree import task_environ, task_tree_at
from watcher.files import LockBusy, locked, make_private

MAX_OUTPUT_BYTES = 64 << 20
_TOO_MUCH_OUTPUT = f"more than {MAX_OUTPUT_BYTES >> 20} MB of output"
_TERM_SECONDS = 2.0
_POLL_SECONDS = 0.02
# It reads a pipe of ours, so it goes on only if we die without ending the command ourselves.
_KILL_IF_WE_DIE = 'read _; kill -TERM "-$1" && sleep 1; kill -KILL "-$1"'


class Limits(Struct, frozen=True):
    timeout_seconds: float
    max_checks: int


class Shell:
    """Setting `abandoned`, from any thread, ends whatever it runs or waits for."""

    def __init__(self, locks: Path, environ: Mapping[str, str], limits: Limits) -> None:
        self.environ, self.limits, self.abandoned = environ, limits, Event()
        self.waited_seconds = 0.0
        self._locks, self._runs_checks = locks, True

    @contextmanager
    def outside_slots(self) -> Iterator[None]:
        """For a command that is no check: it neither waits for one of the `max_checks` places, nor takes one."""
        self._runs_checks = False
        try:
            yield
        finally:
            self._runs_checks = True

    @contextmanager
    def holding(self, *names: str) -> Iterator[None]:
        """The first of these locks to come free. They are files, so they bind every panewatch process of this root."""
        began = time.monotonic()
        with ExitStack() as stack:
            while not any(take_lock(stack, self._locks / name) for name in names):
                if self.abandoned.wait(2 * _POLL_SECONDS):
                    raise Abandoned
            self.waited_seconds += time.monotonic() - began
            yield

    def run(
        self,
        command: str,
        cwd: str,
        log: Path,
        timeout_seconds: float | None = None,
        *,
        results: str | None = None,
        environ: Mapping[str, str] | None = None,
        secrets: Mapping[str, str] = {},
    ) -> RunResults | None:
        """Gives its tests, if `results` says how to read them. Raises CheckFailed.

        `environ` takes the place of this shell's. `secrets` are hidden besides those of the environment.
        """
        make_private(log.parent)
        if environ is None:
            tree = task_tree_at(cwd)
            command, environ = pointed_at_cwd(command, cwd, task_environ(self.environ, tree) if tree else self.environ)
        secrets = {**secrets, **secrets_in(environ)}
        slots = (f"check-slot-{number}" for number in range(self.limits.max_checks))

        def run(command: str, environ: Mapping[str, str]) -> Ending:
            return self._run(("/bin/sh", "-c", command), cwd, environ, timeout_seconds, log, secrets, bool(results))

        try:
            with self.holding(*slots) if self._runs_checks else nullcontext():
                if results:
                    from watcher.checks.results.run import run_tests

                    return run_tests(run, results, command, environ, cwd, log, secrets)
                # With CI set, no runner waits in watch mode.
                run(command, {**environ, "CI": "1"} if self._runs_checks else environ).raise_if_failed()
        except CheckFailed:
            refuse_full_disk(cwd, log.parent, environ.get("TMPDIR") or "/tmp")
            raise
        return None

    def output_of(self, argv: Sequence[str], cwd: str) -> str:
        """As it was printed, so never to be stored or shown. Raises CheckFailed."""
        ending = self._run(argv, cwd, self.environ, None, None, secrets_in(self.environ), True)
        ending.raise_if_failed()
        return ending.output.decode(errors="replace")

    def _run(
        self,
        argv: Sequence[str],
        cwd: str,
        environ: Mapping[str, str],
        seconds: float | None,
        log: Path | None,
        secrets: Mapping[str, str],
        wants_output: bool,
    ) -> Ending:
        environ, nothing = {**environ, "GIT_TERMINAL_PROMPT": "0", CHECK_VARIABLE: "1"}, subprocess.DEVNULL
        # The file has no name, so its secrets are gone even if we are killed.
        with tempfile.TemporaryFile(dir=log and log.parent) as file:
            output = file.fileno()
            try:
                process = subprocess.Popen(
                    argv, cwd=cwd, env=environ, stdin=nothing, stdout=output, stderr=output, start_new_session=True
                )
            except OSError as error:
                raise CheckFailed(f"it cannot be started: {error}", exit_code=126) from error
            try:
                with _ended_with_us(process):
                    stopped = self._await(process, output, seconds or self.limits.timeout_seconds)
            finally:
                kept = kept_output(output, secrets)
                if log:
                    log.touch(0o600)
                    log.write_text(kept, encoding="utf-8")
            size = os.fstat(output).st_size
            printed = os.pread(output, min(size, MAX_OUTPUT_BYTES), 0) if wants_output else b""
        stopped = stopped or (_TOO_MUCH_OUTPUT if wants_output and size > MAX_OUTPUT_BYTES else None)
        return Ending(process.returncode, stopped, last_lines(kept), str(log) if log else None, printed)

    def _await(self, process: "subprocess.Popen[bytes]", output: int, seconds: float) -> str | None:
        """Why it must be stopped, if it does not end by itself."""
        give_up = time.monotonic() + seconds
        while process.poll() is None:
            if self.abandoned.wait(_POLL_SECONDS):
                raise Abandoned
            if time.monotonic() > give_up:
                return f"no result after {seconds:g} s"
            if os.fstat(output).st_size > MAX_OUTPUT_BYTES:
                return _TOO_MUCH_OUTPUT
        return None


def take_lock(stack: ExitStack, path: Path) -> bool:
    """False if it is busy."""
    with suppress(LockBusy):
        stack.enter_context(locked(path, timeout_seconds=0))
        return True
    return False


@contextmanager
def _ended_with_us(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    argv, nothing = ["/bin/sh", "-c", _KILL_IF_WE_DIE, "sh", str(process.pid)], subprocess.DEVNULL
    with ExitStack() as stack:
        try:
            killer = subprocess.Popen(
                argv, env={"PATH": os.defpath}, stdin=subprocess.PIPE, stderr=nothing, start_new_session=True
            )
            stack.enter_context(killer)
            stack.callback(killer.kill)
            yield
        finally:
            _end_group(process)


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    give_up = time.monotonic() + _TERM_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < give_up:
            process.poll()
            os.killpg(process.pid, 0)
            time.sleep(_POLL_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
