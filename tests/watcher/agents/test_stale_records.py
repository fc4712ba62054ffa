from dataclasses import replace

from tests.bench.crowd import look_alike
from tests.support.bed import until
from watcher.clock import SystemClock


class HoursLater(SystemClock):
    def now(self):
        return super().now().after(3 * 3600)


def test_a_record_that_last_said_working_hours_ago_no_longer_counts(bed):
    bed.tmux("set", "-g", "default-size", "120x40")
    pane = look_alike(bed, "busy")
    until(lambda: (view := bed.context.observer().look(pane)).reading and view.reading.state == "idle")
    assert bed.context.observer().look(pane).observation.state == "working"
    later = replace(bed.context, clock=HoursLater()).observer().look(pane).observation
    assert (later.state, "says working" in later.detail) == ("unknown", True)
