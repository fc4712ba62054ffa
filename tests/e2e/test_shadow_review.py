import json

from shadow.journal import Journal
from tests.shadow.stories import Story
from tests.support.bed import until


def counts(bed, *flags):
    stats = bed.json("shadow", "stats", *flags)
    return [stats[name] for name in ("attempts", "approved", "agreed", "false_approvals", "missed")]


def approved_job(bed, *flags):
    puppet = bed.puppet()
    job = puppet.dispatch(*flags)
    puppet.finish(job)
    bed.await_need(job, "awaits_accept")
    return puppet, job


def test_an_accepted_job_is_no_evidence_until_it_is_labelled(bed):
    bed.watch()
    puppet, job = approved_job(bed)
    assert puppet.panewatch("shadow", "label", job, "done")["returncode"] == 3
    bed.run("accept", job)
    assert counts(bed) == [1, 1, 0, 0, 0]
    assert "false approval" in bed.run("shadow", "label", job[:4], "not-done", "--note", "[red]x\x1b[2J").stdout
    assert counts(bed) == [1, 1, 0, 1, 0]
    assert bed.json("shadow", "label", job.upper(), "DONE")["grade"] == "agreed"
    assert counts(bed) == [1, 1, 1, 0, 0]
    shown = bed.run("shadow", "show", job).stdout
    assert "candidate_approved" in shown and "[red]x\ufffd[2J" in shown and "Counted as agreed" in shown
    assert all({"job_id", "attempt_id", "verdict"} <= line.keys() for line in bed.lines("shadow", "log"))
    assert "none would change" in bed.run("shadow", "replay").stdout
    longer = bed.json("shadow", "replay", "--quiet-seconds", "1h", code=1)
    assert {(found["job_id"], found["replayed"]) for found in longer["changed"]} == {(job, "hold")}
    assert bed.job(job).status == "completed"


def test_a_false_approval_is_counted_though_the_watcher_died_before_the_workers_error(bed):
    watcher = bed.watch()
    puppet, job = approved_job(bed, "--type", "loop")
    watcher.kill()
    watcher.wait()
    assert puppet.panewatch("event", "error", puppet.work_dir(job))["returncode"] == 0
    assert counts(bed) == [1, 1, 0, 1, 0]
    # Now the record too has forgotten who ended the first attempt.
    bed.run("redispatch", job, "--iteration", 2)
    assert counts(bed) == [1, 1, 0, 1, 0]
    assert "not counted until" in bed.run("shadow", "label", job, "done").stdout
    assert bed.json("shadow", "label", job, "done", "--attempt", 1)["grade"] == "agreed"


def test_a_rotated_log_with_a_torn_end_is_reviewed_without_the_jobs_records(bed):
    journal = Journal(bed.root.shadow.folder, segment_bytes=5000)
    Story(journal, "0000000a").approved().end("completed").close()
    with journal.path.open("ab") as log:
        log.write(b'{"format":1,"event":"verdict","job_id":"0000')
    Story(journal, "0000000b", "codex").work().end("completed").rest().close()
    assert len(journal.segments()) > 1
    done = bed.run("shadow", "stats")
    assert "passed over: 1" in done.stderr and "Do not use --commit yet" in done.stdout
    assert counts(bed) == [2, 1, 1, 0, 1]
    assert counts(bed, "--since", "1s") == [0, 0, 0, 0, 0]
    assert bed.json("shadow", "show", "0000000b")["attempts"] == [{"attempt_id": 1, "label": None, "grade": "missed"}]

    def jobs(*flags):
        return [line["job_id"][-1] for line in bed.lines("shadow", "log", *flags)]

    assert jobs("--verdict", "candidate_approved") == ["a", "a"]
    assert jobs("--agent", "codex", "--reason", "working") == ["b"]
    assert "Give more digits" in bed.run("shadow", "label", "0000", "done", code=2).stderr
    assert "no attempt 2" in bed.run("shadow", "label", "0000000a", "done", "--attempt", 2, code=2).stderr
    assert "no job" in bed.run("shadow", "show", "", code=2).stderr
    journal.append(b'{"format": 2}')
    assert "Upgrade panewatch" in bed.run("shadow", "stats", code=1).stderr


def test_follow_prints_lines_as_they_come(bed):
    assert "cannot answer" in bed.run("shadow", "replay").stdout
    output = bed.folder / "followed"
    with output.open("w") as file:
        bed.start("shadow", "log", "--follow", "--json", "--verdict", "hold", stdout=file)
    story = Story(bed.root.shadow).work()
    until(lambda: output.read_text().count("\n") == 1)
    story.rest(1)
    until(lambda: output.read_text().count("\n") == 2)
    assert [json.loads(line)["state"] for line in output.read_text().splitlines()] == ["working", "idle"]
