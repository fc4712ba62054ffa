"""Nothing waits on anything else."""

import json
import os
from contextlib import ExitStack

from tests.bench.crowd import quick_puppet
from tests.support.bed import make_bed, until


def test_a_job_on_a_healthy_server_completes_while_two_others_are_frozen(bed):
    bed.watch("--commit")
    with ExitStack() as stack:
        others, stuck = [stack.enter_context(make_bed()) for _ in range(2)], []
        for other in others:
            stuck.append(
                other.json("dispatch", other.puppet().pane, "Work.", env={"MAM_ROOT": str(bed.root.path)})["job_id"]
            )
        with ExitStack() as frozen:
            for other in others:
                frozen.enter_context(bed.frozen(int(other.tmux("display", "-p", "#{pid}"))))
            until(lambda: [(bed.holds(job) or {}).get("attribution") for job in stuck] == ["unreachable"] * 2)
            agent = bed.puppet()
            job = agent.dispatch("--require", "report")
            agent.finish(job)
            bed.await_status(job, "completed")
        until(lambda: [bed.holds(job).get("fresh_idle") for job in stuck] == ["working"] * 2)


def test_ticks_too_slow_for_the_gate_are_named(bed):
    watcher = bed.watch()
    job, path = bed.puppet().dispatch(), bed.root.state / "watcher.json"
    with bed.frozen(watcher.pid):
        # Under the pid of a process that runs, so that it does not count as suspended.
        path.write_text(json.dumps(bed.snapshot() | {"gap_seconds": 7, "pid": 1}))
        assert "looks are 7 s apart" in bed.json("explain", job)["advice"]
        assert "looks are 7 s apart" in bed.run("doctor", code=1).stdout


def test_many_dispatches_at_once_all_succeed(bed):
    count = 80 if os.environ.get("STRESS_ROUNDS") else 12
    puppets = [quick_puppet(bed, number) for number in range(count)]
    commands = [bed.start("dispatch", puppet.pane, "Work.") for puppet in puppets]
    assert [(command.wait(), command.stderr.read()) for command in commands if command.wait()] == []
    assert [len(puppet.prompts) for puppet in puppets] == [1] * count
