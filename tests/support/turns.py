"""Turns in a pane that has no job."""

from tests.support.bed import until


def row_of(bed, agent):
    return next(row for row in bed.json("panes") if row["pane"] == agent.pane)


def watched(bed, agent):
    return bed.watched(agent.pane)


def take_turn(bed, agent):
    agent.show("working")
    bed.await_seen(agent.pane, "working")
    agent.show("idle")
    return until(lambda: watched(bed, agent)["turn"])
