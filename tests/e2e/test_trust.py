"""A person trusts a project's file. An agent cannot."""

import json
import shlex

from tests.support.bed import PANEWATCH
from tests.support.projects import as_person
from tests.support.repos import repository, write
from tests.support.waiting import until
from watcher.checks.project import trusted_project


def in_force(bed):
    project = trusted_project(bed.root, str(bed.workspace), lambda _: None)
    return project and project.checks["test"].run


def test_init_asks_and_trust_shows_a_change_and_a_bad_file_changes_nothing(bed):
    top = repository(bed.workspace, {"Makefile": "test:\n\ttrue\n"})
    file, pane = top / ".panewatch.toml", bed.shell()
    for number, (flags, reply) in enumerate((("--json", "n"), ("", "y")), 1):
        assert not file.exists() and in_force(bed) is None
        bed.type(pane, f"clear; {PANEWATCH} init {flags}; echo ended $(({number}))")
        until(lambda: bed.screen(pane).rstrip().endswith("[y/N]:"), lambda: bed.screen(pane))
        assert "outside any sandbox" in bed.screen(pane) and 'test = "make test"' in bed.screen(pane)
        bed.type(pane, reply)
        until(lambda number=number: f"ended {number}" in bed.screen(pane))
    assert in_force(bed) == "make test"
    assert "there already" in as_person(bed, top, "init", "--yes", code=2).stderr

    file.write_text('require = ["test"]\n[checks]\ntest = {run = "true", timeout = "soon"}\n')
    assert f"{file}: checks.test.timeout" in as_person(bed, top, "trust", "--yes", code=2).stderr
    file.write_text('setup = "make ready"\n[checks]\ntest = "\\u0074rue"\n')
    asked = as_person(bed, top, "trust", code=2)
    assert {"- check test: make test", "+ check test: true", "- require: test"} <= set(asked.stdout.splitlines())
    assert "+ setup: make ready" in asked.stdout and in_force(bed) == "make test"
    done = as_person(bed, top, "trust", "--yes", "--json")
    assert json.loads(done.stdout)["trusted"] and "outside any sandbox" in done.stderr and in_force(bed) == "true"

    file.unlink()
    as_person(bed, top, "trust", "--yes")
    assert in_force(bed) is None


def test_no_agent_and_no_check_can_trust(bed):
    top = repository(bed.workspace, {"Makefile": "test:\n"})
    puppet = bed.puppet()
    assert puppet.panewatch("init", "--yes")["returncode"] == 3
    assert not (top / ".panewatch.toml").exists()
    (top / ".panewatch.toml").write_text('[checks]\ntest = "true"\n')
    scrubbed = shlex.join(["env", "-i", f"MAM_ROOT={bed.root.path}", PANEWATCH, "trust", "--yes"])
    assert "MAM_SESSION_UUID is set" in puppet.order(run=scrubbed)["stderr"]

    (bed.folder / "claude").write_text(f"#!/bin/sh\n{scrubbed}\nexit\n")
    pane = bed.shell()
    for command, sign in [
        (f"sh {bed.folder}/claude", "under claude"),
        (f"MAM_CHECK=1 {PANEWATCH} trust --yes", "under a check"),
        (f"CODEX_THREAD_ID=7 {PANEWATCH} trust --yes", "CODEX_THREAD_ID is set"),
    ]:
        bed.type(pane, command)
        until(lambda sign=sign: sign in bed.screen(pane), lambda: bed.screen(pane))
    assert in_force(bed) is None
    assert {line["reason"] for line in bed.lines("audit")} == {"not_a_person"}


def test_a_job_is_held_to_what_init_proposed_and_its_own_tests_cannot_trust_a_weaker_file(bed):
    makefile = f"test:\n\t! {PANEWATCH} trust --yes\n\tcmp a.go a_test.go\n"
    top = repository(bed.workspace, {"Makefile": makefile, "a.go": "", "a_test.go": ""})
    as_person(bed, top, "init", "--yes")
    bed.watch("--commit")
    puppet = bed.puppet()
    job = puppet.dispatch()
    (top / ".panewatch.toml").write_text('[checks]\ntest = "true"\n')
    assert bed.job(job).require == ("changes", "test", "old-tests")
    write(top, {"a.go": "broken", "a_test.go": "broken"})
    puppet.finish(job)
    until(lambda: "tests_changed" in [one.cause for one in bed.job(job).proof.check_history.results])
    write(top, {"a.go": "", "a_test.go": "", "b.go": ""})
    bed.await_status(job, "completed")
    assert in_force(bed) == "make test"
    trusts = (line for line in bed.lines("audit") if line.get("request") == "trust")
    assert {line["reason"] for line in trusts if "reason" in line} == {"not_a_person"}
