"""`status` and `jump`, by hand and through the lines that `setup tmux` prints."""

import time

from tests.support.bed import until
from tests.support.person import Person
from watcher.files import locked, write_whole


def block(bed, agent):
    agent.show("blocked", "Go on? #(true)")
    until(lambda: any(row["pane"] == agent.pane and row["dialog"] for row in bed.snapshot()["panes"]))


def test_status_counts_the_panes_without_tmux_and_says_when_it_cannot(bed):
    assert bed.run("status").stdout == "panewatch: no watcher\n"
    assert not bed.root.path.exists()
    asking, working, held, _ = (bed.puppet() for _ in range(4))
    watcher = bed.watch()
    working.show("working")
    block(bed, asking)
    job = held.dispatch()
    held.finish(job)
    bed.await_need(job, "awaits_accept")
    bed.await_seen(working.pane, "working")
    bed.await_judged(job)
    line = bed.run("status", env={"PATH": "/nowhere"}).stdout
    assert line.startswith("2 waiting (") and line.endswith("), 1 working, 1 idle\n")
    running = bed.json("status")
    assert (running["watcher"], running["waiting"], running["unknown"]) == ("running", 2, 0)
    bed.tmux("kill-server")
    until(lambda: bed.json("status")["watcher"] == "blind")
    watcher.kill()
    watcher.wait()
    gone = bed.json("status")
    assert (gone["watcher"], gone["waiting"], gone.keys()) == ("none", None, running.keys())


def test_status_does_not_repeat_a_watcher_that_has_stopped_ticking(bed):
    with locked(bed.root.watcher_lock):
        for content in (f"1 {time.monotonic() - 60}\n1 idle\n{{}}\n".encode(), b"", b"\xff"):
            write_whole(bed.root.state / "status", content)
            assert bed.run("status").stdout == "panewatch: the watcher is silent\n"


def test_status_loads_no_library(bed):
    imports = bed.run("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "quick_status" in imports and "click" not in imports and "msgspec" not in imports


def test_jump_goes_to_the_pane_that_has_waited_longest(bed):
    later, earlier, person = bed.puppet(), bed.puppet(), Person(bed)
    bed.watch()
    assert bed.json("jump") == {"pane": None} and person.pane == "%0"
    block(bed, earlier)
    block(bed, later)
    assert bed.run("jump").stdout == "" and person.pane == earlier.pane
    earlier.show("idle")
    job = earlier.dispatch()
    bed.run("jump")
    assert person.pane == later.pane
    later.show("working")
    earlier.finish(job)
    bed.await_need(job, "awaits_accept")
    bed.run("watch", "--stop")
    assert bed.json("jump") == {"pane": earlier.pane}
    bed.run("jump", "0:0")
    bed.run("jump", "%99", code=2)
    assert person.pane == "%0"


def test_the_three_lines_work_in_a_real_tmux(bed):
    root = bed.folder / """a root's "$HOME" \\ ;"""
    bed.root.path.mkdir()
    root.symlink_to(bed.root.path)
    lines = bed.run("--root", root, "setup", "tmux").stdout
    assert len(lines.splitlines()) == 3
    (bed.folder / "tmux.conf").write_text(lines)
    for variable in ("MAM_ROOT", "MAM_TMUX_SOCKET"):
        bed.tmux("set-environment", "-gu", variable)
    bed.tmux("source-file", bed.folder / "tmux.conf")
    agent = bed.puppet()
    bed.watch()
    person = Person(bed)
    person.sees("1 idle")
    person.press("\x02a")
    person.sees("no pane waits")
    block(bed, agent)
    person.press("\x02a")
    until(lambda: person.pane == agent.pane)
    assert bed.tmux("list-panes", "-a", "-F", "#{pane_in_mode}").split() == ["0", "0"]
    assert "STATE" not in person.drawn
    person.press("\x02A")
    person.sees("STATE")


def test_a_path_that_tmux_would_expand_is_refused(bed):
    assert "misread" in bed.run("--root", bed.folder / "#(x)", "setup", "tmux", code=2).stderr
