"""Ten agents with long sessions, against ten with short ones, in turns."""

import json
import resource
import time
import uuid
from datetime import datetime
from statistics import median

from fixtures.agents.launch import write
from fixtures.agents.samples import SAMPLES, Sample
from policy.gate.pacing import TICK_SECONDS
from policy.jobs.options import JobOptions
from shadow.journal import Tail, decoded
from tests.bench.crowd import quick_puppet
from tests.bench.table import Row, spread
from tests.support.bed import make_bed, until
from tests.support.look_alike import FIXTURES, LookAlike
from watcher.operations.jobs.registration import NewJob, register

AGENTS, ROUNDS, LONG_BYTES = 10, 31, 50 * 10**6
CLAUDE_SESSION = max((SAMPLES / "claude/projects").glob("*/*.jsonl"), key=lambda path: path.stat().st_size)


def repeated(turns, size):
    return turns * max(size // len(turns), 1)


def claude(bed, size):
    agent = LookAlike(bed)
    agent.transcript.write_bytes(repeated(CLAUDE_SESSION.read_bytes(), size))
    return agent


def claude_with_a_job(bed, size):
    agent = claude(bed, size)
    view = until(lambda: (seen := bed.context.observer().look(agent.pane)).observation.state == "idle" and seen)
    order = NewJob(uuid.uuid4().hex[:8], "Work.", JobOptions())
    agent.say(register(bed.context, order, bed.context.address, view, view.agent).binding.nonce, role="user")


def codex(bed, size):
    sample, thread = Sample("codex", bed.folder / "sample"), str(uuid.uuid4())
    sample.lay_out("finished")
    home, turns = bed.folder / "home/.codex", next(sample.folder.glob("sessions/*/*/*/*")).read_text()
    write(home / time.strftime(f"sessions/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{thread}.jsonl"), repeated(turns, size))
    write(home / f"thread-writer-locks/{thread}.lock", "")
    screen = FIXTURES / "screens/codex/idle__after_turn__120x40.ansi"
    cursor = json.loads(screen.with_suffix(".json").read_text())["cursor"]
    ending = f"\033[{cursor['y'] + 1};{cursor['x'] + 1}H\033]2;Ready | {thread[:29]}...\033\\"
    script = 'printf "%s%s" "$(cat "$0")" "$1"; exec -a codex sleep 86400'
    bed.backend.open_window(["bash", "-c", script, str(screen), ending], str(bed.folder))


def fill(bed, start_agent, size):
    bed.tmux("set", "-g", "default-size", "120x40")
    for _ in range(AGENTS):
        start_agent(bed, size)
    until(
        lambda: [row["state"] for row in bed.json("panes")][-AGENTS:] == ["idle"] * AGENTS,
        lambda: bed.run("panes").stdout,
    )


def cpu_of_panes(bed):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    bed.run("panes")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def panes_row(name, start_agent):
    with make_bed() as short, make_bed() as long:
        fill(short, start_agent, 0)
        fill(long, start_agent, LONG_BYTES)
        ratios = [cpu_of_panes(long) / cpu_of_panes(short) for _ in range(ROUNDS)]
    measure = f"`panes`, ten 50 MB transcripts against small ones: {name}"
    return Row(measure, f"{spread(ratios, '{:.2f}')} times the CPU", "1.5 times", median(ratios) <= 1.5)


def dialog_delay(size):
    """At its worst: the watcher meets all ten, and the dialog, in one tick."""
    with make_bed() as bed:
        asker, watcher, tail = quick_puppet(bed, 0), bed.watch(), Tail(bed.root.events)
        bed.ticks(1)
        with bed.frozen(watcher.pid):
            fill(bed, claude, size)
            asker.show("blocked", "May I?")
            time.sleep(TICK_SECONDS)  # so that its next tick is due, however quickly the panes were made
            began = time.time()
        event = until(lambda: next((line for line in decoded(tail.read()) if line["event"] == "blocked"), None))
        tail.close()
    return datetime.fromisoformat(event["timestamp"]).timestamp() - began


def measure():
    agents = {"Claude Code": claude, "Claude Code, each with a job": claude_with_a_job, "Codex": codex}
    later = [dialog_delay(LONG_BYTES) - dialog_delay(0) for _ in range(5)]
    return [
        *(panes_row(name, start_agent) for name, start_agent in agents.items()),
        Row("another pane's dialog is then later by", f"{spread(later, '{:+.2f}')} s", "0.1 s", median(later) <= 0.1),
    ]
