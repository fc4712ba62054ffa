"""Real changes as jobs: how many complete with no person under `old-tests`, and how many under `keep:tests/**`.

A change is the step from one published source release to the next. They are fetched with pip, and kept in .tools/.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from itertools import pairwise
from pathlib import Path

from tests.bench.table import Row
from tests.support.bed import make_bed
from tests.support.projects import trust
from tests.support.repos import commit, repository
from tests.support.waiting import until

# Small and in pure Python. Their source releases have tests/, which need only pytest, and no network.
RELEASES = {
    "cachetools": "5.3.1 5.3.2 5.3.3 5.4.0 5.5.0 5.5.1",
    "pathspec": "0.10.3 0.11.0 0.11.1 0.11.2 0.12.0 0.12.1",
    "sqlparse": "0.4.3 0.4.4 0.5.0 0.5.1 0.5.2 0.5.3",
}
DOWNLOADS = Path(__file__).parents[2] / ".tools" / "sdists"
TEST = f"PYTHONPATH=src:. PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest tests"
PROJECT = f"""require = ["changes", "test", "old-tests"]
checks.test = {{run = '''{TEST}''', results = "pytest"}}
"""
WITH_KEEP = ("--without", "all", "--require", "changes", "--require", "keep:tests/**", "--require", "test")
JOB_SECONDS = 600


def source_release(name, version):
    if not (found := list((folder := DOWNLOADS / name / version).glob("*.tar.gz"))):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", name, "-d", folder]
        subprocess.run([*pip, f"{name}=={version}"], check=True)
    return next(iter(found or folder.glob("*.tar.gz")))


def unpack(archive, top):
    """In place of the files that are there. What the build added is left out, as in the project's own repository."""
    for path in top.iterdir():
        if path.name not in (".git", ".mam", ".panewatch.toml"):
            (shutil.rmtree if path.is_dir() else os.unlink)(path)
    with tarfile.open(archive) as tar, tempfile.TemporaryDirectory() as folder:
        tar.extractall(folder, filter="data")
        [inside] = Path(folder).iterdir()
        built = shutil.ignore_patterns("PKG-INFO", "*.egg-info")
        shutil.copytree(inside, top, ignore=built, copy_function=shutil.copy, dirs_exist_ok=True)


def as_job(puppet, work, *flags):
    """How it ends: "completed", or the cause for which a person is called."""
    bed, job = puppet.bed, puppet.dispatch(*flags)
    work()
    puppet.finish(job)

    def ending():
        now = bed.job(job)
        return "completed" if now.status == "completed" else now.needs_person and now.needs_person.cause

    ended = until(ending, lambda: bed.run("explain", job).stdout, JOB_SECONDS)
    if ended != "completed":
        bed.run("cancel", job)
    return ended


def replay(name):
    archives = {version: source_release(name, version) for version in RELEASES[name].split()}
    with make_bed() as bed:
        top = repository(bed.workspace, {".panewatch.toml": PROJECT})
        trust(bed.root, top)
        bed.watch("--commit")
        puppet = bed.puppet()
        for old, new in pairwise(archives):
            endings = []
            for flags in ((), WITH_KEEP):
                unpack(archives[old], top)
                commit(top)
                endings.append(as_job(puppet, lambda new=new: unpack(archives[new], top), *flags))
            print(f"  {name} {old} -> {new}: old-tests {endings[0]}, keep: {endings[1]}", file=sys.stderr)
            yield endings


def measure():
    endings = [pair for name in RELEASES for pair in replay(name)]
    ours, kept = (column.count("completed") for column in zip(*endings, strict=True))

    def share(count):
        return f"{count} of {len(endings)}, {count / len(endings):.0%}"

    return [
        Row("releases that complete with no person: `old-tests`", share(ours), "more than `keep:`", ours > kept),
        Row("the same under `keep:tests/**`", share(kept)),
    ]
