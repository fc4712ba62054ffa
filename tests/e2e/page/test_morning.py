"""Settling a night's work from a phone. Few and long, since a browser is slow to start."""

import pytest
from playwright.sync_api import expect

from tests.e2e.page.browser import button, chromium, fits, phone
from tests.e2e.page.site import Site, invite
from tests.e2e.page.tunnel import Tunnel
from tests.support.bed import until
from tests.support.branch_tasks import BRANCH, Project
from tests.support.inbox import Inbox
from tests.support.repos import repository
from tests.support.tasks import await_state, give_up, task

pytestmark = pytest.mark.xdist_group("browser")
SETTINGS = 'require = ["changes", "test"]\n[checks]\ntest = "true"\n'
LOCK_FILE = "".join(f"package {number}\n" for number in range(9000))
TESTS = """
for n in $(seq 100); do echo "case $n passed"; done
echo "FAILED rounding: 2 is not 3"
for n in $(seq 80); do echo "module$n.py covered"; done
exit 1
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def show_all(within):
    button(within, "… Show all").first.tap()


def test_an_alert_opens_its_task_through_a_tunnel_and_all_is_settled_there(bed, browser):
    tunnel, inbox, project = Tunnel(bed), Inbox(bed.stack), Project(bed, {}, SETTINGS)
    bed.configure(f'[web]\nurl = "{tunnel.url}"\n[alerts]\nurls = ["{inbox.url}"]')
    bed.watch()
    site = Site(bed).start().pair()
    tunnel.port = site.port
    project.add("first")
    project.add("deps", then=f"test -e {bed.folder}/go || {{ seq -f 'step %g' 100; echo no such registry; false; }}")
    project.add("later", after=("deps",))
    project.worker("first").finish({"first": "one\n"})
    project.worker("deps").finish({"a.lock": LOCK_FILE, "setup.py": "version = 2\n"})
    failed = await_state(bed, "deps", "failed")
    [alert] = until(lambda: [post for post in inbox.posts if "deps failed" in post["title"]])

    with phone(browser, tunnel, ignore_https_errors=True) as page:
        page.goto(invite(bed)["url"])
        assert page.evaluate("isSecureContext && !Object.groupBy && ![].values().map && !AbortSignal.any")
        expect(page).to_have_title("(1) panewatch")
        expect(page.get_by_role("article").first).to_contain_text("no such registry")
        expect(page.get_by_role("region", name="The list's progress")).to_contain_text(BRANCH)
        assert sorted(page.locator(".counts .state").all_inner_texts()) == ["1 done", "1 failed", "1 skipped"]

        page.goto("about:blank")
        page.goto(alert["message"].split()[-1])
        expect(page.get_by_role("region", name="task deps")).to_contain_text("Do deps.")
        output = page.locator(".output").first
        expect(output).to_contain_text("no such registry")
        show_all(output)
        expect(output).to_contain_text("step 100")
        expect(output.get_by_role("button")).to_have_count(0)
        assert "step 1\nstep 2\n" in output.inner_text()
        expect(page.locator("summary")).to_have_text(["a.lock added, +9000 -0", "setup.py added, +1 -0"])
        expect(page.locator(".diff .added")).to_have_text("+version = 2")
        page.get_by_text("a.lock").tap()
        page.get_by_role("button", name="8001 lines left").tap()
        expect(page.get_by_text("+package 1500", exact=True)).to_be_visible()
        assert fits(page)
        page.locator(".story a").first.tap()
        expect(page.locator("main > section").first).to_contain_text("failed")
        page.go_back()

        page.get_by_label("Note for the agent").fill("Use the mirror.")
        page.reload()
        expect(page.get_by_label("Note for the agent")).to_have_value("Use the mirror.")
        (bed.folder / "go").touch()
        button(page, "Retry").tap()
        again = project.worker("deps", jobs=2)
        assert "Use the mirror." in again.prompt
        stale = {"task_id": failed["task_id"], "job_id": failed["job_id"]}
        assert site.post("task/remove", 409, **stale) and site.post("task/retry", 409, **stale)
        expect(page.locator(".job-within")).to_contain_text(f"Job {again.job_id}")
        again.finish({"mirror": "near\n"})
        expect(page.get_by_role("region", name="task deps")).to_contain_text("done")

        page.get_by_label("New task").fill("Write the changelog.")
        button(page, "Add task").tap()
        expect(page.get_by_label("New task")).to_have_value("")
        assert [one["branch"] for one in bed.json("queue", "list") if "changelog" in one["summary"]] == [BRANCH]
        later = project.worker("later")
        give_up(later.puppet, later.job_id)
        page.get_by_role("link", name="All agents").tap()
        page.get_by_role("link", name="Read it all").tap()
        button(page, "Remove").tap()
        button(page.get_by_role("dialog"), "Remove").tap()
        expect(page.get_by_role("region", name="The list's progress")).to_be_visible()
        assert "later" not in [one["name"] for one in bed.json("queue", "list")]

        page.clock.install()
        page.goto(f"{tunnel.url}#task={task(bed, 'first')['task_id']}")
        page.reload()  # a timer from before the clock was replaced would dismiss the next note
        page.get_by_label("Note for the agent").fill("Once more.")
        tunnel.hangs = True
        button(page, "Retry").tap()
        until(lambda: tunnel.hung)
        page.clock.fast_forward(31_000)
        expect(page.locator("#news")).to_contain_text("No answer came")
        expect(button(page, "Retry")).to_be_enabled()
        expect(page.get_by_label("Note for the agent")).to_have_value("Once more.")
        site.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        header = page.locator("header").bounding_box()
        assert page.locator("#news .note").bounding_box()["y"] >= header["y"] + header["height"]
    assert "Traceback" not in site.log.read_text() and "unexpected" not in site.log.read_text()


def test_a_failure_comes_first_and_once_and_no_text_draft_or_place_is_lost(bed, site, browser):
    failing, erring = (bed.puppet(cwd=repository(bed.folder / name, {"test.sh": TESTS})) for name in ("shop", "blog"))
    bed.watch()
    prompt = f"Round the prices.{' Mind the cents.' * 40} That is all."
    job, ended = failing.dispatch("--require", "check:sh test.sh", prompt=prompt), erring.dispatch()
    failing.finish(job, "".join(f"Line {number} of the report.\n" for number in range(2000)))
    erring.show("idle", "Drop the table?")
    bed.await_need(job, "idle_but_held")
    with phone(browser, site) as page:
        page.goto(invite(bed)["url"])
        expect(page).to_have_title("(2) panewatch")
        card, error = page.get_by_role("article", name="shop (main)"), page.get_by_role("article", name="in an error")
        expect(card).to_contain_text("FAILED rounding")
        asking = page.get_by_role("article", name="blog (main)")
        expect(asking).to_contain_text("Drop the table?")
        asking.get_by_role("textbox").fill("No, keep it.")
        button(asking, "Send").tap()
        assert until(lambda: erring.prompts[1:]) == ["No, keep it."]
        bed.await_seen(erring.pane, "working")  # or its turn could pass for one typed by hand, and be unread
        give_up(erring, ended)
        expect(error).to_contain_text("too hard")
        expect(page).to_have_title("(2) panewatch")
        button(card, "Send").tap()
        expect(page.locator("#news p")).to_have_text("Nothing was sent: the reply is empty. Type it first.")
        card.get_by_role("textbox").fill("Round half")

        error.scroll_into_view_if_needed()
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        place = error.bounding_box()["y"]
        assert page.evaluate("scrollY") > 0
        page.evaluate(f"location.hash = 'job={job}'")
        expect(page.get_by_text("FAILED rounding")).to_be_in_viewport()
        expect(button(page, "Cancel job")).not_to_be_in_viewport()
        assert [page.inner_text("main").count(text) for text in ("FAILED rounding", "module80.py")] == [1, 1]
        for selector, hidden in (
            ("blockquote", "That is all."),
            (".output", "case 1 passed"),
            (".report", "Line 999 "),
        ):
            expect(text := page.locator(selector).first).not_to_contain_text(hidden)
            show_all(text)
            expect(text).to_contain_text(hidden)
        assert fits(page)
        for move in (page.go_back, page.reload):
            move()
            expect(card.get_by_role("textbox")).to_have_value("Round half")
            assert error.bounding_box()["y"] == pytest.approx(place, abs=2)

        button(card, "Send the failure to the agent").tap()
        assert "check:sh test.sh failed" in until(lambda: failing.prompts[1:])[0]
        error.get_by_role("link").tap()
        expect(page.locator(".state.error")).to_be_visible()
        expect(page).to_have_title("panewatch")
