"""An environment of its own for a copy of panewatch, with this one's dependencies."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

PROJECT = Path(__file__).parents[2]
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "watcher", "policy", "shadow")
RELEASES = {"0.1": "5ddf52b", "0.2": "cf00546"}


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def new_environment(folder):
    venv.create(folder, symlinks=True)
    # The dependencies are borrowed. The .pth files there, which point at this checkout, are not read.
    [workspace_packages] = folder.glob("lib/python*/site-packages")
    (workspace_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def copy_source(folder, release=None):
    """That release, from this repository's history; or else the checkout."""
    folder.mkdir()
    if release:
        run("git", "-C", PROJECT, "archive", "-o", folder / "source.tar", RELEASES[release], *SHIPPED)
        run("tar", "xf", "source.tar", cwd=folder)
    else:
        run("cp", "-R", *(PROJECT / name for name in SHIPPED), folder)
    return folder


def pip_install(environment, package):
    """It replaces what is there."""
    flags = "-q", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--force-reinstall"
    run(environment / "bin/python", "-I", "-m", "pip", "install", *flags, package)
    return environment / "bin/panewatch"


def install(environment, scratch, release=None):
    """From a wheel, which is built in `scratch`."""
    run(sys.executable, "-P", "-m", "hatchling", "build", "-t", "wheel", cwd=copy_source(scratch, release))
    return pip_install(environment, *scratch.glob("dist/*.whl"))
