"""What a release stored opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import msgspec

from tests.support.bed import until
from watcher.registry.keys import verify
from watcher.registry.notifications import envelope
from watcher.registry.tasks import TaskStore

SAMPLES = Path(__file__).parents[1] / "fixtures" / "registries"


def holds_all_of(read, stored):
    if isinstance(stored, dict):
        return all(name in read and holds_all_of(read[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds_all_of, read, stored))
    return read == stored


def test_format_1(bed):
    shutil.copytree(SAMPLES / "format-1", bed.root.path)
    stored = {path.stem: json.loads(path.read_text()) for path in bed.root.jobs.iterdir()}
    listed = {job["job_id"]: job for job in bed.json("jobs")}
    assert listed.keys() == stored.keys() and holds_all_of(listed, stored)
    assert [(job["status"], job["completed_by"]) for job in listed.values()] == [
        ("completed", "inferred"),
        ("completed", "worker"),
        ("cancelled", None),
        ("running", None),
        ("error", None),
    ]
    assert bed.run("result", "00000001").stdout == "# 보고서\n\nThe test is mended.\n"
    assert bed.run("result", "00000002", "--attempt", 1).stdout == "First round.\n"
    for log, command in ((bed.root.audit, ["audit"]), (bed.root.events, ["events"])):
        assert bed.lines(*command) == [json.loads(line) for line in log.path.read_text().splitlines()]
    stats = bed.json("shadow", "stats")
    assert (stats["approved"], stats["false_approvals"]) == (3, 0)
    bed.run("shadow", "replay")

    unsent = bed.job("00000005").pending_notification
    assert verify(bed.context.engine.keys.notify, envelope("00000005", unsent))
    bed.watch()
    until(lambda: bed.events("00000005")[-1] == "error")
    assert bed.await_need("00000004", "agent_exited") and bed.job("00000004").blocked_reason


def test_format_1_with_tasks_mends_and_receipts(bed):
    shutil.copytree(SAMPLES / "format-1-with-tasks", bed.root.path)
    assert [(task["name"], task["state"], task["job_id"]) for task in bed.json("queue", "list")] == [
        ("mend", "done", "fe515a21"),
        ("port", "failed", "a4b3a27c"),
        ("ship", "skipped", None),
    ]
    for path in bed.root.jobs.iterdir():
        assert holds_all_of(json.loads(msgspec.json.encode(bed.job(path.stem))), json.loads(path.read_text()))
    shown = bed.json("show", "fe515a21")
    assert (shown["completed_by"], [mend["kind"] for mend in shown["mends"]]) == ("inferred", ["check_failed"])
    assert "-bad\n+good\n" in bed.run("diff", "fe515a21").stdout
    bed.run("shadow", "replay")
    bed.run("queue", "retry", "port")
    assert [task["state"] for task in bed.json("queue", "list")] == ["done", "waiting", "waiting"]


def test_format_1_with_a_list_on_a_branch_whose_repository_is_gone(bed):
    shutil.copytree(SAMPLES / "format-1-with-a-list", bed.root.path)
    stored = json.loads((bed.root.queue / "tasks.json").read_text())
    assert holds_all_of(json.loads(msgspec.json.encode(TaskStore(bed.root).read())), stored)
    for path in bed.root.jobs.iterdir():
        assert holds_all_of(json.loads(msgspec.json.encode(bed.job(path.stem))), json.loads(path.read_text()))
    tasks = bed.json("queue", "list", "--all")
    assert [(task["name"], task["state"], task["branch"], len(task["jobs"])) for task in tasks] == [
        ("first", "done", "night", 1),
        ("second", "done", "night", 2),
        ("hard", "failed", "night", 1),
        ("later", "waiting", "night", 0),
    ]
    report = bed.run("queue", "report", code=None).stdout
    assert all(text in report for text in (tasks[0]["commit"][:7], tasks[2]["kept"], "too hard"))
    assert "+second\n" in bed.run("diff", tasks[1]["job_id"]).stdout
    bed.run("shadow", "replay")
