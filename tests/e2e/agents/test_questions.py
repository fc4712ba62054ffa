"""Every form of question that Claude Code and Codex ask, answered from each front end, as their model receives it."""

import json

import pytest
from playwright.sync_api import expect

from fixtures.model.steps import FOOTER, Call
from tests.e2e.agents.real import real_agent
from tests.e2e.page.browser import button, chromium, fits, phone
from tests.e2e.page.site import Site, invite
from tests.support.bed import PANEWATCH, until
from tests.support.console_pane import READY_TO_SEND, open_console, sees

pytestmark = pytest.mark.all_agents
WORDS = "2 of them: @a /b !c $d 작업\n\n4. and C:\\"


def question(header, *labels, **more):
    options = [{"label": label, "description": f"Choose {label}"} for label in labels]
    return {"question": f"Which {header}?", "header": header, "options": options, **more}


def ask(agent, tool, *questions):
    agent.dispatch(Call(tool, {"questions": questions}), *FOOTER)
    return agent.await_dialog()


def answer(agent, *arguments, code=0):
    dialog = until(agent.drawn_dialog, agent.screen)
    done = agent.bed.run("answer", agent.pane, *arguments, "--dialog", dialog.id, code=None)
    assert done.returncode == code, f"{done.stderr}\n{agent.screen()}"
    return dialog


def answer_on_page(agent, page, text):
    page.get_by_label("Your own answer").fill(text)
    assert fits(page)
    button(page, "Send this answer").tap()
    expect(page.get_by_text(f"Answered in {agent.pane}: {text[:9]}")).to_be_visible()


def answer_in_console(bed, asked, key, text):
    console = open_console(bed, f"{PANEWATCH} console")
    sees(bed, console, asked, "s own answer")
    bed.tmux("send-keys", "-t", console, key)
    bed.tmux("send-keys", "-t", console, "-l", text)
    sees(bed, console, "your own answer for", text)
    until(lambda: READY_TO_SEND.search(bed.backend.capture([console])[console]), lambda: bed.screen(console))
    bed.tmux("send-keys", "-t", console, "Enter")
    sees(bed, console, "Answered in")
    bed.tmux("kill-pane", "-t", console)


def received(agent):
    return "".join(json.dumps(request.body, ensure_ascii=False) for request in agent.model.requests)


def as_sent(text):
    return json.dumps(text, ensure_ascii=False)[1:-1]


@pytest.fixture
def watched(bed):
    bed.attach()
    bed.configure("idle_seconds = 0.5\n")
    bed.watch("--commit")
    return bed


@pytest.fixture
def page(watched):
    site = Site(watched).start()
    with chromium() as browser, phone(browser, site) as page:
        page.goto(invite(watched)["url"])
        yield page


def test_claudes_questions_take_text_several_choices_and_several_answers(watched, page):
    with real_agent(watched, "claude") as agent:
        first = ask(
            agent,
            "AskUserQuestion",
            question("database", "SQLite", "Postgres", multiSelect=False),
            question("extras", "Cache", "Search", "Metrics", multiSelect=True),
            question("name", "app", "svc", multiSelect=False),
        )
        assert first.descriptions[:2] == ("Choose SQLite", "Choose Postgres")
        answer(agent, "Type something", code=3)
        answer_on_page(agent, page, WORDS)
        unticked = answer(agent, "Cache")
        watched.run("answer", agent.pane, "Cache", "--dialog", unticked.id, code=3)
        answer(agent, "Search")
        answer_in_console(watched, "[✔] Search", "4", "1 more")
        # The caret is now in the text field, where a digit would be text.
        button(page, "[ ] Metrics").tap()
        expect(button(page, "[✔] Metrics")).to_be_visible()
        answer(agent, "Search")
        expect(button(page, "[ ] Search")).to_be_visible()
        button(page, "Next").tap()
        expect(page.locator("pre.dialog")).to_contain_text("Which name?")
        agent.press("Down", "Down")
        until(lambda: agent.look().reading.menu.typed == "", agent.screen)
        answer(agent, "svc")
        answer(agent, "Submit answers")
        agent.await_completion()
        assert as_sent(f'"Which database?"="{WORDS}') in received(agent)
        assert as_sent('"Which extras?"="Cache, Metrics, 1 more", "Which name?"="svc"') in received(agent)


def test_codexs_questions_take_text_and_several_answers(watched, page):
    with real_agent(watched, "codex") as agent:
        agent.submit("/plan")  # Codex stops for a question only in this mode
        until(lambda: "Plan mode" in agent.screen()[-300:], agent.screen)
        agent.await_state("idle")
        questions = [question(name, "one", "two", id=name) for name in ("database", "extras", "name", "port")]
        assert ask(agent, "request_user_input", *questions).descriptions[:2] == ("Choose one", "Choose two")
        answer(agent, "--text", WORDS)
        agent.press("Tab")
        until(lambda: agent.look().reading.menu.typed == "", agent.screen)
        answer(agent, "two")
        expect(page.locator("pre.dialog")).to_contain_text("Which name?")
        answer_on_page(agent, page, "Yes (y)")
        answer_in_console(watched, "Which port?", "s", "1 or 2")
        agent.await_completion()
        for name, answers in {
            "database": ["None of the above", f"user_note: {WORDS}"],
            "extras": ["two"],
            "name": ["None of the above", "user_note: Yes (y)"],
            "port": ["None of the above", "user_note: 1 or 2"],
        }.items():
            compact = json.dumps({name: {"answers": answers}}, separators=(",", ":"), ensure_ascii=False)
            assert as_sent(compact[1:-1]) in received(agent)
