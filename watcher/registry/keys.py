"""HMAC-SHA256 keys and signatures."""

import hmac
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from policy.jobs.record import Job
from watcher.errors import StorageError
from watcher.files import locked, storage, write_whole
from watcher.registry.root import Root

KEY_BYTES = 32


def sign(key: bytes, fields: Mapping[str, object]) -> str:
    """Over every field but `signature`, as compact UTF-8 JSON with sorted keys."""
    signed = {name: value for name, value in fields.items() if name != "signature"}
    return hmac.digest(key, msgspec.json.encode(signed, order="sorted"), "sha256").hex()


def verify(key: bytes, fields: Mapping[str, object]) -> bool:
    signature = fields.get("signature")
    return isinstance(signature, str) and hmac.compare_digest(sign(key, fields).encode(), signature.lower().encode())


def parse_key(data: bytes) -> bytes:
    """Raises ValueError."""
    key = bytes.fromhex(data.decode("utf-8-sig"))
    if len(key) != KEY_BYTES:
        raise ValueError(f"a key is {2 * KEY_BYTES} hex digits")
    return key


class SigningKeys:
    def __init__(self, root: Root) -> None:
        self._root = root
        self.notify_path = root.keys / "notify.key"
        self.master_path = root.keys / "master.key"

    @cached_property
    def notify(self) -> bytes:
        """Signs what goes out. It may be shared, since no request can be signed with it."""
        return self._load(self.notify_path)

    @cached_property
    def _master(self) -> bytes:
        return self._load(self.master_path)

    def attempt(self, job: Job, attempt_id: int) -> bytes:
        # The creation time tells this job from an earlier, pruned one with the same id.
        return hmac.digest(self._master, f"{job.job_id}/{job.created_at!r}/{attempt_id}".encode(), "sha256")

    def name(self, purpose: str) -> str:
        """A lasting name for this root, which tells nothing of its keys or its other names."""
        return hmac.digest(self._master, f"name of {purpose}".encode(), "sha256").hex()[:12]

    def verifying(self, host: str) -> Iterator[bytes]:
        """What may vouch for a host: the key that it gave us, and our own, which a fleet may share."""
        for path in (self._trusted_path(host), self.notify_path):
            with suppress(OSError, ValueError):
                yield parse_key(path.read_bytes())

    def trust(self, host: str, key: bytes) -> Path:
        write_whole(path := self._trusted_path(host), f"{key.hex()}\n".encode())
        return path

    def _trusted_path(self, host: str) -> Path:
        from urllib.parse import quote

        return self._root.keys / "trusted" / f"{quote(host, safe='')}.key"

    def _load(self, path: Path) -> bytes:
        with storage("read", path):
            if not path.exists():
                with locked(self._root.locks / "keys"):
                    if not path.exists():
                        write_whole(path, f"{os.urandom(KEY_BYTES).hex()}\n".encode())
            try:
                return parse_key(path.read_bytes())
            except ValueError as error:
                raise StorageError(f"{path} holds no key. Restore it, or remove it to have a new one made.") from error
