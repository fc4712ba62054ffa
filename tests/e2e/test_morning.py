"""What a night has left, from the command line and the console. Puppets stand in for the agents."""

import re
from dataclasses import replace
from functools import partial

import pytest
from markdown_it import MarkdownIt

from tests.support.bed import until
from tests.support.branch_tasks import BRANCH, Project
from tests.support.repos import write
from tests.support.tasks import add, await_state, give_up, job_of, task
from tests.watcher.console.seat import Seat, at_console
from watcher.errors import Refused
from watcher.operations.queue import task_actions
from watcher.operations.queue.story import DisplayedTask

SECRET = "hunter2-hunter2-hunter2"
FILES = {"notes": "start\n", "tests/test_a.py": "def test_old():\n    pass\n", ".gitignore": ".env\n"}
NOISY = "seq -f 'line %g' 1 90; echo \"no remote in $PWD\"; exit 3"
REPORT = f"Fixes #12, cc @octocat.\n\n```\n<img src=x> ![a](http://example.invalid/a.png)\n```\nThe key is {SECRET}.\n"


def needs(bed):
    return [(need["cause"], need["command"]) for need in bed.json("digest", "--since", "1s")["needs_you"]]


def status_is(bed, **counts):
    until(lambda: counts.items() <= bed.json("status").items(), lambda: bed.json("status"))


def a_night(bed):
    """One task lands, one lands after a conflict, one fails at its --then, and one is skipped for that."""
    project = Project(bed, FILES, 'require = ["changes", "test"]\n[checks]\ntest = "true"\n')
    write(project.top, {".env": f"API_KEY={SECRET}\n"})
    bed.watch()
    project.add("first", parallel=3, title="Greet <b>@all</b>")
    project.add("clash", parallel=3)
    project.add("push", parallel=3, then=NOISY)
    project.add("later", parallel=3, after=("push",))
    first, clash, push = map(project.worker, ("first", "clash", "push"))
    tests = "def test_new():\n    pass\n"
    write(first.cwd, {"notes": "first\n", "a.lock": "pinned version\n" * 20_000, "tests/test_a.py": tests})
    first.puppet.finish(first.job_id, f"{REPORT}See {first.cwd}/notes and {bed.folder}/home/x.txt\n")
    await_state(bed, "first", "done")
    clash.finish({"notes": "second\n"})
    push.finish({"pushed": "work\n"})
    project.worker("clash", jobs=2).finish({"notes": "first\nsecond\n"})
    bed.run("wait", "clash", "--timeout", "60s")
    bed.run("wait", "push", "--timeout", "60s", code=1)
    return project


