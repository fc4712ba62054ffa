"""What only tmux can do to a pane."""

import pytest

from tests.support.bed import until
from tests.watcher.panes.beds import BarePuppet, assert_takes_no_input
from watcher.errors import NoServer, Unreachable
from watcher.panes.tmux import is_too_old, parse_row


def test_targets_are_tmuxs_own_and_a_linked_window_is_listed_once(bed):
    puppet = BarePuppet.start(bed)
    bed.tmux("rename-window", "-t", puppet.pane, "작업 two")
    bed.tmux("rename-session", "main")
    for target in ("main:1", "main:1.0", "=main:작업 two", ":$", "main:+", "main:-1.0", "@1", "main:{end}"):
        assert bed.backend.resolve(target) == puppet.pane, target
    bed.tmux("new-session", "-d", "-t", "main")
    assert [pane.id for pane in bed.backend.list_panes()] == ["%0", puppet.pane]


def test_a_listing_lists_every_pane_whatever_becomes_of_its_captures(bed):
    first, last = BarePuppet.start(bed), BarePuppet.start(bed)
    first.show("working", "one")
    last.show("working", "two")
    for busy, expected in (
        ([], {}),
        ([last.pane, first.pane], {first.pane: "one", last.pane: "two"}),
        ([first.pane, "%99", last.pane], {first.pane: "one"}),
        ([last.pane] * 2000, {last.pane: "two"}),
    ):
        panes, screens = bed.backend.list_and_capture(busy)
        assert [pane.id for pane in panes] == ["%0", first.pane, last.pane]
        assert {pane: screen.rstrip() for pane, screen in screens.items()} == expected


def test_a_server_with_no_session_has_no_panes(bed):
    bed.tmux("set", "-g", "exit-empty", "off", ";", "kill-session")
    assert (bed.backend.list_panes(), bed.backend.list_and_capture(["%0"])) == ([], ([], {}))


def test_a_dead_pane_takes_no_input_and_the_server_lives(bed):
    bed.tmux("set", "-g", "remain-on-exit", "on")
    puppet = BarePuppet.start(bed)
    alive = puppet.listed()
    puppet.kill()
    until(lambda: puppet.listed().dead)
    assert_takes_no_input(bed.backend, alive)
    assert bed.tmux("list-buffers") == ""


@pytest.mark.parametrize(
    ("close", "reopen", "why"),
    [
        (["copy-mode"], ["copy-mode", "-q"], "it is in copy mode"),
        (["select-pane", "-d"], ["select-pane", "-e"], "its input is off"),
    ],
)
def test_a_pane_in_copy_mode_or_with_input_off_is_refused(bed, close, reopen, why):
    puppet = BarePuppet.start(bed)
    before = puppet.listed()
    bed.tmux(*close, "-t", puppet.pane)
    assert_takes_no_input(bed.backend, before)
    assert puppet.listed().closed_to_input == why
    bed.tmux(*reopen, "-t", puppet.pane)
    assert (puppet.all_received(), bed.tmux("list-buffers")) == ("", "")


@pytest.mark.parametrize("scopes", [["-w"], ["-g"], ["-p"], ["-w", "-p"]], ids=" ".join)
def test_synchronized_siblings_get_neither_paste_nor_keys_and_stay_synchronized(bed, scopes):
    puppet, sibling = BarePuppet.start(bed), BarePuppet.start(bed)
    bed.tmux("join-pane", "-s", sibling.pane, "-t", puppet.pane)
    for scope in scopes:
        for pane in (puppet.pane, sibling.pane):
            bed.tmux("set", scope, "-t", pane, "synchronize-panes", "on")
    bed.backend.paste(puppet.listed(), "text")
    bed.backend.press(puppet.listed(), ["y"])
    assert (puppet.all_received(), sibling.all_received()) == ("\x1b[200~text\x1b[201~y", "")

    bed.tmux("send-keys", "-t", puppet.pane, "b")
    until(lambda: sibling.received == "Zb")
    # No setting of ours is left on the pane to outlast the user's.
    for scope in scopes:
        bed.tmux("set", scope, "-u", "-t", puppet.pane, "synchronize-panes")
    assert bed.tmux("display", "-p", "-t", puppet.pane, "#{pane_synchronized}") == "0"


def test_a_respawned_pane_gets_nothing_that_was_meant_for_the_old_one(bed):
    puppet = BarePuppet.start(bed)
    before = puppet.listed()
    puppet.control.unlink()
    bed.tmux("respawn-pane", "-k", "-t", puppet.pane)
    until(puppet.control.exists)
    assert_takes_no_input(bed.backend, before)
    assert puppet.all_received() == ""


def test_a_paste_leaves_the_users_buffers_alone(bed):
    bed.tmux("set-buffer", "mine")
    bed.backend.paste(BarePuppet.start(bed).listed(), "ours")
    assert bed.tmux("list-buffers", "-F", "#{buffer_sample}") == "mine"


def test_a_row_that_makes_no_sense_is_never_a_missing_pane():
    with pytest.raises(Unreachable, match="makes no sense"):
        parse_row("%1 12 34 001")


def test_a_server_before_3_2a_is_too_old(bed):
    versions = ["2.9a", "3.0a", "3.1c", "3.2", "3.2a", "3.10", "4.0", "next-3.8", "openbsd-7.6", ""]
    assert [version for version in versions if is_too_old(version)] == ["2.9a", "3.0a", "3.1c", "3.2"]
    assert f"tmux {bed.backend.version()}" == bed.tmux("-V")


def test_a_missing_tmux_is_named(bed, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(NoServer, match="not installed"):
        patch.setenv("PATH", str(bed.folder))
        bed.backend.list_panes()
