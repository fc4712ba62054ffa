"""No work is added or changed under a watcher of another version."""

import json
import os
import signal

from tests.support.waiting import until
from watcher.version import VERSION

AUTOSTART = {"MAM_AUTOSTART": ""}


def claim_a_later_version(bed):
    """For a frozen watcher. The rest of its state is left out, as if this version could not read it."""
    known = {key: bed.snapshot()[key] for key in ("pid", "address")}
    (bed.root.state / "watcher.json").write_text(json.dumps(known | {"version": "9.0.0"}))


def test_one_that_a_person_started_must_be_restarted_first(bed):
    watcher, agent = bed.watch(), bed.puppet()
    job = agent.dispatch()
    with bed.frozen(watcher.pid):
        claim_a_later_version(bed)
        before = bed.job(job)
        for command in (
            ("dispatch", agent.pane, "More."),
            ("cancel", job),
            ("accept", job),
            ("wait", job, "--until", "approved"),
            ("queue", "add", "--on", agent.pane, "More."),
            ("queue", "pause"),
        ):
            said = bed.run(*command, code=3, env=AUTOSTART).stderr
            assert "version 9.0.0" in said and "watch --stop" in said
        assert bed.job(job) == before
        assert [listed["job_id"] for listed in bed.json("jobs")] == [job]


def test_one_that_a_command_started_is_replaced(bed):
    bed.stack.callback(bed.run, "watch", "--stop")
    job = bed.json("dispatch", bed.puppet().pane, "Work.", env=AUTOSTART)["job_id"]
    old = until(bed.snapshot)["pid"]
    os.kill(old, signal.SIGSTOP)
    claim_a_later_version(bed)
    assert "replacing the watcher of version 9.0.0" in bed.run("queue", "pause", env=AUTOSTART).stderr
    assert bed.snapshot()["pid"] != old and bed.snapshot()["version"] == VERSION
    assert bed.job(job).active
