"""The wheel, and an install from a git URL, each run the demo from another folder. The wheel serves the page."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.e2e.page.browser import button, chromium, phone
from tests.e2e.page.site import Site, invite
from tests.waiting import until

PROJECT = Path(__file__).parents[2]
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "watcher", "policy", "shadow")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, source, request):
    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    copy, environment = tmp_path / "copy", tmp_path / "venv"
    copy.mkdir()
    run("cp", "-R", *(PROJECT / name for name in SHIPPED), copy)
    pip, offline = [sys.executable, "-m", "pip"], ["-q", "--no-deps", "--no-index", "--no-build-isolation"]
    if source == "git":
        run("git", "-C", copy, "init", "-q")
        run("git", "-C", copy, "add", ".")
        run("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Copy")
        package = f"git+file://{copy}"
    else:
        run(*pip, "wheel", *offline, copy)
        [package] = tmp_path.glob("panewatch-*.whl")
    venv.create(environment, symlinks=True)
    # The dependencies are borrowed. The .pth files there, which point at this checkout, are not read.
    [site_packages] = environment.glob("lib/python*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    run(python, "-m", "pip", "install", "--ignore-installed", *offline, package)
    shutil.rmtree(copy)
    assert str(environment) in run(python, "-c", "import watcher; print(watcher.__file__)")
    assert "candidate_approved" in run(environment / "bin/panewatch", "demo")
    if source == "wheel":
        answer_from_the_page(request.getfixturevalue("bed"), environment / "bin/panewatch")


def answer_from_the_page(bed, installed):
    site, agent = Site(bed).start(installed), bed.puppet()
    bed.watch()
    agent.show("blocked", "May I?")
    for file in (PROJECT / "watcher/web/static").iterdir():
        assert site.call("GET", f"/{file.name}")[0] == 200
    with chromium() as browser, phone(browser, site) as page:
        page.goto(invite(bed)["url"])
        button(page, "Approve").tap()
        assert until(lambda: agent.answers) == ["y"]
