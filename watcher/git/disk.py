"""Listing and removing files in a tree where anything may have run. No link is ever followed."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path


def data_folder(environ: Mapping[str, str], name: str) -> Path:
    """Where trees of ours are kept."""
    data = environ.get("XDG_DATA_HOME", "")
    base = Path(data) if os.path.isabs(data) else Path(environ.get("HOME") or Path.home(), ".local/share")
    return Path(os.path.realpath(base / "panewatch" / name))


def stamp(path: str) -> str | None:
    """It differs after any write. None if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        found = os.lstat(path)
        return f"{found.st_mode:o} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return None


def modified_at(path: Path, if_missing: float = 0.0) -> float:
    with suppress(OSError):
        return os.lstat(path).st_mtime
    return if_missing


def walk(top: str, roots: Iterable[str], skip: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
    """The roots and all below them, parents first. A folder's path ends with a slash, and `skip` leaves one out."""
    waiting = [root.rstrip("/") for root in roots]
    while waiting:
        path = waiting.pop()
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            found = os.lstat(f"{top}/{path}")
            if not stat.S_ISDIR(found.st_mode):
                yield path, found
            elif not skip(f"{path}/"):
                yield f"{path}/", found
                waiting += (f"{path}/{name}" for name in os.listdir(f"{top}/{path}"))


def is_python_environment(folder: str) -> bool:
    return os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def is_cargo_cache(folder: str) -> bool:
    parent, name = os.path.split(folder.rstrip("/"))
    return name == "target" and os.path.isfile(f"{parent}/Cargo.toml")


def remove(path: str) -> None:
    """Also a folder that was made read-only."""
    path = path.rstrip("/")
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for name, found in walk(os.path.dirname(path), [os.path.basename(path)], lambda folder: False):
            if stat.S_ISDIR(found.st_mode):
                os.chmod(f"{os.path.dirname(path)}/{name}", 0o700)
        shutil.rmtree(path)


def make_folder(top: str, folder: str) -> None:
    """A file or a link that is in the way is removed."""
    for name in filter(None, folder.split("/")):
        top = f"{top}/{name}"
        if os.path.islink(top) or not os.path.isdir(top):
            remove(top)
            os.mkdir(top)


def is_real_folder(path: str) -> bool:
    """With no link on the way to it."""
    return os.path.isdir(path) and os.path.realpath(path) == path.rstrip("/")


def remove_inside(top: str, path: str) -> None:
    """Unless a link is on the way to it."""
    if is_real_folder(f"{top}/{os.path.dirname(path)}"):
        remove(f"{top}/{path}")


def remove_empty_folders(top: str, folder: str) -> None:
    """It, and those above it. Python would import one as a package."""
    folder = folder.rstrip("/")
    with suppress(OSError):
        while folder:
            if is_real_folder(f"{top}/{folder}"):
                os.rmdir(f"{top}/{folder}")
            folder = os.path.dirname(folder)
