"""Which broker, and how to log in. No message here repeats a URL, since a mistyped one may hold a password."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from watcher.config.mqtt import Mqtt
from watcher.errors import BadInput, PanewatchError
from watcher.registry.root import Root
from watcher.text import has_controls

if TYPE_CHECKING:
    from ssl import SSLContext

PASSWORD_VARIABLE = "MAM_BROKER_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MAX_LOGIN_BYTES = 65535


class BrokerError(PanewatchError):
    """The broker cannot be reached, or it refused."""


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: "SSLContext | None" = None
    username: str | None = field(default=None, repr=False)
    password: bytes | None = field(default=None, repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def find_broker(root: Root, settings: Mqtt, flag: str | None = None) -> Broker | None:
    """The one that `--broker` names, else the one in config.toml, else None."""
    configured = _split(settings.broker, f"`broker` in {root.config}") if settings.broker else None
    url = _split(flag, "--broker") if flag else configured
    if url is None:
        return None
    if flag and url.password is not None:
        raise BadInput(
            "a password in --broker shows in the process list. "
            f"Put it in {PASSWORD_VARIABLE}, or in a file that `password_file` names under [mqtt] in {root.config}."
        )
    if configured and _place(configured) != _place(url):
        # One broker's login is never offered to another.
        settings, configured = Mqtt(ca_file=settings.ca_file), None
    username = unquote(url.username or (configured and configured.username) or "") or settings.username
    password = _password(root, settings, configured)
    if password and not username:
        raise BadInput(f"the broker's password has no user. Set `username` under [mqtt] in {root.config}.")
    if max(len(os.fsencode(username or "")), len(password or b"")) > _MAX_LOGIN_BYTES or has_controls(username or ""):
        raise BadInput("the broker's user and password must be plain text of under 64 KB. Fix them.")
    scheme, host, port = _place(url)
    return Broker(host, port, _tls(root, settings.ca_file) if scheme == "mqtts" else None, username, password)


def need_broker(root: Root, settings: Mqtt, flag: str | None) -> Broker:
    if broker := find_broker(root, settings, flag):
        return broker
    raise BadInput(f"no broker is set. Give --broker mqtt://HOST, or set `broker` under [mqtt] in {root.config}.")


def _split(text: str, source: str) -> SplitResult:
    wrong = BadInput(f"{source} is not a broker's address. Write it like mqtt://HOST or mqtts://USER@HOST:8883.")
    try:
        url = urlsplit(text.strip())
        host, port = (url.hostname or "").encode("idna"), url.port
    except ValueError:
        raise wrong from None
    if url.scheme not in _PORTS or not host or port == 0 or url.path.strip("/") or url.query or url.fragment:
        raise wrong
    if has_controls(text):
        raise wrong
    return url


def _place(url: SplitResult) -> tuple[str, str, int]:
    return url.scheme, url.hostname or "", url.port or _PORTS[url.scheme]


def _password(root: Root, settings: Mqtt, configured: SplitResult | None) -> bytes | None:
    if given := os.environ.get(PASSWORD_VARIABLE):
        return os.fsencode(given)
    if not settings.password_file:
        return unquote(configured.password).encode() if configured and configured.password else None
    try:
        with _path(root, settings.password_file).open(encoding="utf-8-sig") as file:
            return file.read(2 * _MAX_LOGIN_BYTES).strip("\r\n").encode()
    except (OSError, ValueError) as error:
        # The path is left out too: it is easy to write the password itself there.
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BadInput(f"the `password_file` of {root.config} cannot be read: {cause}. Fix that.") from None


def _tls(root: Root, ca_file: str | None) -> "SSLContext":
    import ssl

    path = _path(root, ca_file) if ca_file else None
    try:
        return ssl.create_default_context(cafile=path)
    except (OSError, ValueError) as error:
        raise BadInput(f"no certificate can be read from {path} ({error}). Name a PEM file in `ca_file`.") from error


def _path(root: Root, given: str) -> Path:
    """Relative to config.toml, since a detached watcher has no working folder."""
    return root.path / os.path.expanduser(given)
