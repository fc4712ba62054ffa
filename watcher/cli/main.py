"""The `panewatch` command. A subcommand's module is imported only when it is needed."""

import os
import sys

from watcher.errors import PanewatchError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        _run(sys.argv[1:])
    except PanewatchError as error:
        _fail(str(error), error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        _fail(f"{error.filename or 'the system'}: {error.strerror or error}. Mend that, then try again.", 1)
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

    print(f"panewatch: {printable(message)}".replace("\n", " "), file=sys.stderr)
    sys.exit(exit_code)
