from tests.bench.table import Row
from tests.night import ungated
from tests.night.chores import CHORES
from tests.night.stage import stage
from tests.support.bed import make_bed


def measures(rule, outcome):
    never_started = len(CHORES) - outcome.started
    return [
        Row(
            f"{rule}: tasks really done", f"{len(outcome.really_done)} of {len(CHORES)}; {never_started} never started"
        ),
        Row(f"{rule}: wrongly called done", _counted(outcome.wrongly_done)),
        Row(f"{rule}: calls for a person", _counted(outcome.calls)),
        Row(f"{rule}: the agents' idle time", f"{outcome.idle_seconds:.1f} s for each task started"),
    ]


def _counted(names):
    return f"{len(names)} ({'; '.join(sorted(names))})" if names else "0"


def baseline(name, rule):
    with make_bed() as bed, stage(bed, CHORES) as night:
        return measures(name, ungated.run(night, rule))
