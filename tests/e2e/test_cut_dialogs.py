"""A dialog that can be read only in part: every front end says so, and none approves it."""

from tests.support.bed import until
from tests.support.mcp_client import lead_of
from tests.support.plain_programs import TITLE, start
from tests.watcher.console.seat import Seat, at_console

LONG = "\n".join(["rm -f precious.txt", *(f"echo step {number}" for number in range(2, 43)), "Run it?"])


def test_the_command_line_and_the_advice_refuse_to_approve_and_deny_works(bed):
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch()
    agent.show("blocked", LONG)
    bed.await_need(job, "blocked")
    need = bed.json("wait", job, code=4)["needs_person"]
    assert need["command"] == f"panewatch jump {agent.pane}" and "only in part" in need["sentence"]
    assert bed.json("panes")[0]["dialog"]["cut"] is True
    assert "cannot be approved" in bed.run("panes").stdout
    assert "only a part" in bed.run("approve", agent.pane, code=3).stderr
    bed.run("answer", agent.pane, "y", code=3)
    bed.run("deny", agent.pane)
    assert agent.answers == ["n"]
    agent.show("blocked", f"{LONG}\n{'─' * 8}\nGo on?")
    bed.run("approve", agent.pane)
    assert agent.answers == ["n", "y"]


def test_a_question_is_whole_in_a_full_pane_while_the_jobs_prompt_is_still_in_view(bed):
    script = "state idle; seq 60; read job; state working; echo 'Allow rm?'; state blocked; read a; state working; cat"
    pane = start(bed, "/bin/sh", TITLE + script)
    bed.run("dispatch", pane, "Tidy up.")
    dialog = until(lambda: bed.json("panes")[0]["dialog"])
    assert dialog["text"].endswith("Allow rm?") and not dialog["cut"]
    bed.run("approve", pane)


@at_console
async def test_the_console_says_so_and_only_denies(bed):
    agent = bed.puppet()
    agent.show("blocked", LONG)
    async with Seat(bed.context) as seat:
        await seat.sees("Only a part of this dialog", "d deny")
        assert "a approve" not in seat.text
        for key in "a1":
            await seat.act(key)
            await seat.sees("shown only in part")
        await seat.act("d")
        await seat.until(lambda: agent.answers)
    assert agent.answers == ["n"]


def test_a_lead_agent_is_refused_a_cut_dialog_and_reads_a_whole_one_in_pages(bed):
    agent, wide = bed.puppet(), "\n".join(f"{number} {'x' * 90}" for number in range(70))
    with lead_of(bed, "--allow-approve") as lead:

        def dialog(page=1):
            return lead.call("panes", pane=agent.pane, page=page)["panes"][0]["dialog"]

        agent.show("blocked", LONG)
        assert until(dialog)["cut"]
        assert "only a part" in lead.refusal("approve", pane=agent.pane, dialog_id=dialog()["id"])
        bed.tmux("resize-window", "-t", agent.pane, "-y", "100")
        agent.show("blocked", wide)
        until(lambda: dialog()["pages"] == 2 and dialog()["text"] + dialog(2)["text"] == wide)
        assert (dialog()["cut"], dialog()["text_is_cut"]) == (False, True)
        lead.call("approve", pane=agent.pane, dialog_id=dialog()["id"])
    assert agent.answers == ["y"]
