"""A root with 10,000 waiting tasks, against one with none. The two take turns, so that both meet the same noise."""

from statistics import median

from tests.bench.crowd import cpu_percent, crowd
from tests.bench.table import Row
from tests.support.bed import make_bed, until
from tests.support.tasks import as_toml, load_backlog, prompt_for

WAITING = 10_000
PANES = 100
ROUNDS = 5


def fill(bed, busy):
    """Half of them wait for a pane, and half for another task."""
    tasks = [
        {"name": f"t{number}", "prompt": prompt_for(number), "after": [f"t{number - 1}"] * (number % 2)}
        for number in range(WAITING)
    ]
    load_backlog(bed, as_toml({"on": [agent.pane for agent in busy[:3]]}), tasks)


def one_round(bed, waiting):
    watcher = bed.watch(quiet=15)
    until(lambda: (bed.snapshot().get("queue") or {"counts": {"waiting": 0}})["counts"]["waiting"] == waiting)
    bed.ticks(4)
    tick = cpu_percent([watcher.pid], 10)
    watcher.terminate()
    watcher.wait()
    return tick


def measure():
    with make_bed() as empty, make_bed() as full:
        crowd(empty, PANES)
        fill(full, crowd(full, PANES))
        rounds = [(one_round(empty, 0), one_round(full, WAITING)) for _ in range(ROUNDS)]
    without, with_tasks = map(median, zip(*rounds, strict=True))
    growth = with_tasks / without - 1
    return [Row("10,000 waiting tasks: a tick's CPU", f"{growth:+.0%} on an empty queue", "+20%", growth <= 0.2)]
