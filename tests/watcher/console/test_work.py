"""Working from the console: reading what an agent said and changed, and answering it."""

import re
import threading
from dataclasses import replace

import pytest
from textual import events

from tests.support.bed import PATIENCE_SECONDS, until
from tests.support.projects import trust_new_project
from tests.support.repos import repository
from tests.support.turns import row_of, take_turn, watched
from tests.watcher.console.seat import Seat, at_console
from watcher.clock import SystemClock
from watcher.console.composer import PURPOSES
from watcher.console.loading import PaneLoader
from watcher.errors import Refused

FAILING = "echo first line; echo '[b]second line'; exit 1"


class HeldClock(SystemClock):
    """While `runs` is clear, an operation that waits for the watcher stays where it is."""

    def __init__(self):
        super().__init__()
        self.runs, self.held = threading.Event(), threading.Event()
        self.runs.set()

    def sleep(self, seconds):
        if not self.runs.is_set():
            self.held.set()
            self.runs.wait(PATIENCE_SECONDS)
        super().sleep(seconds)


@at_console
async def test_a_reply_reaches_the_agent_that_it_was_begun_for_and_no_other(bed):
    other, ours = bed.puppet(), bed.puppet()
    bed.tmux("rename-window", "-t", ours.pane, "auth")
    async with Seat(bed.context) as seat:
        await seat.sees("auth")
        await seat.press("G", "s", *"add 1 ")
        other.show("blocked", "Theirs?")
        await seat.sees("1 needs you", "reply to")
        seat.app.post_message(events.Paste("[b]day\x1b[2J!"))
        await seat.press("left", "X", "backspace", "y", "escape", "g", "s")
        assert "add 1" not in seat.text
        await seat.press("y", "enter")
        await seat.sees("is blocked")
        await seat.press("escape", "G", "s")
        await seat.sees("add 1 [b]dayy!")
        await seat.act("enter")
        await seat.sees("Sent to")
        assert ours.prompts == ["add 1 [b]dayy!"]

        ours.show("idle")
        await seat.press("s", *"a secret")
        ours.kill()
        successor = bed.puppet(pane=ours.pane)
        generation = row_of(bed, successor)["generation"]
        await seat.until(lambda: seat.app.cursor.row and seat.app.cursor.row.generation == generation)
        await seat.act("enter")
        await seat.sees("has gone", "a secret")
        await seat.press("escape", "s")
        assert "a secret" not in seat.text
    assert other.received == successor.received == ""


@at_console
async def test_a_turn_is_unread_until_somebody_is_there_and_its_failed_check_is_sent_back(bed):
    repository(bed.workspace, {"a.txt": "old\n"})
    trust_new_project(bed, bed.workspace, f'after_turn = ["test"]\n[checks]\ntest = "{FAILING}"\n')
    agent = bed.puppet()
    bed.watch()
    take_turn(bed, agent)
    agent.show("working")
    until(lambda: watched(bed, agent)["state"] == "working")
    (bed.workspace / "a.txt").write_text("new [b]\x1b[2J\n")
    agent.show("idle")
    async with Seat(bed.context) as seat:
        await seat.sees("1 unread", "›•", "check failed", "\n first line ", "\n [b]second line ", "y send it")
        await seat.until(lambda: seat.app.steady)
        assert row_of(bed, agent)["turn"]["unread"]
        await seat.press("c")
        await seat.sees("2 files, +4 -1", "+after_turn", "1 idle")
        await seat.press("space")
        await seat.sees("+new [b]\ufffd[2J")
        await seat.act("y")
        await seat.sees("more of the text", "y sends this")
        assert agent.prompts == []
        await seat.act("y")
        await seat.sees("Sent the failure")
    assert " ".join(agent.prompts[0].split()).endswith("exit 1: first line [b]second line")


@at_console
async def test_a_held_job_is_sealed_mended_and_accepted_with_one_key_while_the_screen_stays_alive(bed):
    repository(bed.workspace, {"a.txt": "old\n"})
    bed.watch()
    agent = bed.puppet()
    job = agent.dispatch("--require", f"check:grep -q new a.txt || {{ {FAILING}; }}")
    (agent.work_dir(job) / "report-final.md.tmp").write_text("The draft, whole.")
    agent.show("idle")
    clock = HeldClock()
    async with Seat(replace(bed.context, clock=clock)) as seat:
        await seat.sees("y seal", "The draft, whole.")
        await seat.act("y")
        await seat.sees("y sends:", "\n first line ", "\n [b]second line ")
        assert seat.text.index("y sends:") < seat.text.index("attribution")
        await seat.act("y")
        await seat.sees("Sent to the agent")
        assert "second line" in agent.prompts[1]
        (bed.workspace / "a.txt").write_text("new\n")
        await seat.press("c")
        agent.finish(job)
        await seat.sees("A accept", "-old", "+new")
        await seat.until(lambda: seat.app.steady)
        (bed.workspace / "a.txt").write_text("new, and never seen\n")
        await seat.press("A")
        await seat.sees("nothing was done: the work tree", "+new, and never seen")
        await seat.until(lambda: seat.app.steady)
        clock.runs.clear()
        await seat.press("A")
        await seat.until(clock.held.is_set)
        await seat.press("question_mark")
        await seat.sees("accept…", "write a reply")
        clock.runs.set()
        await seat.sees("is completed")


@at_console
async def test_a_task_is_added_waits_with_its_reason_and_then_a_pending_mend_says_when(bed):
    bed.watch(quiet=60)
    agent = bed.puppet()
    agent.dispatch("--mend", 1)
    async with Seat(bed.context) as seat:
        # Until the watcher has seen the pane, the job has a row of its own, which takes no text.
        await seat.sees("✓✓✗✗✓✓", "X cancel")
        await seat.press("t", *"Add a [b]y")
        await seat.act("enter")
        await seat.sees("is queued for", "tasks: 1 waiting", "(task)")
        [task] = bed.json("queue", "list")
        assert task["summary"] == "Add a [b]y" and len(agent.prompts) == 1
        await seat.press("G")
        await seat.sees(f"task {task['name']}: waiting", "Task: Add a [b]y", "is in the work tree of job")
        await seat.press("s", *"aXy", "enter")
        await seat.sees("no agent on this machine")
        await seat.press("escape", "g")
        agent.show("idle")
        await seat.sees("─ what the watcher will do")
        assert re.search(r"the agent is nudged at \w+ \d\d:\d\d:\d\d", " ".join(seat.text.split()))
        assert "needs you" not in seat.text


def test_a_reply_is_refused_once_the_agent_has_begun_a_turn_that_was_not_shown(bed):
    agent = bed.puppet()
    bed.watch()
    take_turn(bed, agent)
    [shown] = PaneLoader(bed.context, None).read().rows
    take_turn(bed, agent)
    with pytest.raises(Refused, match="has begun another turn"):
        PURPOSES["s"].run("Stripe", bed.context, shown)
    assert agent.received == ""
