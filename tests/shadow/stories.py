"""Attempts acted out second by second, and judged and logged by the real gate and runner."""

import hashlib

from msgspec.structs import replace

from policy.gate import conditions
from policy.gate.evidence import gather
from policy.gate.watch_state import Timing, advance
from policy.instants import Instant
from policy.jobs.record import Binding, Facts, Job
from policy.jobs.reports import REPORT_NAME, EffectClaim, Manifest, ReportFiles
from policy.panes.identity import Generation, ProcessId, Session
from policy.panes.observations import Observation
from shadow.attempts import AttemptIndex
from shadow.journal import timestamp
from shadow.labels import write_label
from shadow.lines import Labelled, Reader
from shadow.log import ShadowLog
from shadow.runner import Runner

BOOT = "5b0e0cbd-7a52-4c4e-9d6a-1f0f3c8f6a11"
START = Instant(1_790_000_000.123456, 86_400.654321, BOOT)
GENERATION = Generation(*(ProcessId(pid, f"{BOOT}:{pid * 977}") for pid in (41_200, 41_377, 41_902)))
SESSION = Session("0c6f7f0e-3d0b-4a59-8d0c-6d1c2f5e9b77", "native")


class Story:
    """Each method returns the story, so that one reads as a sentence."""

    def __init__(self, journal, job_id="3fa9c21e", agent="claude", attempt_id=1, require=(), anchored=True):
        cwd = "/home/dev/src/billing-service"
        binding = Binding(
            address="tmux:/tmp/tmux-1000/default",
            pane="%12",
            agent=agent,
            cwd=cwd,
            work_dir=f"{cwd}/.mam/work/{job_id}/{attempt_id}",
            generation=GENERATION,
            session=SESSION,
            nonce="pw-9f2c41d07b6e",
            dispatched=START,
        )
        facts = Facts(entered_at=START.wall, ack_at=START.wall, anchor_at=START.wall) if anchored else Facts()
        times = {"created_at": START.wall, "updated_at": START.wall}
        self.job = Job(
            job_id=job_id,
            attempt_id=attempt_id,
            status="running",
            binding=binding,
            facts=facts,
            require=require,
            **times,
        )
        self.journal, self.now, self.files = journal, START, ReportFiles()
        self.restart_watcher()

    def restart_watcher(self):
        self.runner, self.watch_state = Runner(ShadowLog(self.journal)), None
        return self

    def stay(self, state, seconds):
        observation = Observation(state, "screen", GENERATION, SESSION)
        for _ in range(seconds):
            self.now = self.now.after(1)
            self.watch_state = advance(self.watch_state, self.job, observation, self.files, self.now)
            self.evidence = gather(self.job, observation, self.files, self.watch_state, Timing(), self.now)
            self.verdict = conditions.judge(self.evidence)
            self.runner.record(self.job, self.evidence, self.verdict, completes=False)
        return self

    def work(self, seconds=5):
        return self.stay("working", seconds)

    def rest(self, seconds=20):
        return self.stay("idle", seconds)

    def seal(self, report="Done."):
        job, sha256 = self.job, hashlib.sha256(report.encode()).hexdigest()
        claims = tuple(EffectClaim(require, "evidence") for require in job.require)
        named = {"job_id": job.job_id, "attempt_id": job.attempt_id, "report": REPORT_NAME, "report_sha256": sha256}
        manifest = Manifest(format=1, **named, side_effects=claims, session=SESSION.id)
        self.files = ReportFiles(False, sha256, sha256[:32], False, manifest, sha256[:16], self.now.wall)
        return self

    def approved(self):
        self.work().seal().rest()
        assert self.verdict.approved
        return self

    def end(self, status, by="worker"):
        self.job = replace(self.job, status=status, ended_by=by)
        return self

    def close(self, cut_short=False):
        self.runner.close(self.job, self.evidence, self.verdict, cut_short)
        return self

    def label(self, word):
        named = {"job_id": self.job.job_id, "attempt_id": self.job.attempt_id, "timestamp": timestamp(self.now.wall)}
        write_label(self.journal, Labelled(format=1, **named, label=word, at=self.now.wall, user="dev"), None)
        return self


def attempts_in(journal):
    index = AttemptIndex()
    for line, _ in Reader().read(journal.lines()):
        index.take(line)
    return list(index.attempts.values())
