"""The environment for commands in a tree of ours, under which no installer changes what the user has set up."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote

from watcher.checks.linked_trees import tree_environ
from watcher.checks.private_git import own_git_program, own_global_config
from watcher.errors import StorageError
from watcher.files import make_private, open_regular, storage
from watcher.git.disk import is_python_environment, remove
from watcher.text import one_line

_SAYS_WHERE_TO_WRITE = re.compile(
    r"""VIRTUAL_ENV\w* | CONDA_(PREFIX\w*|DEFAULT_ENV|SHLVL) | (POETRY|PIPENV)_ACTIVE | PIPENV_PIPFILE | PYTHONHOME
    | UV_(PROJECT(_ENVIRONMENT)?|SYSTEM_PYTHON|ACTIVE|WORKING_DIR\w*) | PIP_(TARGET|PREFIX|ROOT|USER|PYTHON)
    | PYTHONPYCACHEPREFIX | CARGO_(BUILD_)?(TARGET|BUILD)_DIR | (OLD)?PWD | INIT_CWD | npm_config_local_prefix
    | GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|CONFIG)""",
    re.VERBOSE,
)
_OURS = {
    "PIP_REQUIRE_VIRTUALENV": "1",
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
    # Hard links from its cache would be shared with the user's own environment.
    "UV_LINK_MODE": "copy",
    "HUSKY": "0",
}
_PYTHON_SCRIPT = re.compile(rb"#![^\n]*python|#!/bin/sh\n'''exec' ")
_VENV_SECONDS = 60.0


def private_environ(environ: Mapping[str, str], top: Path, others: Collection[Path], tools: Path) -> dict[str, str]:
    """For commands in `top`. `others` are the user's work trees, and `tools` is a folder for this tree alone.

    Raises StorageError.
    """
    ours = {name: value for name, value in environ.items() if not _SAYS_WHERE_TO_WRITE.fullmatch(name)} | _OURS
    if "/" in ours.get("UV_PYTHON", ""):
        ours["UV_PYTHON"] = os.path.realpath(ours["UV_PYTHON"])
    if (top / "pnpm-lock.yaml").exists():
        ours["npm_config_package_import_method"] = ours["pnpm_config_package_import_method"] = "clone-or-copy"
    with storage("write", tools):
        make_private(tools)
        ours["GIT_CONFIG_GLOBAL"] = own_global_config(environ, top, tools)
        first = [folder] if (folder := own_git_program(environ, top, tools)) else []
        if users := active_python(environ):
            first += [top / users.relative_to(other) / "bin" for other in others if users.is_relative_to(other)]
            first.append(_own_python(users, tools / "python"))
    ours = tree_environ(ours, top, others, top)
    return ours | {"PATH": os.pathsep.join([*map(str, first), ours.get("PATH", os.defpath)])}


def active_python(environ: Mapping[str, str]) -> Path | None:
    """The virtual or conda environment that `python` belongs to."""
    program = shutil.which("python", path=environ.get("PATH", os.defpath))
    prefix = Path(os.path.realpath(os.path.dirname(program))).parent if program else None
    return prefix if prefix and is_python_environment(str(prefix)) else None


def _own_python(users: Path, ours: Path) -> Path:
    """A virtual environment that sees the packages and programs of the user's, and takes all that is installed."""
    made_from = ours / "made-from"
    if made_from.exists() and made_from.read_bytes() == bytes(users):
        return ours / "bin"
    remove(str(ours))
    argv = [str(users / "bin/python"), "-I", "-B", "-m", "venv", "--without-pip", str(ours)]
    try:
        subprocess.run(argv, env={}, capture_output=True, timeout=_VENV_SECONDS, check=True)
    except subprocess.SubprocessError as error:
        why = one_line(os.fsdecode(getattr(error, "stderr", None) or str(error)))
        raise StorageError(f"the Python in {users} cannot make a virtual environment: {why} Deactivate it.") from error
    for packages in ours.glob("lib/*/site-packages"):
        # Named so that it is read last, after an editable install of this tree. Python would write its compiled files
        # beside the user's packages.
        theirs = str(users / packages.relative_to(ours))
        (packages / "zz-user.pth").write_text(
            f"import site, sys; sys.dont_write_bytecode = True; site.addsitedir({theirs!a})\n"
        )
    scripts = {script.name: quote(str(script)) for script in (users / "bin").iterdir() if _is_python_script(script)}
    for name, arguments in (scripts | {"pip": "-m pip", "pip3": "-m pip"}).items():
        if not os.path.lexists(script := ours / "bin" / name):
            script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {quote(str(ours))}/bin/python {arguments} "$@"\n'))
            script.chmod(0o700)
    made_from.write_bytes(bytes(users))
    return ours / "bin"


def _is_python_script(path: Path) -> bool:
    with suppress(OSError), open_regular(path) as file:
        return _PYTHON_SCRIPT.match(file.read(512)) is not None
    return False
