"""What every backend promises, on tmux and on the stand-in for Herdr."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from msgspec.structs import replace

from tests.support.bed import until
from tests.watcher.panes.beds import BarePuppet, HerdrBed, assert_takes_no_input, frozen, kill_server
from watcher.errors import BadInput, NoServer, Unreachable
from watcher.panes.backend import InputRefused, NoSuchPane
from watcher.panes.connect import connect

SYNTAX = [
    "; kill-server",
    "a;",
    "\\;",
    "#{pane_id} #(touch x) #[fg=red] ## %H",
    "-t %0",
    "} ; {",
    "'\"$HOME`id`",
    "Enter",
]


def test_a_pane_is_listed_with_its_real_processes_terminal_and_title(either):
    puppet, lines = BarePuppet.start(either), BarePuppet.start(either, "lines")
    pane, process = puppet.listed(), psutil.Process(puppet.pid)
    assert (pane.pid, pane.server_pid, pane.dead, pane.closed_to_input) == (process.pid, process.ppid(), False, None)
    assert [either.context.kernel.reads_lines(each.listed().tty) for each in (puppet, lines)] == [False, True]
    puppet.order(state="한글 #{x} ; y")
    until(lambda: puppet.listed().title == "agent:한글 #{x} ; y")
    assert [pane.id for pane in connect(either.backend.address).list_panes()][1:] == [puppet.pane, lines.pane]


def test_captures_keep_styles_and_leave_out_a_pane_that_is_gone(either):
    first, gone, last = (BarePuppet.start(either) for _ in range(3))
    first.show("working", "one \x1b[31m빨강\x1b[0m\ntwo")
    last.show("working", "three")
    gone.kill()
    until(lambda: gone.listed() is None)
    screens = either.backend.capture([first.pane, gone.pane, last.pane])
    assert "\x1b[31m빨강" in screens[first.pane]
    plain = {pane: re.sub(r"\x1b\[\d*m", "", screen).rstrip() for pane, screen in screens.items()}
    assert plain == {first.pane: "one 빨강\ntwo", last.pane: "three"}
    assert either.backend.capture([]) == {}


def test_a_pane_is_found_by_id_or_location_and_an_odd_target_finds_none(either):
    pane = BarePuppet.start(either).listed()
    assert [either.backend.resolve(target) for target in (pane.id, pane.location)] == [pane.id] * 2
    missing = ["", " ", "%99", "%", "%-1", "%1x", "%１", "nowhere", "nowhere:1", "0:99", "0:1.9", "w9:p9", "@9", "$9"]
    for target in [
        *missing,
        "-a",
        "+a",
        "0:+x",
        "0:1.-x",
        "-0",
        "--",
        "a\nb",
        "a\0b",
        "\udcff",
        "x" * 100_000,
        *SYNTAX,
    ]:
        with pytest.raises(NoSuchPane):
            pytest.fail(f"{target!r} gave {either.backend.resolve(target)}")
    assert len(either.backend.list_panes()) == 2


def test_a_pane_keeps_its_id_and_gets_its_input_after_a_move(either):
    puppet = BarePuppet.start(either)
    before = puppet.listed()
    if isinstance(either, HerdrBed):
        either.ask("standin.move", pane_id=before.location)
    else:
        either.tmux("new-session", "-d", "-s", "other", "/bin/sh")
        either.tmux("join-pane", "-s", before.id, "-t", "other:")
    assert puppet.listed().location != before.location
    either.backend.press(before, ["y"])
    assert puppet.all_received() == "y"
    assert before.id in either.backend.capture([before.id])


def test_text_arrives_as_one_paste_whatever_it_looks_like(either):
    puppet, other = BarePuppet.start(either), BarePuppet.start(either)
    texts = [*SYNTAX, "두 줄\n\tsecond 🎉", "long " * 20_000]
    for text in texts:
        either.backend.paste(puppet.listed(), text)
    assert puppet.all_received().replace("\r", "\n") == "".join(f"\x1b[200~{text}\x1b[201~" for text in texts)
    assert (puppet.prompts, other.all_received()) == ([], "")


def test_keys_arrive_by_their_names(either):
    puppet = BarePuppet.start(either, "deaf", "stubborn")
    keys = {"y": "y", "Y": "Y", "1": "1", "Enter": "\r", "C-c": "\x03", "C-u": "\x15", "Tab": "\t", "Space": " "}
    keys |= {"Up": "\x1b[A", "Down": "\x1b[B", "Right": "\x1b[C", "BTab": "\x1b[Z", "BSpace": "\x7f", "Escape": "\x1b"}
    either.backend.press(puppet.listed(), list(keys))
    assert puppet.all_received() == "".join(keys.values())


def test_nothing_is_sent_that_is_not_plain_text_or_a_key_or_to_another_process(either):
    puppet, backend = BarePuppet.start(either), either.backend
    pane = puppet.listed()
    for text in ("a\x1b[201~\r", "\x03", "a\0"):
        with pytest.raises(InputRefused, match="control characters"):
            backend.paste(pane, text)
    for keys in ([], [""], ["y", "; kill-server"], ["y z"]):
        with pytest.raises(BadInput, match="key names"):
            backend.press(pane, keys)
    for stale in (replace(pane, pid=os.getpid()), replace(pane, server_pid=os.getpid())):
        assert_takes_no_input(backend, stale)
    assert puppet.all_received() == ""


def test_input_for_a_closed_pane_reaches_no_other(either):
    gone, other = BarePuppet.start(either), BarePuppet.start(either)
    pane = gone.listed()
    either.backend.focus(other.pane)
    gone.kill()
    until(lambda: gone.listed() is None)
    assert_takes_no_input(either.backend, pane)
    with pytest.raises(NoSuchPane):
        either.backend.focus(pane.id)
    assert other.all_received() == ""


def test_a_new_window_gets_its_words_and_folder_untouched(either):
    code = "import os, sys; open('new', 'w').write(repr(sys.argv[1:])); os.rename('new', 'words'); input()"
    folder = either.workspace / "#(touch x) %H;"
    folder.mkdir()
    either.backend.open_window([sys.executable, "-IS", "-c", code, *SYNTAX, ""], str(folder))
    until((folder / "words").exists)
    assert (folder / "words").read_text() == repr([*SYNTAX, ""])

    program = folder / "one word;"
    program.write_text("#!/bin/sh\ntouch ran; read x\n")
    program.chmod(0o755)
    either.backend.open_window([str(program)], str(folder))
    until((folder / "ran").exists)


def test_a_frozen_server_times_out_and_what_was_sent_does_not_land_after_the_thaw(either):
    puppet, address = BarePuppet.start(either), either.backend.address
    pane = puppet.listed()
    calls = [
        lambda backend: backend.paste(pane, "late"),
        lambda backend: backend.press(pane, ["Enter"]),
        lambda backend: backend.list_panes(),
        lambda backend: backend.list_and_capture([pane.id]),
        lambda backend: backend.capture([pane.id]),
        lambda backend: backend.resolve(pane.location),
    ]
    with frozen(either), ThreadPoolExecutor(len(calls)) as pool:
        errors = [each.exception() for each in [pool.submit(call, connect(address)) for call in calls]]
    assert [(type(error), "did not answer" in str(error)) for error in errors] == [(Unreachable, True)] * len(calls)
    assert puppet.all_received() == ""


def test_a_killed_server_is_no_server_and_its_successor_gets_none_of_its_input(either):
    backend, old = either.backend, BarePuppet.start(either).listed()
    kill_server(either)
    for remove_socket in (False, True):
        if remove_socket:
            either.socket.unlink()
        for call in (backend.list_panes, lambda: backend.press(old, ["y"]), lambda: backend.resolve(old.location)):
            with pytest.raises(NoServer, match="--socket"):
                call()
    either.start_tmux()
    new = BarePuppet.start(either)
    assert new.listed().location == old.location
    assert_takes_no_input(backend, old)
    assert new.all_received() == ""


def test_a_whole_job_runs_through_the_command_line(either):
    either.configure("idle_seconds = 0.3\n")
    either.watch("--commit")
    puppet = BarePuppet.start(either, by_spawn=True)
    job = either.json("dispatch", puppet.listed().location, "Do the work.", "--require", "report")["job_id"]
    assert puppet.prompts[0].startswith("Do the work.")
    puppet.show("blocked", "May I?")
    assert "May I?" in either.run("wait", job, code=4).stderr
    assert "own job" in puppet.panewatch("approve", puppet.pane)["stderr"]
    either.run("approve", puppet.pane)
    puppet.seal(job)
    either.await_holds(job, fresh_idle="working")
    if isinstance(either, HerdrBed):
        either.ask("standin.move", pane_id=puppet.listed().location)
    puppet.show("idle")
    assert either.json("wait", job)["completed_by"] == "inferred"
    assert (either.run("result", job).stdout, puppet.answers) == ("All done.\n", ["y"])


def test_a_named_window_is_opened_and_only_that_pane_is_closed(either):
    other, backend = BarePuppet.start(either), either.backend
    pane_id = backend.open_window(["sleep", "600"], "/", "a #{pane_id} name;")
    backend.close_pane(next(pane for pane in backend.list_panes(pane_id) if pane.id == pane_id))
    until(lambda: pane_id not in [pane.id for pane in backend.list_panes()])
    assert other.listed()
