"""`panewatch-worker`, which can seal a report and send events, and nothing else.

An agent that can allow only a whole executable is given this one, since `panewatch` can also approve dialogs.
"""

from watcher.cli import quick
from watcher.errors import BadInput

_USAGE = """\
Usage: panewatch-worker report finalize WORK_DIR
       panewatch-worker event NAME WORK_DIR [--detail TEXT]

The part of panewatch that an agent may run: it seals a job's report, and sends that job's events."""


def run(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help"] | [_, "-h" | "--help"] | [_, _, "-h" | "--help"]:
            print(_USAGE)
        case ["report", "finalize", work_dir]:
            quick.finalize(work_dir)
        case ["event", name, work_dir]:
            quick.event(name, work_dir)
        case ["event", name, work_dir, "--detail", detail]:
            quick.event(name, work_dir, detail)
        case ["event", name, work_dir, option] if option.startswith("--detail="):
            quick.event(name, work_dir, option.partition("=")[2])
        case _:
            raise BadInput(
                "panewatch-worker takes only `report finalize WORK_DIR` and `event NAME WORK_DIR [--detail TEXT]`. "
                "Run the command as your job's last lines give it."
            )
