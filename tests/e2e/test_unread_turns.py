"""Turns with no job: where they ran, and whether anybody has seen their end."""

import subprocess

from tests.support.bed import until
from tests.support.person import Person
from tests.support.turns import row_of, take_turn, watched


def test_a_turn_is_unread_until_it_is_looked_at_jumped_to_or_followed_by_another(bed):
    first, second, person = bed.puppet(), bed.puppet(), Person(bed)
    bed.watch()
    assert row_of(bed, first)["turn"] is None
    assert take_turn(bed, second)["unread"] and take_turn(bed, first)["unread"]
    until(lambda: bed.run("status").stdout == "2 unread\n")
    assert "idle (unread)" in bed.run("panes").stdout
    assert bed.json("jump") == {"pane": second.pane}
    until(lambda: bed.run("status").stdout == "1 unread, 1 idle\n")
    assert not take_turn(bed, second)["unread"] and person.pane == second.pane
    bed.tmux("select-window", "-t", first.pane)
    until(lambda: bed.json("status")["unread"] == 0)
    assert take_turn(bed, second)["unread"]
    second.show("working")
    assert row_of(bed, second)["turn"] is None


def test_an_unread_turn_outlasts_its_watcher_but_not_its_agent(bed):
    agent = bed.puppet()
    bed.watch()
    turn = take_turn(bed, agent)
    bed.run("watch", "--stop")
    assert row_of(bed, agent)["turn"] == turn and turn["unread"]
    bed.watch()
    until(lambda: watched(bed, agent).get("turn") == turn)
    bed.run("watch", "--stop")
    agent.kill()
    assert row_of(bed, bed.puppet(pane=agent.pane))["turn"] is None


def test_a_held_job_says_why_and_its_turn_is_not_unread(bed):
    agent = bed.puppet()
    bed.watch()
    job = agent.dispatch()
    # It keeps no record, so its turn is known only if a tick saw it.
    until(lambda: [row["state"] for row in bed.snapshot()["panes"]] == ["working"])
    agent.show("idle")
    bed.await_need(job, "idle_but_held")
    row = row_of(bed, agent)
    assert "held" in row["note"] and "report" in row["note"] and not row["turn"]["unread"]
    assert "held" in bed.run("panes").stdout


def test_a_row_names_the_window_the_folder_and_the_branch(bed):
    agent = bed.puppet()
    bed.tmux("rename-window", "-t", agent.pane, "auth ##(x)")
    bed.tmux("new-window", "-d", "-n", "two\nlines\tand a tab")
    row = row_of(bed, agent)
    assert (row["window"], row["branch"]) == ("auth #(x)", None)
    subprocess.run(["git", "init", "-q", "-b", "feature/login", row["cwd"]], check=True)
    bed.watch()
    until(lambda: watched(bed, agent).get("window") == "auth #(x)")
    assert row_of(bed, agent)["branch"] == watched(bed, agent)["branch"] == "feature/login"
    assert any(row["window"].startswith("two") for row in bed.json("panes", "--all"))
