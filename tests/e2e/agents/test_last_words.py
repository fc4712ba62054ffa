"""An agent ends on a question, and the advice would send words that it could take for a yes."""

from fixtures.model.steps import Say
from tests.e2e.agents.real import real_agent
from tests.e2e.page.site import Site
from tests.support.bed import until
from tests.support.mcp_client import lead_of
from tests.watcher.console.seat import Seat, at_console

QUESTION = "This would delete the table. Are you sure?"


def test_the_agents_question_stands_above_the_advice_wherever_that_is_offered(bed):
    bed.watch()
    with real_agent(bed, "claude") as agent, lead_of(bed) as lead:
        bed.run("queue", "add", agent.model.script(Say(QUESTION)).prompt, "--on", agent.pane)
        job = until(lambda: bed.json("queue", "list")[0]["job_id"])
        bed.await_need(job, "idle_but_held")
        printed = [
            bed.run(*words).stdout for words in (("explain", job), ("show", job), ("digest",), ("queue", "list"))
        ]
        for text in (*printed, bed.run("wait", job, code=4).stderr):
            assert 0 <= text.find(QUESTION) < text.index("panewatch say"), text
        site = Site(bed).start().pair()
        [card] = site.get("board")["board"]["cards"]
        for advice in (card["job"]["advice"], site.get(f"jobs/{job}")["advice"]):
            assert QUESTION in advice["last_words"]["text"]
        assert all(QUESTION in reply["last_words"] for reply in (lead.call("explain", job_id=job), lead.wait(job)))


@at_console
async def test_a_long_question_is_read_whole_and_answered_in_the_console(bed):
    bed.watch()
    with real_agent(bed, "claude") as agent:
        script = agent.model.script(Say(f"To begin with. {'More of it. ' * 220}{QUESTION}"))
        job = bed.json("dispatch", agent.pane, script.prompt)["job_id"]
        bed.await_need(job, "idle_but_held")
        assert "To begin with." in bed.run("explain", job).stdout
        async with Seat(bed.context, size=(120, 30)) as seat:
            await seat.sees("Are you sure?", "o shows all of it")
            await seat.press("o")
            await seat.sees("To begin with.")
            await seat.press("o", "s", *"No")
            await seat.act("enter")
            await seat.sees("Sent to")
        assert [line["detail"] for line in bed.lines("audit", "--job", job) if line["event"] == "say"] == ["No"]


def test_an_agent_with_no_record_is_quoted_from_its_screen(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch()
    agent.show("idle", QUESTION)
    assert bed.json("wait", job, code=4)["last_words"].endswith(QUESTION)
