"""The `panewatch` command. A subcommand's module is imported only when it is needed."""

import os
import sys

from watcher.errors import PanewatchError
from watcher.text import printable


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        from watcher.cli.group import panewatch

        panewatch(prog_name="panewatch")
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


def _fail(message: str, exit_code: int) -> None:
    print(f"panewatch: {printable(message)}".replace("\n", " "), file=sys.stderr)
    sys.exit(exit_code)
