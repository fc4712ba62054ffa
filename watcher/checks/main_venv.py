"""Lending the main checkout's virtual environment to a command in a linked work tree, which lacks it."""

import os
import re
from pathlib import Path
from shlex import quote

from watcher.git.disk import is_python_environment

_CD = re.compile(r"cd (?:'([^']+)'|([\w@+./-]+))")
_VENV_PROGRAM = re.compile(r"([\w.][\w./-]*)/bin/[\w.-]+ ")
_SETS_PATH = re.compile(r'PATH="[^"]*"')
_PWD_BEFORE_VENV = re.compile(r'\$PWD(?=/([\w./-]+)/bin[:"])')


def with_main_venv(command: str, folder: Path, in_main: Path) -> str:
    """For `.venv/bin/pytest` and `PATH="$PWD/.venv/bin:$PATH" make`. Nothing may be installed into the main one."""
    if "install" in command:
        return command
    steps = []
    for step in command.split(" && "):
        if moved := _CD.fullmatch(step):
            folder, in_main = folder / (moved[1] or moved[2]), in_main / (moved[1] or moved[2])
        steps.append(_one_step(step, folder, in_main))
    return " && ".join(steps)


def _one_step(step: str, folder: Path, in_main: Path) -> str:
    def is_only_in_main(venv: str) -> bool:
        return not os.path.lexists(folder / venv) and is_python_environment(f"{in_main}/{venv}")

    main = quote(str(in_main))
    if (program := _VENV_PROGRAM.match(step)) and is_only_in_main(program[1]):
        return f"{main}/{step}"
    if path := _SETS_PATH.match(step):
        moved = _PWD_BEFORE_VENV.sub(lambda one: f'"{main}"' if is_only_in_main(one[1]) else one[0], path[0])
        return moved + step[path.end() :]
    return step
