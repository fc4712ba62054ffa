"""Plans the changes to an agent's files, carries them out, and keeps a receipt so that they can be undone."""

import contextlib
import difflib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from blake3 import blake3
from msgspec import Struct, field

from watcher.agents import builtin
from watcher.agents.setup import edits
from watcher.agents.setup.additions import Addition, File, Items, SetupTarget
from watcher.errors import BadInput, Refused, StorageError
from watcher.files import make_private, storage, write_whole

LARGEST_CONFIG_BYTES = 16 * 2**20


class _Splice(Struct, frozen=True):
    """Restores a file byte for byte if it is still as setup left it."""

    digest: str
    edits: list[tuple[int, int, str]]
    """Line ranges, and what stood there before."""


class _FileReceipt(Struct):
    added: list[edits.Added] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """The file and its folders, innermost first, as far as they did not exist."""
    splice: _Splice | None = None


class _Receipt(Struct):
    format: Literal[1] = 1
    files: dict[str, _FileReceipt] = field(default_factory=dict)


class Change(Struct):
    path: Path
    before: str | None
    after: str | None
    reasons: list[str] = field(default_factory=list)

    def diff(self) -> list[str]:
        """No context lines: a neighbouring setting may be a key."""
        lines = difflib.unified_diff((self.before or "").splitlines(), (self.after or "").splitlines(), n=0)
        return [line for line in list(lines)[2:] if not line.startswith("@@")]


class Plan(Struct):
    changes: list[Change]
    receipt_path: Path
    receipt: _Receipt


def additions_for(target: SetupTarget, to_lead: bool = False) -> list[Addition]:
    module = builtin.module(target.profile.name, "setup")
    offers = ("additions", "lead_additions") if to_lead else ("additions",)
    return [addition for name in offers if hasattr(module, name) for addition in getattr(module, name)(target)]


def plan_setup(additions: list[Addition], receipt_path: Path) -> Plan:
    receipt, changes = _read_receipt(receipt_path), dict[Path, Change]()
    for addition in additions:
        path = addition.path
        before = changes[path].after if path in changes else _read(path)
        with _understood(path):
            after, added = edits.add(addition, _without_outdated(addition, before, receipt.files.get(str(path))))
        if added:
            change = changes.setdefault(path, Change(path, before, after))
            change.after = after
            change.reasons.append(addition.why)
            kept = receipt.files.setdefault(str(path), _FileReceipt())
            is_first = len(change.reasons) == 1 and not kept.added
            kept.splice = _splice(change) if is_first or (kept.splice and len(change.reasons) > 1) else None
            kept.added += [each for each in added if each not in kept.added]
            kept.made = kept.made or [str(place) for place in (path, *path.parents) if not os.path.lexists(place)]
    return Plan(list(changes.values()), receipt_path, receipt)


def _without_outdated(addition: Addition, text: str | None, kept: _FileReceipt | None) -> str | None:
    """What an earlier setup put in this place, and the user has not changed, gives way to the new version."""
    if text is None or kept is None or isinstance(addition, Items):
        return text
    keys, value = ((), addition.text) if isinstance(addition, File) else (addition.keys, addition.value)
    outdated = [each for each in kept.added if each.keys == keys and each.value != value]
    return edits.take_back(addition.path, text, outdated) if outdated else text


def plan_undo(receipt_path: Path) -> Plan:
    receipt, changes = _read_receipt(receipt_path), []
    for name, kept in receipt.files.items():
        path = Path(name)
        if (text := _read(path)) is None:
            continue
        if kept.splice and kept.splice.digest == _digest(text):
            after: str | None = _unspliced(text, kept.splice)
        else:
            with _understood(path):
                after = edits.take_back(path, text, kept.added)
        if name in kept.made and (after or "").strip() in ("", "{}") and not path.is_symlink():
            after = None
        if after != text:
            changes.append(Change(path, text, after))
    return Plan(changes, receipt_path, receipt)


def carry_out_setup(plan: Plan) -> None:
    """The receipt comes first, so whatever was written can be undone."""
    _check_unchanged(plan)
    write_whole(plan.receipt_path, msgspec.json.encode(plan.receipt))
    for change in plan.changes:
        _write(change)


def carry_out_undo(plan: Plan) -> None:
    _check_unchanged(plan)
    for change in plan.changes:
        _write(change)
    made = {place for kept in plan.receipt.files.values() for place in kept.made}
    for place in sorted(made, key=len, reverse=True):
        with contextlib.suppress(OSError):  # a file, or a folder that is now in use
            os.rmdir(place)
    with storage("remove", plan.receipt_path):
        plan.receipt_path.unlink(missing_ok=True)


def _check_unchanged(plan: Plan) -> None:
    for change in plan.changes:
        if _read(change.path) != change.before:
            raise Refused(f"{change.path} changed while you were reading. Nothing was written; run the command again.")
        if change.before is not None and not os.access(change.path, os.W_OK):
            raise StorageError(f"{change.path} is read-only. Make the change shown where that file is managed.")


def _read(path: Path) -> str | None:
    with storage("read", path), _understood(path):
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > LARGEST_CONFIG_BYTES:
            raise ValueError(f"it is not a regular file of at most {LARGEST_CONFIG_BYTES >> 20} MB")
        return path.read_bytes().decode()


def _write(change: Change) -> None:
    """Through any link, keeping the mode, and whole or not at all."""
    with storage("write", change.path):
        if change.after is None:
            change.path.unlink()
            return
        target = change.path.resolve()
        make_private(target.parent)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".panewatch-") as scratch:
            new = Path(scratch, target.name)
            write_whole(new, change.after.encode())
            if change.before is not None:
                os.chown(new, target.stat().st_uid, target.stat().st_gid)
                shutil.copymode(target, new)
            new.replace(target)


@contextlib.contextmanager
def _understood(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise BadInput(f"cannot edit {path}: {error}. Nothing was changed; correct that and try again.") from error


def _read_receipt(path: Path) -> _Receipt:
    text = _read(path)
    with _understood(path):
        return _Receipt() if text is None else msgspec.json.decode(text, type=_Receipt)


def _digest(text: str) -> str:
    return blake3(text.encode()).hexdigest()


def _splice(change: Change) -> _Splice:
    before, after = ((text or "").splitlines(keepends=True) for text in (change.before, change.after))
    steps = difflib.SequenceMatcher(None, after, before).get_opcodes()
    differing = [(start, end, "".join(before[i:j])) for tag, start, end, i, j in steps if tag != "equal"]
    return _Splice(_digest(change.after or ""), differing)


def _unspliced(text: str, splice: _Splice) -> str:
    lines = text.splitlines(keepends=True)
    for start, end, original in reversed(splice.edits):
        lines[start:end] = [original]
    return "".join(lines)
