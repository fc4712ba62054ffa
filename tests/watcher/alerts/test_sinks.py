import threading

import psutil
import pytest

from tests.support.bed import until
from watcher.alerts.alert import trial
from watcher.alerts.sink_queue import MAX_QUEUED, SinkQueue
from watcher.alerts.sinks import CommandSink, SinkFailed


class Gate:
    """A sink that takes its first alert, then waits to be opened."""

    name = "gate"

    def __init__(self):
        self.sent, self.open = [], threading.Event()

    def send(self, alert):
        self.sent.append(alert.timestamp)
        self.open.wait()
        if alert.timestamp == "first":
            raise KeyError("a secret")


def test_a_stuck_sink_keeps_only_the_latest_alerts_and_outlives_its_own_fault():
    sink, warnings = Gate(), []
    queue = SinkQueue(sink, warnings.append)
    queue.take(trial("first"))
    until(lambda: sink.sent)
    later = [str(number) for number in range(MAX_QUEUED + 5)]
    for stamp in later:
        queue.take(trial(stamp))
    sink.open.set()
    queue.close(60)
    assert sink.sent == ["first", *later[5:]]
    assert "dropped" in warnings[0] and "KeyError" in warnings[-1] and "secret" not in str(warnings)


def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    marker = f"600.{abs(hash(tmp_path))}"
    with pytest.raises(SinkFailed, match="ended after"):
        CommandSink(["sh", "-c", f"sleep {marker} & wait"], 0.5, False).send(trial("now"))
    until(lambda: not any(marker in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])))


@pytest.mark.parametrize(
    ("argv", "why"),
    [(["false"], "exited with 1"), (["no-such-program"], "not a program"), (["true", "\0"], "not a program")],
)
def test_a_command_that_fails_says_why(argv, why):
    with pytest.raises(SinkFailed, match=why):
        CommandSink(argv, 60, False).send(trial("now"))
