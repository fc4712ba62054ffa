"""A script as the agent."""

import shlex

from tests.support.bed import PANEWATCH, until

TITLE = "state() { printf '\\033]2;agent:%s\\007' $1; }\n"


def start(bed, *argv):
    pane = bed.shell()
    script = bed.workspace / "agent"
    script.write_text(argv[-1])
    bed.type(pane, shlex.join([PANEWATCH, "run", "--", *argv[:-1], str(script)]))
    until(lambda: [row["state"] for row in bed.json("panes")] == ["idle"])
    return pane


def heard(bed):
    return (bed.workspace / "heard").read_text().splitlines()
