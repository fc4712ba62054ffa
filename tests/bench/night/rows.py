import os

from tests.bench.table import Row
from tests.night import ungated
from tests.night.chores import CHORES, named
from tests.night.stage import stage
from tests.support.bed import make_bed


def chosen():
    """NIGHT_TASKS="words count" runs only those."""
    names = os.environ.get("NIGHT_TASKS")
    return named(*names.split()) if names else CHORES


def measures(rule, outcome):
    size = len(chosen())
    return [
        Row(
            f"{rule}: tasks really done",
            f"{len(outcome.really_done)} of {size}; {size - outcome.started} never started",
        ),
        Row(f"{rule}: wrongly called done", _counted(outcome.wrongly_done)),
        Row(f"{rule}: calls for a person", _counted(outcome.calls)),
        Row(f"{rule}: commits that fail the tests", _counted(outcome.failing_commits)),
        Row(f"{rule}: the night's length", f"{outcome.seconds:.0f} s"),
    ]


def _counted(names):
    return f"{len(names)} ({'; '.join(sorted(names))})" if names else "0"


def baseline(name, rule):
    with make_bed() as bed, stage(bed, chosen()) as night:
        return measures(name, ungated.run(night, rule))
