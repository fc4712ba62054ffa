"""The page in Chromium, at a phone's size. Few and long, since a browser and a real agent are slow to start."""

import pytest
from playwright.sync_api import expect

from fixtures.model.steps import FOOTER, Question, Say, Shell
from tests.e2e.agents.real import real_agent
from tests.e2e.page.browser import button, chromium, fits, phone
from tests.e2e.page.site import audit, invite
from tests.support.bed import until
from tests.support.projects import as_person
from tests.support.repos import repository

pytestmark = pytest.mark.xdist_group("browser")
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_phone_sees_the_real_claude_code_through_a_job_and_its_own_turns(bed, site, browser):
    bed.configure("idle_seconds = 0.5\n")
    bed.watch()
    with real_agent(bed, "claude") as agent, phone(browser, site) as page:
        repository(agent.workspace, {"README": "hello\n"})
        page.goto(site.url)
        expect(page.get_by_role("heading", name="Pair this device")).to_be_visible()
        page.goto(invite(bed)["url"])
        expect(page.get_by_text("Nothing needs you.")).to_be_visible()
        assert page.url == site.url

        steps = Shell("echo sky > approved.txt", ask=True), Question("Which colour?", ("Red", "Blue")), *FOOTER
        job = agent.dispatch(*steps, flags=("--require", "changes"))
        expect(page.locator("pre.dialog")).to_contain_text("echo sky > approved.txt")
        assert fits(page) and not (agent.workspace / "approved.txt").exists()
        button(page, "Approve").tap()
        expect(page.locator("pre.dialog")).to_contain_text("Which colour?")
        expect(button(page, "Approve")).to_have_count(0)
        expect(page.locator(".options .hint").first).to_have_text("Choose Red")
        page.get_by_role("button", name="Blue").tap()
        expect(button(page, "Accept")).to_be_visible()
        page.get_by_role("link", name=f"Job {job}").tap()
        expect(page.locator(".diff .added")).to_have_text("+sky")
        expect(page.locator(".report")).to_contain_text("작업을 마쳤습니다")
        expect(page.locator(".mark.pass")).to_have_count(6)
        assert fits(page)
        button(page, "Accept").tap()
        assert bed.await_status(job, "completed").ended_by == "operator"
        expect(page.locator(".state.completed")).to_be_visible()
        expect(page.locator(".report")).to_contain_text("작업을 마쳤습니다")

        page.get_by_role("link", name="All agents").tap()
        words = f"First this.{' And more.' * 270} Shall I tidy up as well?"
        agent.submit(agent.model.script(Say(words)).prompt)
        button(page.locator(".card.unread"), "… Show all").tap()
        expect(page.locator(".card.unread blockquote")).to_have_text(words)
        page.get_by_role("textbox").fill(agent.model.script(Shell("touch denied.txt", ask=True)).prompt)
        button(page, "Send").tap()
        expect(page.locator("pre.dialog")).to_contain_text("touch denied.txt")
        page.goto(f"{site.url}#pane=%25{agent.pane[1:]}")
        expect(page.get_by_role("region", name="Live screen")).to_contain_text("touch denied.txt")
        assert fits(page)
        button(page, "Deny").tap()
        expect(page.get_by_text("Stopped after a denial")).to_be_visible()
        assert not (agent.workspace / "denied.txt").exists()
    answers = [(line["device"], line["outcome"], line["option"]) for line in audit(bed) if line["event"] == "answer"]
    assert [answer[:2] for answer in answers] == [("phone", how) for how in ("approved", "answered", "denied")]
    assert answers[1][2].startswith("Blue")


def test_a_dialog_that_is_cut_says_so_and_can_only_be_denied(bed, site, browser):
    agent = bed.puppet()
    agent.show("blocked", "\n".join(f"echo step {number}" for number in range(42)))
    bed.watch()
    with phone(browser, site) as page:
        page.goto(invite(bed)["url"])
        expect(page.locator(".caveat")).to_contain_text("cannot be approved")
        expect(page.locator(".actions button")).to_have_text(["Deny", "n"])
        button(page, "Deny").tap()
        expect(page.locator("pre.dialog")).to_have_count(0)
    assert agent.answers == ["n"]


