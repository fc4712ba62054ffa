"""The `panewatch` command. A subcommand's module is imported only when it is needed."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from watcher.errors import PanewatchError


def main() -> None:
    _start(_run)


def worker() -> None:
    from watcher.cli import worker_only

    _start(worker_only.run)


def _start(run: Callable[[list[str]], None]) -> None:
    _open_streams()
    try:
        _run_and_report(run)
    finally:
        _drop_unwritable(sys.stdout)
        _drop_unwritable(sys.stderr)


def _open_streams() -> None:
    """A closed one becomes /dev/null, or the next file that we open would take its number and its output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]


def _drop_unwritable(stream: TextIO) -> None:
    """Python flushes once more as it exits, and would print a complaint of its own."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run_and_report(run: Callable[[list[str]], None]) -> None:
    try:
        try:
            run(sys.argv[1:])
        except SystemExit:
            sys.stdout.flush()
            raise
        sys.stdout.flush()
    except PanewatchError as error:
        _fail(str(error), error.exit_code)
    except BrokenPipeError:
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        _fail(f"{error.filename or 'the system'}: {error.strerror or error}. Fix that, then try again.", 1)
    except Exception as error:
        if os.environ.get("MAM_DEBUG"):
            raise
        _fail(f"unexpected {error!r}. Please report it; MAM_DEBUG=1 shows where it happened.", 1)


def _run(arguments: list[str]) -> None:
    """The forms that a status line and the footer use skip Click, whose import would double their time."""
    from watcher.cli import quick, quick_status

    match arguments:
        case ["status"]:
            quick_status.status(None, as_json=False)
        case ["--root", root, "status"]:
            quick_status.status(root, as_json=False)
        case ["report", "finalize", work_dir] if _are_values(work_dir):
            quick.finalize(work_dir)
        case ["event", name, work_dir] if _are_values(name, work_dir):
            quick.event(name, work_dir)
        case ["event", name, work_dir, "--detail", detail] if _are_values(name, work_dir):
            quick.event(name, work_dir, detail)
        case _:
            from watcher.cli.group import panewatch

            panewatch(arguments, prog_name="panewatch")


def _are_values(*words: str) -> bool:
    return not any(word.startswith("-") for word in words)


def _fail(message: str, exit_code: int) -> None:
    from watcher.text import printable

    with suppress(OSError):
        print(f"panewatch: {printable(message)}".replace("\n", " "), file=sys.stderr)
    sys.exit(exit_code)
