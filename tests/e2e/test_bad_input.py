"""Each gets one clear line, and changes nothing else."""

import json
import os

import pytest

from tests.support.bed import until


def refusal(bed, *args, code, **options):
    done = bed.run(*args, code=code, **options)
    assert done.stdout == "" and done.stderr.startswith("panewatch: ") and done.stderr.count("\n") == 1, done
    return done.stderr


def test_bad_arguments(bed):
    agent = bed.puppet()
    for args, code, cause in [
        (["%99", "hello"], 2, "no pane"),
        (["nowhere:3", "hello"], 2, "no pane"),
        (["%0", "touch oops"], 3, "plain shell"),
        ([agent.pane, " \n"], 2, "empty"),
        ([agent.pane, os.fsdecode(b"\xff\xfe")], 2, "not UTF-8"),
        ([agent.pane, "hello", "--id", "../../x"], 2, "not a valid job id"),
        ([agent.pane, "hello", "--timeout", "soon"], 2, "not a duration"),
        ([agent.pane, "hello", "--require", "magic"], 2, "not understood"),
        ([agent.pane, "hello", "--require", "http:file:///etc/passwd"], 2, "not understood"),
        ([agent.pane, "hello", "--max-iterations", "3"], 2, "--type loop"),
    ]:
        assert cause in refusal(bed, "dispatch", *args, code=code)
    assert "8 MB" in refusal(bed, "dispatch", agent.pane, "-", stdin="x" * (9 << 20), code=2)
    assert "no job" in refusal(bed, "show", "dead", code=2)
    assert "no program" in refusal(bed, "run", "--", "no-such-agent", code=2)
    assert "Choose from" in refusal(bed, "run", "--agent", "nobody", "--", "sh", code=2)
    assert "cannot use" in refusal(bed, "report", "finalize", bed.folder / "nowhere", code=2)
    assert "not a report folder" in refusal(bed, "event", "completed", bed.workspace, code=2)
    assert (agent.received, bed.json("jobs"), (bed.workspace / ".mam").exists()) == ("", [], False)


def test_no_tmux(bed):
    assert "no tmux server" in refusal(bed, "--socket", bed.folder / "none", "dispatch", "%1", "hello", code=1)
    assert "not installed" in refusal(bed, "panes", env={"PATH": "/none"}, code=1)


def test_the_watcher_waits_for_tmux(bed):
    bed.stop_tmux()
    bed.watch()
    assert "no tmux server" in bed.snapshot()["trouble"]
    bed.start_tmux()
    bed.puppet()
    until(lambda: [row["state"] for row in bed.snapshot()["panes"]] == ["idle"])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("commit = maybe", "line 1"),
        ("comit = true", "comit"),
        ("quiet_seconds = -1", "quiet_seconds"),
        ("quiet_seconds = nan", "quiet_seconds"),
        ("format = 2\nnew_key = 1", "format 2"),
    ],
)
def test_a_bad_config(bed, config, cause):
    bed.configure(config)
    message = refusal(bed, "watch", code=2)
    assert cause in message and "config.toml" in message


def test_files_as_windows_saves_them_read_like_clean_ones(bed):
    bed.configure("\ufeffcommit = true\r\n\r\n")
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.seal(job, "\ufeffDone.\r\n")
    path = agent.work_dir(job) / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest |= {"job_id": job.upper(), "report_sha256": manifest["report_sha256"].upper()}
    path.write_text(f"\ufeff\n{json.dumps(manifest, indent=2)}\n\n", newline="\r\n")
    agent.show("idle")
    bed.await_status(job, "completed")


def test_a_malformed_or_oversized_manifest_and_a_link_or_fifo_in_the_work_folder(bed):
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--require", "report")
    agent.seal(job)
    work_dir, aside = agent.work_dir(job), bed.folder / "aside"
    for name, spoil, cause in [
        ("manifest.json", lambda path: path.write_text('{"format": 1'), "malformed"),
        ("manifest.json", lambda path: path.write_text('{"x":' * 40_000), "malformed"),
        (
            "manifest.json",
            lambda path: path.write_text(aside.read_text().replace('"format":1', '"format":2')),
            "format 2",
        ),
        ("manifest.json", lambda path: path.write_text(" " * 300_000), "256 KB"),
        ("manifest.json", os.mkfifo, "not a regular file"),
        ("report-final.md", os.mkfifo, "not a regular file"),
        ("report-final.md", lambda path: path.symlink_to(aside), "is a link"),
        ("../1", lambda path: path.symlink_to(aside), "link"),
    ]:
        path = work_dir.parent / "1" if name == "../1" else work_dir / name
        path.rename(aside)
        spoil(path)
        assert cause in bed.json("explain", job)["conditions"]["report_finalized"]["sentence"]
        if name != "manifest.json":
            assert cause in refusal(bed, "report", "finalize", work_dir, code=2)
        path.unlink()
        aside.rename(path)
    agent.show("idle")
    bed.await_status(job, "completed")


def test_a_workspace_whose_mam_is_a_link_gets_no_job(bed):
    agent, elsewhere = bed.puppet(), bed.folder / "elsewhere"
    elsewhere.mkdir()
    (bed.workspace / ".mam").symlink_to(elsewhere)
    assert "link" in refusal(bed, "dispatch", agent.pane, "hello", code=2)
    assert (list(elsewhere.iterdir()), agent.received, bed.json("jobs")) == ([], "", [])
