"""Verifying one declared side effect. Only the operator's declaration says what to run or open."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from threading import Event

from watcher.checks.requirements import Requirement
from watcher.files import file_sha256

NETWORK_TIMEOUT_SECONDS = 30.0
MAX_OUTPUT_BYTES = 64 << 20
_SHOWN_BYTES = 1500
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class CheckFailed(Exception):
    pass


class Probe:
    """One run of one check, on a thread of its own. Setting `abandoned` ends its processes."""

    def __init__(self, requirement: Requirement, evidence: str, cwd: str, timeout_seconds: float) -> None:
        self.abandoned = Event()
        self._target, self._kind = requirement.target, requirement.kind
        self._evidence, self._cwd, self._timeout_seconds = evidence, cwd, timeout_seconds

    @property
    def starts_processes(self) -> bool:
        """Then the watcher must not exit before this probe has ended them."""
        return self._kind in ("command", "git-push")

    def run(self) -> None:
        """Raises CheckFailed."""
        if self._kind in ("http", "command") and self._evidence != self._target:
            raise CheckFailed("the manifest's evidence is not what the operator declared")
        checks = {"git-push": self._git_push, "file": self._file, "http": self._http, "command": self._command}
        try:
            checks[self._kind]()
        except OSError as error:
            raise CheckFailed(str(error)) from error

    def _file(self) -> None:
        if file_sha256(os.path.join(self._cwd, self._target)) != self._evidence.lower():
            raise CheckFailed("the file is not the one whose SHA-256 the manifest names")

    def _http(self) -> None:
        from http.client import HTTPException
        from urllib.request import urlopen

        try:
            urlopen(self._target, timeout=min(self._timeout_seconds, NETWORK_TIMEOUT_SECONDS)).close()
        except (HTTPException, ValueError) as error:
            raise CheckFailed(repr(error)) from error

    def _command(self) -> None:
        self._output("/bin/sh", "-c", self._target)

    def _git_push(self) -> None:
        commit = self._evidence.lower()
        if not _COMMIT.fullmatch(commit):
            raise CheckFailed("the manifest's evidence is not a full commit id")
        remote, _, branch = self._target.partition("/")
        remote = remote or self._push_remote()
        refs = f"refs/heads/{branch or '*'}"
        listing = [row.split("\t") for row in self._output("git", "ls-remote", "--", remote, refs).splitlines()]
        tips = {row[0] for row in listing if len(row) == 2 and (not branch or row[1] == refs)}
        if commit not in tips and not (tips and self._is_behind(commit, remote, tips)):
            raise CheckFailed(f"{remote}{f'/{branch}' if branch else ''} does not hold commit {commit[:12]}")

    def _push_remote(self) -> str:
        head = self._output("git", "rev-parse", "--symbolic-full-name", "HEAD").strip()
        remote = self._output("git", "for-each-ref", "--format=%(push:remotename)", head).strip()
        return remote if remote not in ("", ".") else "origin"

    def _is_behind(self, commit: str, remote: str, tips: set[str]) -> bool:
        """Someone may have pushed on top. The fetch brings objects only, and moves no ref."""
        self._output("git", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", remote, *tips)
        return not self._output("git", "--no-replace-objects", "rev-list", "-1", commit, "--not", *tips, "--").strip()

    def _output(self, *argv: str) -> str:
        environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                argv,
                cwd=self._cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                ending = self._await(process, output.fileno())
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            size = output.seek(0, os.SEEK_END)
            output.seek(max(size - (_SHOWN_BYTES if ending else 1 << 20), 0))
            text = output.read().decode(errors="replace")
        if ending:
            raise CheckFailed(f"{ending}: {text}" if text.strip() else ending)
        return text

    def _await(self, process: "subprocess.Popen[bytes]", output: int) -> str | None:
        """How it failed, if it did."""
        give_up = time.monotonic() + self._timeout_seconds
        while (code := process.poll()) is None:
            if self.abandoned.wait(0.02) or time.monotonic() > give_up:
                return f"no result after {self._timeout_seconds:g} s"
            if os.fstat(output).st_size > MAX_OUTPUT_BYTES:
                return f"more than {MAX_OUTPUT_BYTES >> 20} MB of output"
        return f"exit {code}" if code else None
