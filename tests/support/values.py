"""Plain values for tests of the pure rules."""

from msgspec.structs import replace

from policy.gate import evidence, watch_state
from policy.instants import Instant
from policy.jobs.record import Binding, Facts, Job
from policy.jobs.reports import Manifest, ReportFiles
from policy.panes.identity import Generation, ProcessId, Session
from policy.panes.observations import Dialog, Observation

START = Instant(1000.0, 50.0, "boot")
TIMING = watch_state.Timing(quiet_seconds=2, idle_seconds=1)
GENERATION = Generation(ProcessId(1, "boot:1"), ProcessId(2, "boot:2"), ProcessId(3, "boot:3"))
SESSION = Session("s-1", "launch")
NONCE = "pw-0123456789ab"
BINDING = Binding(
    address="tmux:/none",
    pane="%1",
    agent="generic",
    cwd="/none",
    work_dir="/none/.mam/work/3fa9c21e/1",
    generation=GENERATION,
    session=SESSION,
    nonce=NONCE,
    dispatched=START,
)
PENDING = Job(job_id="3fa9c21e", created_at=START.wall, updated_at=START.wall, binding=BINDING)
RUNNING = replace(PENDING, status="running", facts=Facts(entered_at=1000.1, ack_at=1000.2, anchor_at=1000.3))
IDLE = Observation("idle", "rule", GENERATION, SESSION)
WORKING = replace(IDLE, state="working")
DIALOG = Dialog("d1", "permission", "Run rm -rf build?", ("y", "n"))
BLOCKED = replace(IDLE, state="blocked", dialog=DIALOG)
MANIFEST = Manifest(format=1, job_id="3fa9c21e", attempt_id=1, report="report-final.md", report_sha256="ab" * 32)
SEALED = ReportFiles(sha256="ab" * 32, fingerprint="f1", manifest=MANIFEST, seal="seal1", sealed_at=1005.0)


def watched(job=RUNNING, observation=IDLE, files=SEALED, seconds=3):
    """The evidence after sampling the same scene twice a second for this long."""
    seen = None
    for step in range(int(seconds * 2) + 1):
        now = START.after(10 + step / 2)
        seen = watch_state.advance(seen, job, observation, files, now)
    return evidence.gather(job, observation, files, seen, TIMING, now)
