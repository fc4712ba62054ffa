"""Plans the changes to an agent's files, or their undoing, and carries a plan out."""

import contextlib
import difflib
import os
from pathlib import Path

import msgspec
from msgspec import Struct, field

from watcher.agents import builtin
from watcher.agents.setup import edits
from watcher.agents.setup.additions import Addition, File, Items, SetupTarget
from watcher.agents.setup.config_files import read_config, understood, write_config
from watcher.agents.setup.undo_log import FileUndo, Splice, UndoLog, read_undo_log
from watcher.errors import Refused, StorageError
from watcher.files import storage, write_whole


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
    undo_log_path: Path
    undo_log: UndoLog


def additions_for(target: SetupTarget, to_lead: bool = False) -> list[Addition]:
    module = builtin.module(target.profile.name, "setup")
    offers = ("additions", "lead_additions") if to_lead else ("additions",)
    return [addition for name in offers if hasattr(module, name) for addition in getattr(module, name)(target)]


def plan_setup(additions: list[Addition], undo_log_path: Path) -> Plan:
    undo_log, changes = read_undo_log(undo_log_path), dict[Path, Change]()
    for addition in additions:
        path = addition.path
        before = changes[path].after if path in changes else read_config(path)
        with understood(path):
            after, added = edits.add(addition, _without_outdated(addition, before, undo_log.files.get(str(path))))
        if added:
            change = changes.setdefault(path, Change(path, before, after))
            change.after = after
            change.reasons.append(addition.why)
            kept = undo_log.files.setdefault(str(path), FileUndo())
            is_first = len(change.reasons) == 1 and not kept.added
            is_whole = is_first or (kept.splice and len(change.reasons) > 1)
            kept.splice = Splice.between(change.before or "", after or "") if is_whole else None
            kept.added += [each for each in added if each not in kept.added]
            kept.made = kept.made or [str(place) for place in (path, *path.parents) if not os.path.lexists(place)]
    return Plan(list(changes.values()), undo_log_path, undo_log)


def _without_outdated(addition: Addition, text: str | None, kept: FileUndo | None) -> str | None:
    """What an earlier setup put in this place, and the user has not changed, gives way to the new version."""
    if text is None or kept is None or isinstance(addition, Items):
        return text
    keys, value = ((), addition.text) if isinstance(addition, File) else (addition.keys, addition.value)
    outdated = [each for each in kept.added if each.keys == keys and each.value != value]
    return edits.take_back(addition.path, text, outdated) if outdated else text


def plan_undo(undo_log_path: Path) -> Plan:
    undo_log, changes = read_undo_log(undo_log_path), []
    for name, kept in undo_log.files.items():
        path = Path(name)
        if (text := read_config(path)) is None:
            continue
        if kept.splice and kept.splice.fits(text):
            after: str | None = kept.splice.restored(text)
        else:
            with understood(path):
                after = edits.take_back(path, text, kept.added)
        if name in kept.made and (after or "").strip() in ("", "{}") and not path.is_symlink():
            after = None
        if after != text:
            changes.append(Change(path, text, after))
    return Plan(changes, undo_log_path, undo_log)


def carry_out_setup(plan: Plan) -> None:
    """The undo log comes first, so whatever was written can be undone."""
    _check_unchanged(plan)
    write_whole(plan.undo_log_path, msgspec.json.encode(plan.undo_log))
    for change in plan.changes:
        write_config(change.path, change.after)


def carry_out_undo(plan: Plan) -> None:
    _check_unchanged(plan)
    for change in plan.changes:
        write_config(change.path, change.after)
    made = {place for kept in plan.undo_log.files.values() for place in kept.made}
    for place in sorted(made, key=len, reverse=True):
        with contextlib.suppress(OSError):  # a file, or a folder that is now in use
            os.rmdir(place)
    with storage("remove", plan.undo_log_path):
        plan.undo_log_path.unlink(missing_ok=True)


def _check_unchanged(plan: Plan) -> None:
    for change in plan.changes:
        if read_config(change.path) != change.before:
            raise Refused(f"{change.path} changed while you were reading. Nothing was written; run the command again.")
        if change.before is not None and not os.access(change.path, os.W_OK):
            raise StorageError(f"{change.path} is read-only. Make the change shown where that file is managed.")
