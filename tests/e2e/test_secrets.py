"""What only the dispatcher knows stays with its commands."""

import json

from tests.e2e.page.site import Site
from tests.support.bed import until
from tests.support.repos import repository

SECRETS = {"DEPLOY_TOKEN": "made-up-9f8e7d6c5b4a", "DATABASE": "postgres://shop:made-up-0a1b2c3d@127.0.0.1/shop"}
PRINT = "printenv DEPLOY_TOKEN DATABASE; exit 1"
HIDDEN = "$DEPLOY_TOKEN\n$DATABASE"


def test_a_secret_that_a_check_a_before_and_a_then_print_is_nowhere(bed):
    repo = repository(bed.workspace, {"app.py": ""})
    bed.configure(f"[alerts]\nmessage = false\ncommand = 'cat >> {bed.folder}/alerts'\n")
    bed.watch()
    agent, site = bed.puppet(), Site(bed).start().pair()
    flags = "--on", agent.pane, "--unattended"
    bed.run("queue", "pause")  # so that both are of one batch
    bed.run("queue", "add", "One.", *flags, "--before", PRINT, env=SECRETS)
    check = f"check:test -e mended || {{ {PRINT}; }}"
    bed.run("queue", "add", "Two.", *flags, "--require", check, "--then", PRINT, env=SECRETS)
    bed.run("queue", "resume")

    job = until(lambda: bed.json("queue", "list")[1]["job_id"])
    bed.await_status(job, "running")
    agent.finish(job)
    until(lambda: len(agent.prompts) == 2 and agent.state == "working", lambda: bed.run("explain", job).stdout)
    replies = [site.get(path) for path in ("board", "jobs", f"jobs/{job}", "queue", "panes")]
    (repo / "mended").touch()
    agent.finish(job, "Mended.\n")
    bed.run("queue", "wait", code=1)
    until(lambda: not list(bed.root.environments.iterdir()))
    replies += [site.get(path) for path in ("board", "jobs", f"jobs/{job}", "queue")]

    assert [HIDDEN in task["reason"] for task in bed.json("queue", "list")] == [True, True]
    assert [log.read_text().strip() for log in agent.work_dir(job).glob("check-output-*")] == [HIDDEN]
    until(lambda: (bed.folder / "alerts").read_text().count("failed") >= 2)
    files = {path: path.read_bytes() for path in bed.folder.rglob("*") if path.is_file() and path.suffix != ".tmp"}
    assert [path for path, data in files.items() if b"made-up" in data] == []
    assert "made-up" not in json.dumps([replies, agent.prompts, bed.screen(agent.pane)])
