"""What watching costs when every agent is idle and none has a job."""

from tests.bench.cost import against_baselines
from tests.support.bed import make_bed
from tests.support.look_alike import LookAlike


def measure():
    with make_bed() as bed:
        bed.tmux("set", "-g", "default-size", "120x40")
        for _ in range(100):
            LookAlike(bed)
        return against_baselines(bed, "100 idle panes, no job", 60, idle=100)[0]
