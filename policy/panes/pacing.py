"""When a pane that keeps redrawing may go unread. Reading its screen is most of what watching it costs."""

from policy.panes.observations import Observation

UNREAD_SECONDS = 5.0
"""The screen is read this often whatever the agent says, in case a new release leaves a dialog out of its status."""


def may_go_unread(last: Observation, says_it_works: bool, has_job: bool, viewed: bool, unread_seconds: float) -> bool:
    """`says_it_works` is the present word of a status that also shows every dialog which the agent raises.

    A job's gate needs the screen. So does a pane that a person is in: a menu that they open is in no status.
    """
    return says_it_works and last.state == "working" and not (has_job or viewed) and unread_seconds < UNREAD_SECONDS
