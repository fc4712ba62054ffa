"""The wheel, and an install from a git URL, each run the demo from another folder. The wheel serves the page."""

import shutil

import pytest

from tests.e2e.page.browser import button, chromium, phone
from tests.e2e.page.site import Site, invite
from tests.support.installing import PROJECT, copy_source, install, new_environment, pip_install, run
from tests.support.repos import commit, repository
from tests.support.waiting import until


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_runs_the_demo(tmp_path, source, request):
    copy, environment = tmp_path / "copy", new_environment(tmp_path / "venv")
    if source == "git":
        commit(repository(copy_source(copy)))
        installed = pip_install(environment, f"git+file://{copy}")
    else:
        installed = install(environment, copy)
    shutil.rmtree(copy)
    imported = run(environment / "bin/python", "-c", "import watcher; print(watcher.__file__)", cwd=tmp_path)
    assert str(environment) in imported
    assert "landed as" in run(installed, "demo", cwd=tmp_path)
    if source == "wheel":
        answer_from_the_page(request.getfixturevalue("bed"), installed)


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
