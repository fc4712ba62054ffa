"""Input far past the limits is refused under a cap on memory, while another job goes on."""

import os
import resource
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support.bed import PANEWATCH, until
from watcher.loop.runtime.file_events import FileEvents

REQUIRE = ("--require", "report")
MEMORY_CAP_BYTES = 200 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))


@pytest.mark.slow
def test_a_flooding_pane_a_2_gb_report_a_spool_of_100000_files_and_deep_json(bed):
    watcher = bed.watch("--commit")
    agents = huge, spammer, nester, honest = [bed.puppet() for _ in range(4)]
    jobs = huge_job, spam_job, nested_job, honest_job = [agent.dispatch(*REQUIRE) for agent in agents]
    with (huge.work_dir(huge_job) / "report-final.md").open("wb") as report:
        report.truncate(2 << 30)
    finalize = bed.start("report", "finalize", huge.work_dir(huge_job), preexec_fn=capped)
    assert (finalize.wait(), "128 MB" in finalize.stderr.read()) == (2, True)
    spammer.seal(spam_job)
    spam = bed.workspace / "spam"
    spam.mkdir()
    for number in range(100_000):
        if number % 30_000 == 0:
            (original := spam / f"{number}.json").write_text("{}")
        else:
            os.link(original, spam / f"{number}.json")
    spam.rename(spammer.work_dir(spam_job) / "spool")
    nester.seal(nested_job)
    for name in ("manifest.json", "spool/deep.json"):
        (nester.work_dir(nested_job) / name).write_text('{"a":' + "[" * 200_000)
    flood = bed.shell()
    bed.type(flood, f"{PANEWATCH} run -- yes")
    until(lambda: "y\ny" in bed.screen(flood))
    for agent in agents:
        agent.show("idle")
    honest.seal(honest_job)

    bed.await_status(honest_job, "completed")
    bed.tmux("kill-pane", "-t", flood)
    for job, reason in zip(jobs, ("report_unreadable", "spool_overflow", "manifest_invalid"), strict=False):
        bed.await_holds(job, report_finalized=reason)
        bed.await_need(job, "idle_but_held")
        assert bed.start("cancel", job, preexec_fn=capped).wait() == 0
    assert psutil.Process(watcher.pid).memory_info().rss < MEMORY_CAP_BYTES


def test_the_host_stalls_and_the_missed_ticks_are_dropped(bed):
    watcher = bed.watch()
    bed.puppet()
    with bed.frozen(watcher.pid):
        stalled_at = bed.snapshot()["written"]["awake"]
        until(lambda: bed.context.clock.now().awake > stalled_at + 5)
    ticks = set()
    until(lambda: ticks.add(bed.snapshot()["written"]["awake"]) or len(ticks) > 4)
    # A slow machine only widens these gaps. Ticks that were made up would come back to back.
    after = sorted(ticks)[-3:]
    assert after[2] - after[0] > 1


def test_a_watched_folder_is_recreated(tmp_path):
    folder, wakes, warnings = tmp_path / "watched", [], []
    folder.mkdir()
    wakeups = FileEvents(wakes.append, warnings.append)

    def wakes_us():
        wakeups.watch([str(folder)])
        (folder / "manifest.json").write_text("x")
        return wakes and warnings

    try:
        wakeups.watch([str(folder)])
        for _ in range(2):
            shutil.rmtree(folder)
            folder.mkdir()
            until(wakes_us)
            wakes.clear()
            until(wakes_us)
    finally:
        wakeups.close()
    assert len(warnings) == 1 and "recreated" in warnings[0]


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
@pytest.mark.parametrize("limit", ["max_inotify_instances", "max_inotify_watches"])
def test_inotify_is_exhausted(bed, limit):
    """In a user namespace of its own, whose limit touches no other process."""
    confine = [
        "unshare",
        "--user",
        "--map-root-user",
        "sh",
        "-c",
        f'echo 0 > /proc/sys/user/{limit} && exec "$@"',
        "sh",
    ]
    if subprocess.run([*confine, "true"], capture_output=True).returncode:
        pytest.skip("this kernel allows no user namespaces")
    # tmux and its panes go in there too, since a namespace may not read the environments of processes outside it.
    script = f"{PANEWATCH} demo --json"
    done = subprocess.run([*confine, "sh", "-c", script], env=bed.env, capture_output=True, text=True)
    assert done.returncode == 0 and '"status":"completed"' in done.stdout, done.stderr
    watch = subprocess.Popen([*confine, PANEWATCH, "watch"], env=bed.env, stderr=subprocess.PIPE, text=True)
    bed.stack.callback(watch.kill)
    bed.root.live.mkdir(parents=True, exist_ok=True)
    until(bed.snapshot)
    bed.ticks(3)
    watch.terminate()
    assert watch.communicate()[1].count("only scanned") == 1
