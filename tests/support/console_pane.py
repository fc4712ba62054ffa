"""The console in a pane of a test bed."""

import re

from tests.support.bed import until

# The keys that act are drawn in reverse once they would count.
READY_TO_APPROVE = re.compile(r"\x1b\[(?:\d+;)*7m(?:\x1b\[[\d;]*m)*a\b")
READY_TO_SEND = re.compile(READY_TO_APPROVE.pattern.replace("a", "Enter"))


def open_console(bed, command):
    pane = bed.shell()
    bed.tmux("resize-window", "-t", pane, "-x", "80", "-y", "24")
    bed.type(pane, f"{command}; echo left with $?")
    return pane


def sees(bed, pane, *phrases):
    until(lambda: all(phrase in bed.screen(pane) for phrase in phrases), lambda: bed.screen(pane))
