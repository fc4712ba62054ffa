"""The user's own virtual environment, which is used for tests and never changed."""

import base64
import hashlib
import re
from pathlib import Path

from watcher.operations.projects.ecosystems import Folder, table


def users_environments(folder: Folder) -> list[Path]:
    """Those in the project first, then the one that is activated, then Poetry's."""
    inside = [folder.path / name for name in (".venv", "venv", "env", ".env")]
    inside += [above.path / ".venv" for above in folder.upwards()]
    activated = [Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := folder.environ.get(name))]
    return [
        path for path in dict.fromkeys([*inside, *activated, *_of_poetry(folder)]) if (path / "bin/python").exists()
    ]


def can_run(folder: Folder, environment: Path, program: str | None, is_package: bool) -> bool:
    if program and not (environment / "bin" / program).exists():
        return False
    if environment.is_relative_to(folder.top) and not (is_package and (folder.path / "src").is_dir()):
        return True
    return not is_package or _has_editable_install(folder, environment)


def _has_editable_install(folder: Folder, environment: Path) -> bool:
    """Without it, the environment is another project's, or its copy of this one would hide a job's change."""
    here = folder.path.resolve()
    origins = (folder.parsed(str(path)) for path in environment.glob("lib/*/site-packages/*/direct_url.json"))
    urls = (origin.get("url") for origin in origins if table(origin, "dir_info").get("editable"))
    links = (folder.read(str(path)).partition("\n")[0] for path in environment.glob("lib/*/site-packages/*.egg-link"))
    return here.as_uri() in urls or any(link in (str(here), str(here / "src")) for link in links)


def interpreter(folder: Folder) -> str | None:
    """The release of Python that the user works with, if it is on the PATH."""
    releases = [path.name for environment in users_environments(folder) for path in environment.glob("lib/python3.*")]
    asked = re.findall(r"^3\.\d+", folder.read(".python-version"))
    return next(filter(folder.is_installed, [*releases, *(f"python{release}" for release in asked), "python3"]), None)


def _of_poetry(folder: Folder) -> list[Path]:
    """Poetry names its environments by a hash of the project's path."""
    if not folder.has("poetry.lock") and not table(folder.parsed("pyproject.toml"), "tool", "poetry"):
        return []
    home = Path(folder.environ.get("HOME", "/"))
    caches = (Path(folder.environ.get("XDG_CACHE_HOME") or home / ".cache"), home / "Library/Caches")
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(folder.path.resolve())).digest()).decode()[:8]
    return [path for cache in caches for path in sorted(cache.glob(f"pypoetry/virtualenvs/*-{digest}-py*"))]
