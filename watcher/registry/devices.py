"""The devices that may use the page, and the codes that would let one in. Only hashes of either are kept."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from policy.jobs.record import FORMAT
from watcher.errors import StorageError
from watcher.files import locked, storage, write_whole
from watcher.registry.formats import why_too_new
from watcher.registry.root import Root

CODE_SECONDS = 300.0


class Secret(Struct, frozen=True):
    """A device's token, or a code."""

    name: str
    sha256: str
    made_at: float


class Pairings(Struct, frozen=True):
    format: int = FORMAT
    tokens: tuple[Secret, ...] = ()
    codes: tuple[Secret, ...] = ()

    def open_codes(self, wall: float) -> tuple[Secret, ...]:
        """Setting the clock back does not keep one open."""
        return tuple(code for code in self.codes if -1 <= wall - code.made_at < CODE_SECONDS)


class Devices:
    """A name has one token and one code at most. Nothing is cached, so a revocation counts at once."""

    def __init__(self, root: Root) -> None:
        self._path, self._lock = root.path / "devices.json", root.locks / "devices"

    def read(self) -> Pairings:
        try:
            with storage("read", self._path):
                data = self._path.read_bytes() if self._path.exists() else b"{}"
            if why := why_too_new(data, self._path):
                raise StorageError(why)
            return msgspec.json.decode(data, type=Pairings)
        except (ValueError, RecursionError) as error:
            raise StorageError(f"{self._path} is damaged. Remove it, and pair each device again.") from error

    def name_of(self, token: str) -> str | None:
        return _holder(self.read().tokens, token)

    def new_code(self, name: str, wall: float) -> str:
        code = secrets.token_hex(16)
        with locked(self._lock):
            kept = self.read()
            self._write(kept.tokens, (*_without(kept.open_codes(wall), name), Secret(name, _hashed(code), wall)))
        return code

    def redeem(self, code: str, wall: float) -> tuple[str, str] | None:
        """The device's name and its token. None if the code is wrong, used or too old."""
        with locked(self._lock):
            kept = self.read()
            if (name := _holder(kept.open_codes(wall), code)) is None:
                return None
            token = secrets.token_hex(32)
            self._write((*_without(kept.tokens, name), Secret(name, _hashed(token), wall)), _without(kept.codes, name))
        return name, token

    def revoke(self, name: str) -> bool:
        with locked(self._lock):
            kept = self.read()
            if known := any(secret.name == name for secret in (*kept.tokens, *kept.codes)):
                self._write(_without(kept.tokens, name), _without(kept.codes, name))
        return known

    def _write(self, tokens: tuple[Secret, ...], codes: tuple[Secret, ...]) -> None:
        write_whole(self._path, msgspec.json.encode(Pairings(FORMAT, tokens, codes)) + b"\n")


def _hashed(secret: str) -> str:
    """The secrets are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _holder(kept: Iterable[Secret], secret: str) -> str | None:
    hashed = _hashed(secret).encode()
    return next((one.name for one in kept if hmac.compare_digest(one.sha256.encode(), hashed)), None)


def _without(kept: Iterable[Secret], name: str) -> tuple[Secret, ...]:
    return tuple(one for one in kept if one.name != name)
