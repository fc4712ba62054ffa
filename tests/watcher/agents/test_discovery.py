import os

from fixtures.screens import PROFILES
from watcher.agents.discovery import NoAgent, discover
from watcher.panes.kernel import ProcessDetails, SystemKernel


class Showing(SystemKernel):
    def __init__(self, details):
        self.details = lambda pid: details


def found(argv, environ):
    return discover(Showing(ProcessDetails(argv, "/bin/claude", environ)), PROFILES, [os.getpid()], "", list)


def test_a_process_in_the_middle_of_its_exec_is_not_yet_an_agent_nor_a_shell():
    """Its reader would be opened on an empty environment, and look in the wrong HOME for ever."""
    assert found((), {}) == NoAgent("nothing yet", is_shell=False)
    assert found(("claude",), {"HOME": "/h"}).process.environ == {"HOME": "/h"}
