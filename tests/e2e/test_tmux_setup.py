"""What `setup tmux` leaves of a user's own config, and the options that the watcher keeps."""

import subprocess

from tests.support.bed import until
from watcher.registry.state import watcher_runs

OWN = "set -g status-right 'mine, %H'\nset -g status-interval 2\nbind-key a send-prefix\n"


def test_a_new_server_keeps_the_users_status_and_key_and_gets_a_watcher(bed):
    conf = bed.folder / "tmux.conf"
    conf.write_text(OWN + bed.run("setup", "tmux").stdout)
    bed.stop_tmux()
    bed.stack.callback(bed.run, "watch", "--stop")
    env = {name: value for name, value in bed.env.items() if not name.startswith("MAM_")}
    subprocess.run(["tmux", "-S", bed.socket, "-f", conf, "new-session", "-d"], env=env, check=True, timeout=60)
    until(lambda: watcher_runs(bed.root) and bed.snapshot())
    assert bed.snapshot()["address"] == bed.context.address
    conf.write_text(bed.run("setup", "tmux").stdout)
    bed.tmux("source-file", conf)
    status, keys = bed.tmux("show", "-gv", "status-right"), bed.backend.prefix_bindings()
    assert status.startswith("mine, %H #(") and status.count("#(") == 1
    assert bed.tmux("show", "-gv", "status-interval") == "2"
    assert keys["a"] == "send-prefix" and "console" in keys["A"] and "jump" in keys["g"]


def test_a_window_shows_its_most_urgent_agent_for_as_long_as_that_is_true(bed):
    def labels(pane):
        return bed.tmux("display", "-p", "-t", pane, "#{@panewatch_pane}/#{@panewatch_window}")

    first, second = bed.puppet(), bed.puppet()
    bed.tmux("set", "-w", "-t", "%0", "@panewatch_window", "working")
    bed.watch()
    until(lambda: (labels(first.pane), labels("%0")) == ("idle/idle", "/"))
    second.show("blocked", "Go on?")
    bed.tmux("join-pane", "-d", "-s", second.pane, "-t", first.pane)
    until(lambda: (labels(first.pane), labels(second.pane)) == ("idle/waiting", "waiting/waiting"))
    bed.tmux("join-pane", "-d", "-s", second.pane, "-t", "%0")
    until(lambda: (labels(first.pane), labels("%0")) == ("idle/idle", "/waiting"))
    second.kill()
    until(lambda: labels(second.pane) == "/")
    bed.run("watch", "--stop")
    assert labels(first.pane) == "/"