@at_console
async def test_a_failed_task_is_told_whole_and_settled(bed):
    project = a_night(bed)
    push = task(bed, "push")
    assert needs(bed) == [("task_failed", f"panewatch explain {push['task_id']}")]
    status_is(bed, failed=1, waiting=0)
    for word in ("push", push["job_id"]):
        told = bed.run("explain", word).stdout
        assert told.startswith("Task push failed.") and "│ line 89\n" in told and "no remote in" in told
        assert told.endswith(f"Next: panewatch queue retry {push['task_id']}\n")
    assert "Task push failed." in bed.run("result", "push").stderr
    assert re.search("did not land.*'notes'.*It landed on", bed.run("explain", "clash").stdout, re.DOTALL)
    assert "because push failed" in bed.run("explain", "later").stdout
    assert "+work" in bed.run("diff", "push").stdout and "+second" in bed.run("diff", "clash").stdout

    report = bed.run("queue", "report").stdout
    assert report.startswith("## Needs a person\n\nTask `push` failed") and "no remote in ." in report
    assert "**Tests added:** `test_new`" in report and "**Tests removed:** `test_old`" in report
    assert task(bed, "first")["commit"][:12] in report and "The key is $API_KEY." in report and "See notes" in report
    assert [text for text in (SECRET, str(bed.folder), "Fixes #12") if text in report] == []
    outside_code = re.sub("<code.*?</code>", "", MarkdownIt().render(report), flags=re.DOTALL)
    assert re.findall("@|<img|<b>|<a ", outside_code) == []

    async with Seat(replace(bed.context, caller_environ=bed.env), size=(100, 30)) as seat:
        await seat.sees(
            "1 needs you", f"2 done, 1 failed, 1 skipped, on {BRANCH[:5]}", "task push: failed", "what happened"
        )
        await seat.press("o")
        await seat.sees(" line 1 ")
        await seat.press("o", "j", "j", "c")
        await seat.sees("> a.lock", "tests/test_a.py  changed, +1 -1")
        await seat.press("]")
        await seat.sees("> notes", "+first")
        bed.run("queue", "pause")
        await seat.sees("2 need you")
        await seat.press("c", "t", *"More")
        await seat.act("enter")
        await seat.sees("is added to", "1 waiting")
        await seat.press("g", "R", *"Use ssh")
        await seat.act("enter")
        await seat.sees("Task push will run again.", "1 needs you")
        await seat.press("G")
        await seat.sees("task clash: done")
        await seat.act("D")
        await seat.sees("Task clash is removed.")
        await seat.press("g")
        await seat.sees("P resume")
        await seat.act("P")
        await seat.sees("The queue goes on.")
    assert "Use ssh" in project.worker("push", jobs=2).prompt and needs(bed) == []
    assert [one["branch"] for one in bed.json("queue", "list", "--all") if one["summary"] == "More"] == [BRANCH]


@at_console
async def test_an_error_and_an_exit_stay_until_they_are_opened(bed):
    agent, other = bed.puppet(), bed.puppet()
    bed.watch()
    bed.await_seen(other.pane, "idle")
    give_up(agent, first := agent.dispatch())
    give_up(agent, second := agent.dispatch())
    other.kill()
    status_is(bed, failed=2, exited=1)
    listed = [command for cause, command in needs(bed) if cause != "unread"]
    assert listed == [f"panewatch explain {one}" for one in (first, second, other.pane)]
    assert "too hard" in bed.run("explain", first).stdout
    bed.run("explain", other.pane)
    status_is(bed, failed=1, exited=0)
    async with Seat(bed.context) as seat:
        await seat.sees("1 needs you", "The job ended in an error: too hard")
        await seat.act(" ")
        await seat.until(lambda: "needs you" not in seat.text)
        assert "too hard" in seat.text
    status_is(bed, failed=0)


def test_a_tasks_name_stands_for_its_job_and_only_the_task_as_shown_is_removed(bed):
    agent = bed.puppet()
    bed.watch()
    add(bed, "fix it", "--on", agent.pane)
    job = job_of(bed, "fix it")
    assert bed.json("show", "fix it")["job_id"] == job
    agent.show("idle")
    bed.run("say", "fix it", "Use Postgres")
    assert "Use Postgres" in agent.prompts[-1]
    bed.run("cancel", "fix it")
    task_id = await_state(bed, "fix it", "failed")["task_id"]
    for act in (partial(task_actions.retry, note=None), task_actions.remove):
        with pytest.raises(Refused, match="has moved on"):
            act(bed.context, DisplayedTask(task_id, "0000aaaa"))
    assert "is removed" in task_actions.remove(bed.context, DisplayedTask(task_id, job))
    assert [cause for cause, _ in needs(bed) if cause != "unread"] == []


def test_a_task_that_failed_before_it_had_a_job_has_a_story_and_a_report(bed):
    bed.watch()
    add(bed, "early", "--on", bed.puppet().pane, "--before", "echo one; echo no database in $PWD/db; false")
    await_state(bed, "early", "failed")
    told = bed.json("explain", "early")
    assert told["job_id"] is None and "\none\nno database in" in told["task"]["steps"][-1]["detail"]
    assert "--before failed" in bed.run("show", "early", code=3).stderr
    assert "one\nno database in db\n" in bed.run("queue", "report").stdout
    assert "No branch has any" in bed.run("queue", "report", "--branch", "nope", code=2).stderr
