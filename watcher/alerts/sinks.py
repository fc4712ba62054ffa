"""The places that an alert can go. Each may be slow, so the watcher gives each a thread."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Protocol

import msgspec
from msgspec.structs import replace

from watcher.alerts.alert import Alert
from watcher.config.alerts import Alerts
from watcher.errors import PanewatchError
from watcher.panes.backend import Backend
from watcher.text import one_line
from watcher.turn_text import closing_words

if TYPE_CHECKING:
    from apprise import Apprise

_SCHEME = re.compile(r"[a-z0-9]{1,20}(?=://)")
_MESSAGE_WORDS_CHARS = 80
_loading_apprise = Lock()


class SinkFailed(PanewatchError):
    """Its message never quotes a URL or a command line, since those hold secrets."""


class Sink(Protocol):
    name: str

    def check(self) -> None:
        """Raise PanewatchError if it is plain, without sending anything, that this sink cannot work."""

    def send(self, alert: Alert) -> None:
        """Raises PanewatchError."""


def configured(config: Alerts, backend: Backend) -> list[Sink]:
    sinks: list[Sink] = [MessageSink(backend)] if config.message else []
    sinks += [UrlSink(number, url, config.screen_text) for number, url in enumerate(config.urls, 1)]
    if config.command:
        argv = ("/bin/sh", "-c", config.command) if isinstance(config.command, str) else config.command
        sinks.append(CommandSink(argv, config.command_timeout_seconds, config.screen_text))
    return sinks


class MessageSink:
    name = "message"

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def check(self) -> None:
        self._backend.viewed()

    def send(self, alert: Alert) -> None:
        # A status line is short, and a turn's last words end in what matters.
        detail = alert.detail and alert.event == "turn_ended" and closing_words(alert.detail, _MESSAGE_WORDS_CHARS)
        detail = detail or alert.detail
        window = f"[{one_line(alert.window, 20)}] " if alert.window and alert.event == "turn_ended" else ""
        self._backend.announce(f"panewatch: {window}{alert.title}" + (f" ({detail})" if detail else ""))


class UrlSink:
    def __init__(self, number: int, url: str, screen_text: bool) -> None:
        scheme = _SCHEME.match(url)
        self.name = f"url {number} ({scheme[0]})" if scheme else f"url {number}"
        self._url, self._screen_text = url, screen_text

    @cached_property
    def _apprise(self) -> "Apprise":
        with _loading_apprise:
            import logging

            import apprise

            # Its warnings quote URLs.
            logging.getLogger("apprise").disabled = True
            # With a timeout, it would send from a pool that all URLs share and that Python waits for at exit.
            asset = apprise.AppriseAsset(app_id="panewatch", async_mode=False, service_timeout=0)
            return apprise.Apprise(self._url, asset=asset)

    def check(self) -> None:
        if not len(self._apprise):
            raise SinkFailed(
                "Apprise cannot use it: it is misspelt, or its service needs a package that is not installed. "
                "Fix `urls` in [alerts]."
            )

    def send(self, alert: Alert) -> None:
        self.check()
        lines = [alert.detail] if alert.detail and self._screen_text else []
        lines += [f"In {alert.place}."] if alert.place else []
        body = "\n".join([*lines, f"On {alert.host}: {alert.next}", *filter(None, [alert.link])])
        if not self._apprise.notify(body, alert.title, body_format="text"):
            raise SinkFailed("its service refused the alert, or did not answer. Check the network and the URL's token.")


class CommandSink:
    name = "command"

    def __init__(self, argv: Sequence[str], timeout_seconds: float, screen_text: bool) -> None:
        self._argv = [os.path.expanduser(argv[0]), *argv[1:]]
        self._timeout_seconds, self._screen_text = timeout_seconds, screen_text

    def check(self) -> None:
        if "\0" in "".join(self._argv) or not shutil.which(self._argv[0]):
            raise SinkFailed("its first word is not a program. Give `command` in [alerts] a full path.")

    def send(self, alert: Alert) -> None:
        self.check()
        line = msgspec.json.encode(alert if self._screen_text else replace(alert, detail=None)) + b"\n"
        quiet = subprocess.DEVNULL
        try:
            process = subprocess.Popen(
                self._argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
        except OSError as error:
            raise SinkFailed(f"it could not start: {error.strerror}. Fix `command` in [alerts].") from error
        with process:
            try:
                process.communicate(line, self._timeout_seconds)
            except subprocess.TimeoutExpired as error:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                limit = f"{self._timeout_seconds:g} s"
                raise SinkFailed(f"it was ended after {limit}. Fix it, or raise command_timeout_seconds.") from error
        if process.returncode:
            raise SinkFailed(f"it exited with {process.returncode}. Run it by hand to see why.")