def test_a_list_that_moves_or_is_out_of_date_takes_no_tap(bed, site, browser):
    first, second = bed.puppet(), bed.puppet()
    for agent, name in ((first, "first"), (second, "second")):
        bed.tmux("rename-window", "-t", agent.pane, name)
    watcher = bed.watch()
    with phone(browser, site) as page:
        page.goto(site.url)
        page.get_by_label("Or paste its link here").fill(invite(bed)["url"])
        page.keyboard.press("Enter")
        cards = {name: page.get_by_role("article", name=f"generic in {name}") for name in ("first", "second")}
        first.show("blocked", "Harmless?")
        expect(button(cards["first"], "Approve")).to_be_enabled()
        second.show("blocked", "Harmful?")
        expect(button(cards["second"], "Approve")).to_be_enabled()

        # The tap is made in the very frame in which another button takes the place, however slow this machine is.
        place = button(cards["first"], "Approve").bounding_box()
        page.evaluate(
            """({x, y}) => new MutationObserver((_, observer) => {
                const under = document.elementFromPoint(x + 20, y + 20);
                if (!under.closest("article")?.textContent.includes("Harmful?") || !under.matches("button")) return;
                observer.disconnect();
                under.click();
                window.tapped = under.textContent;
            }).observe(document.body, {childList: true, subtree: true})""",
            place,
        )
        first.show("working")
        assert until(lambda: page.evaluate("window.tapped")) == "Approve"
        expect(button(cards["second"], "Approve")).to_be_enabled()
        assert second.received == ""

        with bed.frozen(watcher.pid):
            second.show("blocked", "Worse?")
            button(cards["second"], "Approve").tap()
            expect(page.locator("#news")).to_contain_text("shows another dialog now")
            expect(page.locator("#news")).not_to_contain_text("panewatch")
        expect(page.locator("pre.dialog")).to_have_text("Worse?")

        site.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        assert button(page, "Approve").evaluate("button => button.disabled")
        site.process.wait()
        site.start()
        expect(button(page, "Approve")).to_be_enabled()
        watcher.kill()
        expect(page.get_by_role("alert")).to_contain_text("No watcher is running")
        assert button(page, "Approve").evaluate("button => button.disabled") and second.received == ""
        bed.watch()
        expect(page.get_by_role("alert")).to_be_empty()
        expect(button(page, "Approve")).to_be_enabled()
        button(page, "Approve").dblclick()
        until(lambda: second.answers)

        first.show("idle")
        cards["first"].get_by_role("textbox").press_sequentially("Half a ")
        second.show("blocked", "Above the draft?")
        expect(page.locator("pre.dialog")).to_have_text("Above the draft?")
        page.keyboard.type("thought")
        expect(button(page, "Send")).to_be_enabled()
        page.keyboard.press("Control+Enter")
        assert until(lambda: first.prompts) == ["Half a thought"] and second.answers == ["y"]
        expect(cards["first"]).to_contain_text("working")
        first.show("idle")
        button(page, "Mark read").tap()
        expect(cards["first"]).to_contain_text("idle")

        as_person(bed, bed.folder, "pair", "--revoke", "phone")
        expect(page.get_by_role("heading", name="This device is no longer paired")).to_be_visible()
        expect(page.get_by_role("article")).to_have_count(0)


def test_a_held_job_takes_its_advice_and_all_text_stays_text(bed, site, browser):
    top = repository(bed.workspace, {"a.py": "one\n"})
    agent = bed.puppet()
    bed.tmux("rename-window", "-t", agent.pane, MARKUP)
    bed.watch()
    job = agent.dispatch("--require", "changes", prompt=MARKUP)
    bed.run("queue", "add", "Next.", "--name", "tidy-up", "--on", agent.pane)
    with phone(browser, site) as page:

        def is_text(locator):
            expect(locator).to_contain_text(MARKUP)
            return page.locator("body img, body script").count() == 0 and fits(page)

        page.goto(invite(bed, "--name", "<img src=x>")["url"])
        expect(page.locator("#news")).to_contain_text("paired as <img src=x>")
        expect(page.get_by_role("article", name="task tidy-up")).to_contain_text("waiting")
        agent.show("idle")
        button(page, "Send these words instead").tap()
        assert "seal" in until(lambda: agent.prompts[1:])[0]
        (top / "a.py").write_text(f"{MARKUP}{'x' * 300}\n")
        agent.finish(job, MARKUP)
        expect(button(page, "Accept")).to_be_visible()
        assert is_text(page.locator(".job")) and is_text(page.locator(".held .place"))
        page.goto(f"{site.url}#job={job}")
        assert is_text(page.locator(".report")) and is_text(page.locator(".diff"))
        agent.show("blocked", f"{MARKUP}\n\u202ereversed")
        assert is_text(page.locator("pre.dialog")) and "\u202e" not in page.content()
        bed.run("queue", "remove", "tidy-up")
        button(page, "Cancel job").tap()
        button(page, "Go back").tap()
        button(page, "Cancel job").tap()
        assert bed.job(job).active
        button(page.get_by_role("dialog"), "Cancel job").tap()
        bed.await_status(job, "cancelled")
        agent.show("idle", MARKUP)
        page.goto(f"{site.url}#pane=%25{agent.pane[1:]}")
        assert is_text(page.get_by_role("region", name="Live screen"))

        bed.run("queue", "pause")
        bed.run("queue", "add", "Left behind.", "--on", agent.pane)
        bed.tmux("kill-pane", "-t", agent.pane)
        bed.run("queue", "resume")
        page.get_by_role("link", name="All agents").tap()
        expect(page.locator(".card.held")).to_contain_text("At a terminal: panewatch queue resume --on PANE")
        expect(page.locator(".card.held h3")).to_have_text("Left behind.")
        expect(page.get_by_role("status")).to_have_text("1 needs you")
