"""A text that was typed is confirmed, or the command says what it saw."""

import pytest

from tests.support.bed import until
from watcher.errors import BadInput
from watcher.operations.jobs import followup


def test_say_fails_when_the_agent_does_not_take_it(bed):
    (bed.root.path / "agents").mkdir(parents=True)
    (bed.root.path / "agents" / "generic.toml").write_text('name = "generic"\n[input]\nack_seconds = 2.0\n')
    agent = bed.puppet()
    job = agent.dispatch()
    agent.order(capabilities=["deaf"])
    agent.show("idle")
    assert "nothing shows that the agent took it" in bed.run("say", job, "Go on", code=4).stderr
    assert agent.prompts[1:] == ["Go on"]


def test_a_pane_with_no_job_takes_a_prompt_with_no_nonce_and_no_work_folder(bed):
    agent, text = bed.puppet(), "A long line. " * 400 + "\nAnd a second."
    with pytest.raises(BadInput, match="control characters"):
        followup.send(bed.context, bed.context.address, agent.pane, "\x1b[201~ and this", 10)
    assert followup.send(bed.context, bed.context.address, agent.pane, text, 10) == "started"
    assert (agent.prompts, list(bed.workspace.iterdir())) == ([text], [])


def test_a_pane_that_no_rule_knows_is_not_said_to_be_worth_waiting_for(bed):
    agent = bed.puppet()
    agent.order(state="puzzled")
    until(lambda: [row["state"] for row in bed.json("panes")] == ["unknown"])
    refusal = bed.run("dispatch", agent.pane, "hello", "--when-idle", 0, code=3).stderr
    assert "No rule knows this screen" in refusal and "later" not in refusal


def test_a_report_that_was_written_in_place_is_not_replaced_by_an_older_draft(bed):
    agent = bed.puppet()
    folder = agent.work_dir(agent.dispatch())
    draft, report = folder / "report-final.md.tmp", folder / "report-final.md"
    draft.write_text("Notes.\n")
    until(lambda: report.write_text("The real one.\n") and report.stat().st_mtime_ns > draft.stat().st_ctime_ns)
    assert f"Write the whole report to {draft}" in bed.run("report", "finalize", folder, code=2).stderr
    assert report.read_text() == "The real one.\n"
    draft.write_text("The real one, again.\n")
    bed.run("report", "finalize", folder)
    assert report.read_text() == "The real one, again.\n"
