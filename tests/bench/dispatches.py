"""Many `dispatch` commands at once, each to a pane of its own, beside a watcher."""

import time

from tests.bench.crowd import quick_puppet
from tests.bench.table import Row
from tests.support.bed import make_bed

COMMANDS = 80


def measure():
    with make_bed() as bed:
        puppets = [quick_puppet(bed, number) for number in range(COMMANDS)]
        bed.watch()
        began = time.monotonic()
        commands = [bed.start("dispatch", puppet.pane, "Work.") for puppet in puppets]
        codes, seconds = [command.wait() for command in commands], time.monotonic() - began
        failed = sum((code, len(puppet.prompts)) != (0, 1) for code, puppet in zip(codes, puppets, strict=True))
    return [Row(f"{COMMANDS} `dispatch` at once", f"{failed} fail; {seconds:.0f} s in all", "none fails", not failed)]
