"""Which server a command means. Nothing here connects to one."""

import os

import pytest

from watcher.errors import BadInput
from watcher.panes.connect import address_options, connect, find_address

IN_HERDR = {"HERDR_PANE_ID": "w1:p1"}


@pytest.mark.parametrize(
    ("socket", "kind", "environment", "expected"),
    [
        (None, None, {}, f"tmux:/t/tmux-{os.getuid()}/default"),
        (None, None, {"TMUX": "/a,b/s,12,0"}, "tmux:/a,b/s"),
        (None, None, {"TMUX": "/a,12,0", "MAM_TMUX_SOCKET": "/m"}, "tmux:/m"),
        ("~/s:1", None, {"MAM_TMUX_SOCKET": "/m"}, "tmux:/h/s:1"),
        (None, "herdr", {"MAM_TMUX_SOCKET": "/m"}, "herdr:/h/.config/herdr/herdr.sock"),
        (None, None, IN_HERDR | {"HERDR_SESSION": "default", "XDG_CONFIG_HOME": "/x"}, "herdr:/x/herdr/herdr.sock"),
        (None, None, IN_HERDR | {"HERDR_SESSION": "w"}, "herdr:/h/.config/herdr/sessions/w/herdr.sock"),
        (None, None, IN_HERDR | {"HERDR_SESSION": "w", "HERDR_SOCKET_PATH": "/p"}, "herdr:/p"),
        ("/s", None, IN_HERDR, "herdr:/s"),
        ("/s", "tmux", IN_HERDR, "tmux:/s"),
        ("tmux:/s", None, IN_HERDR, "tmux:/s"),
        (None, None, IN_HERDR | {"MAM_TMUX_SOCKET": "/m"}, "tmux:/m"),
    ],
)
def test_options_come_before_the_environment(monkeypatch, socket, kind, environment, expected):
    for name, value in ({"HOME": "/h", "TMUX_TMPDIR": "/t"} | environment).items():
        monkeypatch.setenv(name, value)
    assert find_address(socket, kind) == expected
    assert find_address(address_options(expected)[-1]) == expected


def test_the_usual_server_needs_no_option(monkeypatch):
    monkeypatch.delenv("TMUX_TMPDIR")
    assert address_options(find_address()) == []


def test_a_contradiction_or_an_unknown_multiplexer_is_named():
    with pytest.raises(BadInput, match="Leave one"):
        find_address("tmux:/s", "herdr")
    with pytest.raises(BadInput, match="zellij"):
        connect("zellij:/s")
