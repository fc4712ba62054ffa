"""`python -m tests.simulator N`: play N histories of all kinds, on all cores."""

import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from random import Random

import click

from tests.simulator.branches.lists import draw_list
from tests.simulator.excuses import MOST_EXCUSED, excused_shares, grown
from tests.simulator.histories import for_each_history
from tests.simulator.nights.backlogs import draw_night
from tests.simulator.play import play, shortest
from tests.simulator.referee import Violation

BATCH = 500
"""Histories to a seed."""
HISTORIES_TO_A_NIGHT = 20


def run_batch(seed, size, only_nights=False):
    counts, failures, played = Counter(), {}, set()

    def check(setup, steps):
        counts["histories"] += 1
        played.add((setup, " ".join(steps)))
        try:
            counts.update(play(setup, steps))
        except Violation as violation:
            counts["violations"] += 1
            failures.setdefault((str(violation), getattr(setup, "agent", "night")), (setup, steps))

    nights = size if only_nights else size // HISTORIES_TO_A_NIGHT
    if nights < size:
        for_each_history(seed, size - nights, check)
    for number in range(nights):
        check(*(draw_list if number % 2 else draw_night)(Random(seed * BATCH + number)))
    return counts, failures, played


@click.command()
@click.argument("count", type=click.IntRange(min=1))
@click.option("--seed", type=int, default=0, help=f"Of the first {BATCH} histories; the next take the next seed.")
@click.option("--nights", is_flag=True, help="Play only nights.")
def main(count, seed, nights):
    """Play COUNT histories. Exits 1 if any breaks a rule, or the excused share has grown."""
    sizes = [min(BATCH, count - start) for start in range(0, count, BATCH)]
    seeds, total, reported, distinct, began = range(seed, seed + len(sizes)), Counter(), set(), set(), time.monotonic()
    with ProcessPoolExecutor() as pool:
        batches = pool.map(partial(run_batch, only_nights=nights), seeds, sizes)
        for batch_seed, (counts, failures, played) in zip(seeds, batches, strict=True):
            total.update(counts)
            distinct |= played
            for kind in failures.keys() - reported:
                setup, steps = failures[kind]
                print(f"BROKEN: {kind[0]}\n  {setup}\n  {' '.join(shortest(setup, steps))}")
                flags = f"--seed {batch_seed}{' --nights' * nights}"
                print(f"  replay: python -m tests.simulator {counts['histories']} {flags}")
                reported.add(kind)
            seconds = time.monotonic() - began
            print(f"{total['histories']}/{count} histories, {total['violations']} broken, {seconds:.0f} s", flush=True)
    total["distinct histories"] = len(distinct)
    for name in sorted(total):
        print(f"{total[name]:9}  {name}")
    for kind, share in excused_shares(total).items():
        mark = "GROWN: " if kind in grown(total) else ""
        print(f"{mark}{share:.2%} excused, of agents with {kind}; the bound is {MOST_EXCUSED[kind]:.1%}")
    sys.exit(1 if total["violations"] or grown(total) else 0)


if __name__ == "__main__":
    main()
