"""When a pane that keeps redrawing may go unread. Reading its screen is most of what watching it costs."""

from collections.abc import Mapping, Set

from policy.panes.observations import Observation

UNREAD_SECONDS = 10.0
"""The screen is read this often whatever the agent says, in case a new release leaves a dialog out of its status."""
_STAMP_LAG_SECONDS = 9.0
"""Linux moves a terminal's time of last write only once in eight seconds, so as not to give away a person's typing."""


def may_go_unread(last: Observation, says_it_works: bool, has_job: bool, viewed: bool, unread_seconds: float) -> bool:
    """`says_it_works` is the present word of a status that also shows every dialog which the agent raises.

    A job's gate needs the screen. So does a pane that a person is in: a menu that they open is in no status.
    """
    return says_it_works and last.state == "working" and not (has_job or viewed) and unread_seconds < UNREAD_SECONDS


def only_unread_have_printed(written_at: Mapping[str, float], unread: Set[str], listed_at: float) -> bool:
    """Then a new listing would tell nothing. The keys are terminals: also those of new panes and of people's clients.

    Where the kernel keeps no such times, even the redrawing panes look silent, and the answer is no.
    """
    printed = {terminal for terminal, at in written_at.items() if at > listed_at - _STAMP_LAG_SECONDS}
    return bool(printed) and printed <= unread
