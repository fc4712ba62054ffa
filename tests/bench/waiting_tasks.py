"""A root with 10,000 waiting tasks, against one with none."""

from tests.bench.crowd import cpu_growth, crowd
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from tests.support.tasks import as_toml, load_backlog, prompt_for

WAITING = 10_000
PANES = 100


def fill(bed, busy):
    """Half of them wait for a pane, and half for another task."""
    tasks = [
        {"name": f"t{number}", "prompt": prompt_for(number), "after": [f"t{number - 1}"] * (number % 2)}
        for number in range(WAITING)
    ]
    load_backlog(bed, as_toml({"on": [agent.pane for agent in busy[:3]]}), tasks)


def measure():
    with make_bed() as empty, make_bed() as full:
        crowd(empty, PANES)
        fill(full, crowd(full, PANES))
        watchers = [bed.watch(quiet=15) for bed in (empty, full)]
        until(lambda: (queue := full.snapshot().get("queue")) and queue["counts"]["waiting"] == WAITING)
        full.ticks(4)
        growth = cpu_growth(*watchers)
    return [Row("10,000 waiting tasks: a tick's CPU", f"{growth:+.0%} on an empty queue", "+20%", growth <= 0.2)]
