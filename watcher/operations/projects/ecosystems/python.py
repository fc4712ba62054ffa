"""Python, with uv, Poetry, PDM or pip.

One test command must work in the user's checkout, where setup never runs, and in a fresh clone. Each installer is told
which environment to fill, since it would otherwise take one that is activated or configured.
"""

import os
import re
import shlex
from pathlib import Path

from watcher.operations.projects.ecosystems import Commands, Folder, table
from watcher.operations.projects.ecosystems.python_environments import can_run, interpreter, users_environments
from watcher.operations.projects.ecosystems.python_packages import Packages, choices
from watcher.operations.projects.ecosystems.python_tests import PythonRunner, files_with_tests, runners

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt", "manage.py")
_OWN_ENVIRONMENT = ".venv-tests"
_PACKAGE_OF = {"pytest": "pytest", "django-admin": "django"}


def recognises(folder: Folder) -> bool:
    if folder.has(*_MANIFESTS):
        return True
    # Scripts with tests, and no manifest.
    tests = [] if folder.name else files_with_tests(folder)
    return any(name.count("/") < 2 or name.startswith(("test/", "tests/")) for name in tests) and not any(
        name.endswith(_MANIFESTS) and name.count("/") < 3 and not name.startswith("docs/") for name in folder.files()
    )


def candidates(folder: Folder) -> list[Commands]:
    wanted = choices(folder)
    declared = "\n".join([wanted[0].declared, *map(folder.read, wanted[0].files)])
    uses_uv = folder.is_installed("uv") and _has_lock(folder, "uv.lock")
    found = []
    for runner in runners(folder, declared):
        found += [_with_uv(folder, runner, packages) for packages in wanted if uses_uv]
        found += [way for packages in wanted for way in _with_venv(folder, runner, packages)]
    return found


def _with_uv(folder: Folder, runner: PythonRunner, packages: Packages) -> Commands:
    """A plain `uv run` would sync the user's environment. `--isolated` takes a throwaway one from uv's cache."""
    chosen = _options("--extra", packages.extras) + _options("--group", packages.groups)
    if table(folder.parsed("pyproject.toml"), "tool", "uv", "workspace"):
        chosen += " --all-packages"
    prefix = f"uv run --isolated --frozen{chosen}{_options('--with', _undeclared(runner, packages.declared))} "
    lint = f"{prefix}ruff check ." if _uses_ruff(folder) and 'name = "ruff"' in folder.read("uv.lock") else None
    setup = f"UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen{chosen}"
    return Commands(_starts(f"{prefix}python", runner), runner.results, setup, lint, prefix)


def _with_venv(folder: Folder, runner: PythonRunner, packages: Packages) -> list[Commands]:
    if (python := interpreter(folder)) is None:
        return []
    usable = (path for path in users_environments(folder) if can_run(folder, path, runner.program, packages.is_package))
    users = next(usable, None)
    if users is None and packages.are_none and runner.program is None:
        return [Commands(_starts("python3", runner), runner.results)]
    if users is not None and users.parent == folder.path:
        name = users.name
    else:
        name = _OWN_ENVIRONMENT if users is None or os.path.lexists(folder.path / ".venv") else ".venv"
    # The user's environment may be ignored only by a file inside it, which venv writes from Python 3.13 on.
    create = [f"{python} -m venv {name}", f"echo '*' > {name}/.gitignore"]
    setups = [" && ".join(create + _installs(folder, tool, name, runner, packages)) for tool in _installers(folder)]
    if users is None:
        return [_in_own_environment(folder, runner, packages, setup) for setup in setups]
    return [_in_users_environment(folder, runner, name, users, setup) for setup in setups]


