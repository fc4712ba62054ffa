"""Whoever reviews a job sees what it changed and what was checked: a person, or a lead agent."""

from tests.support.mcp_client import lead_of
from tests.support.projects import trust
from tests.support.repos import git, repository
from tests.watcher.console.seat import Seat, at_console

FILES = {"a.txt": "old\n", "tests/t": "", ".panewatch.toml": '[checks]\ntest = "grep -q new a.txt"\n'}
NEW = "new [bold]\x1b[2J한글"
SHOWN = "+new [bold]\ufffd[2J한글"


@at_console
async def test_a_person_who_labels_an_attempt_sees_its_diff_as_text(bed):
    trust(bed.root, repository(bed.workspace, FILES))
    bed.watch("--commit")
    puppet = bed.puppet()
    job = puppet.dispatch("--require", "check:true")
    (bed.workspace / "a.txt").write_text(f"{NEW}\n")
    (bed.workspace / "b.txt").write_text("a long line of a large file\n" * 2000)
    puppet.finish(job)
    bed.await_status(job, "completed")
    (bed.workspace / "a.txt").write_text("a later edit\n")
    summary = "Changed: 2 files, +2001 -1, 0 commits", "Checked: check:true: passed"

    shown = bed.run("shadow", "show", job).stdout
    assert all(phrase in shown for phrase in (*summary, f"  -old\n  {SHOWN}\n", "first 32 KB")) and len(shown) < 40_000
    assert bed.json("shadow", "show", job)["receipts"][0]["work"] == bed.json("show", job)["work"]
    async with Seat(bed.context, size=(160, 48)) as seat:
        await seat.sees("1 you could rate")
        await seat.press("r")
        await seat.sees(*summary, "All done.", "-old", SHOWN, "first 32 KB")
    said = bed.run("shadow", "label", job, "done").stderr
    assert summary[0] in said and f"panewatch diff {job}" in said

    bed.run("prune", "--older-than", "0", "--yes")
    assert "Changed" not in bed.run("shadow", "show", job).stdout


def test_a_lead_may_require_what_runs_no_command_of_its_own_and_gets_the_receipt(bed):
    trust(bed.root, repository(bed.workspace, FILES))
    (bed.workspace / ".panewatch.toml").write_text('[checks]\ntest = "touch ran"\nown = "touch ran"\n')
    bed.watch("--commit")
    puppet = bed.puppet()
    with lead_of(bed, "--max-wait", "4") as lead:
        asked = {"pane": puppet.pane, "prompt": "Go."}
        assert "--allow-checks" in lead.refusal("dispatch", **asked, require=["changes", "check:touch ran"])
        assert "panewatch trust" in lead.refusal("dispatch", **asked)
        assert "panewatch trust" in lead.refusal("queue_add", prompt="Go.", on=[puppet.pane])
        git(bed.workspace, "checkout", ".panewatch.toml")
        assert "without" in lead.refusal("dispatch", **asked, without=["all"])
        assert "no trusted check" in lead.refusal("dispatch", **asked, require=["own"])
        assert puppet.received == ""
        require = ["changes", "commit", "keep:tests/**", "test"]
        sent = lead.call("dispatch", **asked, require=require)
        (bed.workspace / "a.txt").write_text("new\n")
        git(bed.workspace, "commit", "-m", "Mend", "a.txt")
        puppet.finish(job := sent["job_id"])
        bed.await_status(job, "completed")
        result = lead.call("result", job_id=job)
    assert [result["work"][count] for count in ("commits", "files", "insertions", "deletions")] == [1, 1, 1, 1]
    assert [(check["require"], check["result"]) for check in result["checks"]] == [(one, "passed") for one in require]
    assert not (bed.workspace / "ran").exists()
