import pytest
from textual import events

from tests.watcher.console.seat import Seat, at_console
from watcher.console.actions import ACTIONS
from watcher.console.loading import PaneLoader
from watcher.errors import Refused

HOSTILE = "[bold red]x[/] [/nope] [@click=app.quit]y[/] $error :smile: \\[z]"


def asking(bed, question):
    puppet = bed.puppet()
    puppet.show("blocked", question)
    return puppet


@at_console
async def test_one_key_approves_denies_or_chooses_with_no_watcher(bed):
    puppet = asking(bed, "First?")
    async with Seat(bed.context) as seat:
        await seat.sees("No watcher is running", "1 needs you", "a approve")
        for key, question, answers in (("a", "First?", "y"), ("d", "Second?", "yn"), ("1", "Third?", "yny")):
            puppet.show("blocked", question)
            await seat.until(lambda question=question: question in seat.selected)
            await seat.act(key)
            await seat.until(lambda answers=answers: "".join(puppet.answers) == answers)
            await seat.until(lambda: "…" not in seat.lines[-2])
        await seat.until(lambda: "working" in seat.selected)
        await seat.act("a")
        await seat.sees("it asks for no approval")
    assert puppet.received == "y\rn\ry\r"


@at_console
async def test_a_key_on_its_way_does_not_answer_the_dialog_that_replaced_its_own(bed):
    puppet = asking(bed, "Run ls?")
    async with Seat(bed.context) as seat:
        await seat.until(lambda: "Run ls?" in seat.selected and seat.app.steady)
        stale, meant_for_ls = seat.app.cursor.row, events.Key("a", "a")
        puppet.show("blocked", "Run rm -rf?")
        with pytest.raises(Refused, match="another dialog"):
            ACTIONS["a"].run(bed.context, stale)
        await seat.until(lambda: "Run rm -rf?" in seat.selected and seat.app.steady)
        seat.app.post_message(meant_for_ls)
        await seat.sees("only just come up")
    assert puppet.received == ""


@at_console
async def test_the_cursor_stays_with_its_row_and_is_not_inherited(bed):
    first, second = bed.puppet(), asking(bed, "Mine?")
    async with Seat(bed.context) as seat:
        await seat.until(lambda: "Mine?" in seat.selected)
        first.show("blocked", "Theirs?")
        await seat.until(lambda: "Theirs?" in seat.text.partition("›")[0])
        await seat.act("a")
        await seat.sees("Approved in")
        assert second.answers == ["y"]
        bed.tmux("kill-pane", "-t", second.pane)
        await seat.until(lambda: not seat.selected)
        await seat.press("a")
        await seat.sees("No row is selected")
        await seat.press("n")
        await seat.until(lambda: "Theirs?" in seat.selected)
        await seat.until(lambda: seat.app.steady)
        await seat.press("slash", "a", "d", "1")
        await seat.sees("No row matches 'ad1'")
        await seat.press("escape", "question_mark")
        await seat.sees("cancel the job")
        await seat.press("a")
        await seat.until(lambda: "Theirs?" in seat.selected)
    assert first.received == ""


@at_console
async def test_a_dialog_is_not_approved_before_its_end_has_been_on_display(bed):
    puppet = asking(bed, "\n".join([*(f"echo {number}" for number in range(7)), "rm -rf ~"]))
    async with Seat(bed.context, size=(80, 15)) as seat:
        await seat.sees("echo 2", "more lines")
        await seat.until(lambda: seat.app.steady)
        assert "2 n" not in seat.text
        await seat.act("a")
        await seat.sees("more of the dialog")
        assert puppet.received == ""
        await seat.press("space")
        await seat.sees("rm -rf ~", "2 n")
        await seat.act("a")
        await seat.sees("Approved in")


@at_console
async def test_a_job_is_vouched_for_accepted_and_then_labelled_in_the_review_queue(bed):
    bed.watch()
    puppet = bed.puppet()
    job = puppet.dispatch(prompt=HOSTILE)
    puppet.show("blocked", HOSTILE)
    async with Seat(bed.context, size=(160, 48)) as seat:
        await seat.sees("✓✓✗✗✗✓", "timeline", "dialog_open", "screen of", "shadow mode")
        await seat.until(lambda: seat.text.count(HOSTILE) == 4)  # the row, the dialog, the task and the screen
        puppet.finish(job, f"{HOSTILE}\r\n\x1b]0;title\x07\x1b[2Jend")
        await seat.sees("v was answered", "✓✓✓✓✗✓")
        await seat.act("A")
        await seat.sees("no job that the gate approves")
        await seat.act("v")
        await seat.sees("✓✓✓✓✓✓", "A accept", "\ufffd]0;title\ufffd\ufffd[2Jend")
        await seat.act("A")
        await seat.sees("is completed", "1 you could rate")
        assert bed.job(job).completed_by == "inferred"
        await seat.press("r")
        await seat.until(lambda: any("Not rated" in line and HOSTILE in line for line in seat.lines))
        await seat.act("minus")
        await seat.until(lambda: "not-done" in seat.selected and "you could rate" not in seat.text)
        assert bed.json("shadow", "stats")["false_approvals"] == 1
        await seat.act("plus")
        await seat.sees("counts as agreed")


@at_console
async def test_it_cancels_and_says_when_the_watcher_and_then_tmux_go(bed):
    watcher, puppet = bed.watch(), bed.puppet()
    job = puppet.dispatch()
    async with Seat(bed.context) as seat:
        await seat.sees("✓✓✗✗✓✓", "X cancel")
        watcher.kill()
        await seat.sees("No watcher is running", "There is no report yet.")
        await seat.act("X")
        await seat.sees(f"Job {job} is cancelled.")
        assert puppet.received.endswith("\x03")
        orphan = puppet.dispatch()
        bed.tmux("kill-server")
        await seat.until(lambda: "tmux" in "".join(seat.lines[1:4]) and orphan in seat.text)


@at_console
async def test_a_job_that_is_newer_than_the_watchers_last_tick_keeps_the_cursor(bed):
    watcher = bed.watch()
    async with Seat(bed.context) as seat:
        with bed.frozen(watcher.pid):
            job = bed.puppet().dispatch()
            await seat.until(lambda: job in seat.selected)
        await seat.until(lambda: job in seat.selected and "✓✓✗✗✓✓" in seat.selected)


def test_a_key_for_one_attempt_does_not_cancel_the_next(bed):
    puppet = bed.puppet()
    job = puppet.dispatch()
    [displayed] = PaneLoader(bed.context, None).read().rows
    puppet.show("idle")
    bed.run("retry", job)
    with pytest.raises(Refused, match="moved on to attempt 2"):
        ACTIONS["X"].run(bed.context, displayed)
    assert bed.job(job).active
