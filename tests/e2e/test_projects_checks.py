"""The project's checks always apply. Only the operator leaves one out, or excuses one."""

import json

from tests.support.bed import until
from tests.support.projects import as_person, trust
from tests.support.repos import commit, git, repository, write
from watcher.operations import advice

NAME = ".panewatch.toml"


def project(require, **checks):
    return f"require = {json.dumps(require)}\n[checks]\n" + "".join(f"{k} = '{v}'\n" for k, v in checks.items())


def trusted(bed, require, **checks):
    top = repository(bed.workspace, {NAME: project(require, **checks), "app": "broken\n", "tests/t": "old\n"})
    trust(bed.root, top)
    return top


def failure(bed, job):
    bed.await_holds(job, side_effects="check_failed")
    return bed.json("explain", job)["conditions"]["side_effects"]["sentence"]


def advised(bed, job, name):
    return until(lambda: (need := bed.job(job).needs_person) and need.action.name == name and need.action)


def test_require_adds_and_only_a_person_leaves_a_check_out(bed):
    top = trusted(bed, ["changes", "test"], test="grep -q sound app")
    bed.watch("--commit")
    agent, lead = bed.puppet(), bed.puppet()
    job = agent.dispatch("--require", "changes")
    write(top, {"app": "still broken\n"})
    agent.finish(job)
    assert "test failed" in failure(bed, job)

    backlog = bed.folder / "backlog.toml"
    backlog.write_text(f'without = "changes"\n[[task]]\nname = "a"\nprompt = "Go."\non = "{agent.pane}"\n')
    for args in (
        ("accept", job, "--without", "test"),
        ("dispatch", agent.pane, "Go.", "--without", "all"),
        ("queue", "load", backlog),
    ):
        refused = lead.panewatch(*args)
        assert refused["returncode"] == 3 and "only a person" in refused["stderr"]
    bed.run("cancel", job)
    job = json.loads(
        as_person(bed, top, "dispatch", agent.pane, "Go.", "--without", "all", "--type", "loop", "--json").stdout
    )["job_id"]
    agent.finish(job)
    bed.await_status(job, "completed")
    assert "only a person" in lead.panewatch("redispatch", job, "--iteration", "2", "Other work.")["stderr"]
    assert "changes, test" in as_person(bed, top, "dispatch", agent.pane, "Go.", "--without", "tset", code=2).stderr

    as_person(bed, top, "queue", "load", str(backlog), "--without", "test")
    until(lambda: len(agent.prompts) == 3)
    agent.finish(job := bed.json("queue", "list")[0]["job_id"])
    bed.await_status(job, "completed")
    shown = bed.json("show", job)
    assert (shown["require"], shown["without"]) == (["report"], ["changes", "test"])
    lines = {line["event"]: line["without"] for line in bed.lines("audit") if "without" in line}
    assert lines == {key: ["changes", "test"] for key in ("queued", "dispatched")}


def test_accept_without_excuses_one_failure_and_runs_what_the_round_never_reached(bed):
    top = trusted(bed, ["keep:tests/**", "test"], test="grep -q sound app")
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch()
    write(top, {"tests/t": "new\n"})
    agent.finish(job)
    assert advised(bed, job, "accept_without").command == f"panewatch accept {job} --without 'keep:tests/**'"
    assert "test failed" in as_person(bed, top, "accept", job, "--without", "keep:tests/**", code=3).stderr
    assert "keep:tests/** failed" in as_person(bed, top, "accept", job, "--without", "test", code=3).stderr
    advised(bed, job, "say")
    assert bed.job(job).proof.excuse is None

    write(top, {"app": "sound\n"})
    action = advised(bed, job, "accept_without")
    assert "is completed" in advice.take(bed.context, action, advice.shown_of(bed.context, bed.job(job)))
    shown = bed.json("show", job)
    assert (shown["completed_by"], shown["excused"]) == ("inferred", ["keep:tests/**"])
    assert [(one["result"], one["excused"]) for one in shown["checks"]] == [("failed", True), ("passed", False)]
    # The watcher may be the one that completes it, and it writes its line just after the record.
    excusing = until(lambda: [line for line in bed.lines("audit") if "without" in line and "after" in line])
    assert [(line["after"], line["without"]) for line in excusing] == [("completed", ["keep:tests/**"])]


def test_a_wrong_command_is_corrected_and_that_edit_is_not_the_jobs_change(bed):
    require = ["tset", "changes", "commit", "keep:*.toml"]
    top = trusted(bed, require, tset="no-such-program")
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch()
    bed.run("queue", "add", "Next.", "--on", agent.pane)
    agent.finish(job)
    advised(bed, job, "recheck")

    write(top, {NAME: project(["test", *require[1:]], test="test -e app")})
    assert "panewatch trust" in bed.run("queue", "add", "More.", "--on", agent.pane, code=3).stderr
    as_person(bed, top, "trust", "--yes")
    assert "test: passed" in bed.run("recheck", job, code=3).stdout
    assert "changes failed" in failure(bed, job)
    write(top, {"app": "sound\n"})
    git(top, "commit", "-m", "Mend", "app")
    bed.await_status(job, "completed")
    assert bed.json("show", job)["work"]["files"] == 1

    until(lambda: len(agent.prompts) == 2)
    assert "test -e app" in agent.prompts[1]


def test_an_agents_edit_of_the_file_passes_no_check_and_stops_only_new_work(bed):
    top = trusted(bed, ["changes", "commit", "test"], test="grep -q sound app")
    bed.watch("--commit")
    agent = bed.puppet()
    job = agent.dispatch("--type", "loop")
    bed.run("queue", "add", "Next.", "--on", agent.pane)
    commit(top, {NAME: project([], test="true")})
    agent.finish(job)
    assert "changes failed" in failure(bed, job)
    write(top, {"app": "other\n"})
    until(lambda: f"commit failed: only {NAME}" in failure(bed, job))
    commit(top)
    bed.run("recheck", job, code=3)
    assert "test failed" in failure(bed, job) and NAME in bed.run("diff", job).stdout

    bed.run("queue", "pause")
    commit(top, {"app": "sound\n"})
    bed.await_status(job, "completed")
    for args in (("dispatch", agent.pane, "Go."), ("redispatch", job, "--iteration", "2")):
        assert "panewatch trust" in bed.run(*args, code=3).stderr
    bed.run("queue", "resume")
    until(lambda: len(agent.prompts) == 2)
    assert "grep -q sound app" in agent.prompts[1]


def test_a_retry_in_another_repository_is_held_to_that_ones_checks(bed):
    trusted(bed, ["test"], test="true")
    other = repository(bed.folder / "other", {NAME: project(["lint"], lint="false")})
    bed.watch()
    first, second = bed.puppet(), bed.puppet(cwd=other)
    job = first.dispatch("--require", "changes")
    first.show("idle")
    assert "panewatch trust" in bed.run("retry", job, "--pane", second.pane, code=3).stderr
    trust(bed.root, other)
    assert bed.json("retry", job, "--pane", second.pane)["require"] == ["lint", "changes"]
