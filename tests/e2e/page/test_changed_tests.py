"""A job that changes what a test expects: one nudge, then a person, who sees why and accepts it in one step."""

import pytest
from playwright.sync_api import expect

from tests.e2e.page.browser import button, chromium, fits, phone
from tests.e2e.page.site import invite
from tests.support.checked_jobs import project_text
from tests.support.nudges import nudge
from tests.support.projects import trust
from tests.support.repos import repository, write
from tests.watcher.console.seat import Seat, at_console
from watcher.mcp.results import Check, Explained
from watcher.operations.jobs.explain import explain
from watcher.operations.jobs.work import checks_of

TESTS = "import unittest, tax\nclass T(unittest.TestCase):\n  def test_rate(self): self.assertEqual(tax.RATE, 19)\n"
CHANGE = {"tax.py": "RATE = 21\n", "test_tax.py": TESTS.replace("19", "21")}
TEST, REASON = "test_tax.T.test_rate", "The task raises the rate."


def changed(bed, *flags, setup=None):
    text = project_text("python3 -B -m unittest", "unittest", setup)
    repo = repository(bed.workspace, {"tax.py": "RATE = 19\n", "test_tax.py": TESTS, ".panewatch.toml": text})
    trust(bed.root, repo)
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch(*flags)
    write(repo, CHANGE)
    agent.finish(job, "Done.\n" if flags else REASON)
    return agent, job


@at_console
async def test_one_nudge_and_then_one_key(bed):
    agent, job = changed(bed, "--unattended")
    assert f"FAILED {TEST}\n    AssertionError: 21 != 19" in nudge(agent, 1)
    agent.finish(job, REASON)
    need = bed.await_need(job, "tests_changed")
    assert TEST in need.sentence and need.command == f"panewatch accept {job} --without old-tests"
    assert len(agent.prompts) == 2
    told = bed.run("explain", job).stdout
    assert all(words in told for words in (f"FAILED {TEST}", "+  def test_rate", REASON)) and "RATE = 21" not in told
    given = Explained.of(explain(bed.context, bed.job(job)), "").tests_changed
    assert (given.tests, given.reason) == ([TEST], REASON) and "+  def test_rate" in given.diff
    async with Seat(bed.context, size=(160, 60)) as seat:
        await seat.sees(TEST, REASON, "what changed in the test files", "y excuse, accept")
        await seat.act("y")
        await seat.sees("accepted without old-tests")
    assert bed.job(job).proof.all_excused_tests == (TEST,)
    counts = [check["tests"] for check in bed.json("show", job)["checks"]]
    assert counts == [None, {"passed": 1, "failed": 0, "skipped": 0}, {"passed": 0, "failed": 1, "skipped": 0}]
    assert [Check.of(check).tests for check in checks_of(bed.job(job))] == counts


@pytest.mark.xdist_group("browser")
def test_one_tap(bed, site):
    _, job = changed(bed)
    bed.await_need(job, "tests_changed")
    with chromium() as browser, phone(browser, site) as page:
        page.goto(invite(bed)["url"])
        page.get_by_role("link", name=f"Job {job}").tap()
        expect(page.locator(".checklist").first).to_contain_text(TEST)
        expect(page.locator(".report").first).to_have_text(REASON)
        expect(page.locator(".diff").first.locator(".added")).to_contain_text("tax.RATE, 21")
        assert fits(page)
        button(page, "Accept without this check").tap()
        button(page.get_by_role("dialog"), "Accept without this check").tap()
        bed.await_status(job, "completed")


def test_a_setup_that_fails_calls_a_person_and_nudges_nobody(bed):
    agent, job = changed(bed, "--unattended", setup=f"test -e {bed.folder}/network")
    need = bed.await_need(job, "cannot_check")
    assert "`setup`" in need.sentence and need.action.name == "recheck" and len(agent.prompts) == 1
    (bed.folder / "network").touch()
    bed.run("recheck", job, code=3)
    assert TEST in nudge(agent, 1)
