"""`panewatch-worker` does a worker's part, and no operator's."""

import shlex
import subprocess

import pytest

from tests.support.bed import PANEWATCH

WORKER = f"{PANEWATCH}-worker"


def test_a_profile_that_asks_for_it_gets_it_in_its_footer_and_it_completes_the_job(bed):
    bed.root.agents.mkdir(parents=True)
    (bed.root.agents / "generic.toml").write_text("input.worker_command = true")
    agent = bed.puppet()
    job = agent.dispatch()
    folder = agent.work_dir(job)
    assert f"{WORKER} report finalize" in agent.prompts[0] and f"{PANEWATCH} " not in agent.prompts[0]
    (folder / "report-final.md.tmp").write_text("Done.\n")
    for words in (["report", "finalize", folder], ["event", "completed", folder, "--detail", "all of it"]):
        done = agent.order(run=shlex.join([WORKER, *map(str, words)]))
        assert done["returncode"] == 0, done
    assert (bed.job(job).status, bed.run("result", job).stdout.strip()) == ("completed", "Done.")


@pytest.mark.parametrize(
    "words", ["", "approve %1", "status", "--root /tmp approve %1", "event error . --broker", "report finalize . now"]
)
def test_it_refuses_all_else_and_no_module_of_the_users_stands_in_for_ours(tmp_path, words):
    (tmp_path / "watcher.py").write_text("raise SystemExit(77)")
    env = {"HOME": str(tmp_path), "PYTHONPATH": "."}
    done = subprocess.run([WORKER, *words.split()], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "takes only `report finalize" in done.stderr
