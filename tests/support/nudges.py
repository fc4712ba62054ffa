"""Waiting for a puppet to be nudged."""

from tests.support.bed import until

NUDGE_MARK = "automatic message from panewatch"


def nudge(agent, number):
    until(lambda: len(agent.prompts) > number)
    until(lambda: agent.bed.tmux("display", "-p", "-t", agent.pane, "#{pane_title}") == "agent:working")
    return agent.prompts[number]