def _in_own_environment(folder: Folder, runner: PythonRunner, packages: Packages, setup: str) -> Commands:
    """None of the user's can run the tests, so the command makes one, and renews it when the dependencies change."""
    stamp = f"{_OWN_ENVIRONMENT}/ready"
    inputs = filter(folder.has, ("pyproject.toml", "setup.py", "setup.cfg", *packages.files))
    is_ready = " && ".join(f"test {stamp} -nt {name}" for name in inputs) or f"test -f {stamp}"
    setup += f" && touch {stamp}"
    first = f"{{ {is_ready} || {{ {setup}; }}; }} && "
    return Commands(
        first + _starts(f"{_OWN_ENVIRONMENT}/bin/python", runner),
        runner.results,
        setup,
        prefix=f'{first}PATH="$PWD/{_OWN_ENVIRONMENT}/bin:$PATH" ',
        advice=f"The tests get a virtual environment of their own, {_OWN_ENVIRONMENT}, which their first run makes.",
    )


def _in_users_environment(folder: Folder, runner: PythonRunner, name: str, users: Path, setup: str) -> Commands:
    """A fresh clone has the environment `name`, and the user's checkout has `users`."""
    prefix = f'PATH="$PWD/{name}/bin:$PATH" '
    python = f"{name}/bin/python"
    if users != folder.path / name:
        place = f"$PWD/{os.path.relpath(users, folder.path)}" if users.is_relative_to(folder.top) else _quoted(users)
        prefix = f'PATH="$PWD/{name}/bin:{place}/bin:$PATH" '
        python = f"{prefix}python"
    lint = f"{python} -m ruff check ." if _uses_ruff(folder) and (users / "bin/ruff").exists() else None
    return Commands(_starts(python, runner), runner.results, setup, lint, prefix)


def _installers(folder: Folder) -> list[str]:
    return [*(tool for tool in ("poetry", "pdm") if folder.has(f"{tool}.lock") and folder.is_installed(tool)), "pip"]


def _installs(folder: Folder, installer: str, name: str, runner: PythonRunner, packages: Packages) -> list[str]:
    pip, declared = f"{name}/bin/python -m pip install -q", packages.declared
    if installer == "poetry":
        # Poetry prefers an environment that `poetry env use` recorded, and passes over ours under conda's base.
        place = f'VIRTUAL_ENV="$PWD/{name}" POETRY_VIRTUALENVS_PATH={name} CONDA_DEFAULT_ENV='
        steps = [
            f"{place} poetry install -n{_options('--extras', packages.extras)}{_options('--with', packages.groups)}"
        ]
    elif installer == "pdm":
        groups = _options("-G", (*packages.extras, *packages.groups))
        steps = [f'PDM_PYTHON="$PWD/{name}/bin/python" pdm install --frozen-lockfile{groups}']
    else:
        # Apart, since a file with hashes allows nothing without one.
        steps = [f"{pip} -r {shlex.quote(file)}" for file in packages.files]
        extras = f"[{','.join(packages.extras)}]" if packages.extras else ""
        words = [*(("-e", f".{extras}") if packages.is_package else ()), *packages.loose]
        steps += [f"{pip} {shlex.join(words)}"] if words else []
        declared = "\n".join([declared, *packages.loose, *map(folder.read, packages.files)])
    return [*steps, *(f"{pip} {package}" for package in _undeclared(runner, declared))]


def _undeclared(runner: PythonRunner, declared: str) -> tuple[str, ...]:
    package = _PACKAGE_OF.get(runner.program or "")
    return (package,) if package and not re.search(rf"^{package}\b", declared, re.MULTILINE | re.IGNORECASE) else ()


def _starts(python: str, runner: PythonRunner) -> str:
    return " && ".join(f"{python} {arguments}" for arguments in runner.arguments)


def _options(flag: str, values: tuple[str, ...]) -> str:
    return "".join(f" {flag} {shlex.quote(value)}" for value in values)


def _quoted(path: Path) -> str:
    """For a place between double quotes."""
    return re.sub(r'([$`"\\])', r"\\\1", str(path))


def _has_lock(folder: Folder, lock: str) -> bool:
    return folder.has("pyproject.toml") and any(above.has(lock) for above in folder.upwards())


def _uses_ruff(folder: Folder) -> bool:
    return "[tool.ruff" in folder.read("pyproject.toml") or folder.has("ruff.toml", ".ruff.toml")
