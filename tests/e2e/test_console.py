"""The installed command, in a real tmux."""

import re
import shlex

from tests.support.bed import PANEWATCH, make_bed, until
from tests.support.broker import Mosquitto, watch_with
from tests.support.console_pane import READY_TO_APPROVE, READY_TO_SEND, open_console, sees
from tests.support.person import Person


def test_bare_panewatch_at_80x24_without_colour(bed):
    bed.watch()
    puppet = bed.puppet()
    puppet.show("blocked", "\x1b[31m[red]Push?[/red] #{pane_id}\x1b[0m")
    pane = open_console(bed, f"NO_COLOR=1 {PANEWATCH}")
    sees(bed, pane, "1 needs you", "›!", "[red]Push?[/red] #{pane_id}", "screen of")

    def styled():
        return bed.tmux("capture-pane", "-p", "-e", "-t", pane)

    until(lambda: READY_TO_APPROVE.search(styled()), styled)
    assert not re.search(r"\x1b\[(?:\d+;)*(?:[34][0-8]|9[0-7]|10[0-7])[;m]", styled())
    bed.tmux("set-buffer", "aaa")
    bed.tmux("paste-buffer", "-p", "-t", pane)
    bed.tmux("send-keys", "-t", pane, "d")
    sees(bed, pane, "Denied in")
    assert puppet.answers == ["n"]
    bed.tmux("send-keys", "-t", pane, "C-c")
    sees(bed, pane, "left with 0")


def test_a_paste_into_a_reply_is_text_and_a_refusal_keeps_it(bed):
    puppet = bed.puppet()
    pane = open_console(bed, f"{PANEWATCH} console")
    sees(bed, pane, "s reply")
    bed.tmux("send-keys", "-t", pane, "s", "a", "C-j")
    bed.tmux("set-buffer", "X 한글\nq")
    bed.tmux("paste-buffer", "-p", "-t", pane)
    until(lambda: re.search(r"\n a *\n X 한글 *\n q", bed.screen(pane)), lambda: bed.screen(pane))

    def send():
        until(lambda: READY_TO_SEND.search(bed.backend.capture([pane])[pane]))
        bed.tmux("send-keys", "-t", pane, "Enter")

    bed.tmux("copy-mode", "-t", puppet.pane)
    send()
    sees(bed, pane, "nothing was sent")
    bed.tmux("send-keys", "-t", puppet.pane, "-X", "cancel")
    bed.tmux("send-keys", "-t", pane, "s")
    sees(bed, pane, "X 한글")
    send()
    sees(bed, pane, "Sent to")
    assert [prompt.splitlines() for prompt in puppet.prompts] == [["a", "X 한글", "q"]]


def test_in_a_popup_enter_jumps_to_the_pane_and_closes_the_popup(bed):
    puppet, person, left = bed.puppet(), Person(bed), bed.folder / "left"
    puppet.show("blocked", "Overwrite?")
    bed.tmux("bind-key", "A", "display-popup", "-E", f"{PANEWATCH} console && touch {shlex.quote(str(left))}")
    person.press("\x02A")
    person.sees("Overwrite?")
    person.press("\r")
    until(left.exists, lambda: person.drawn[-2000:])
    assert person.pane == puppet.pane
    assert puppet.received == ""


def test_it_starts_a_watcher_and_needs_a_terminal(bed):
    assert "needs a terminal" in bed.run("console", code=2).stderr
    bed.stack.callback(bed.run, "watch", "--stop", code=None)
    pane = open_console(bed, f"MAM_AUTOSTART=1 {PANEWATCH} console")
    sees(bed, pane, "started a watcher", "No pane has an agent", "in any tmux pane")
    until(lambda: "shadow mode" in bed.screen(pane).splitlines()[0], lambda: bed.screen(pane))
    bed.tmux("send-keys", "-t", pane, "q")
    sees(bed, pane, "left with 0")


def test_another_hosts_dialog_gives_the_ssh_command_and_its_silence_is_marked(bed):
    with Mosquitto(bed.folder) as broker, make_bed() as far:
        watcher, puppet = watch_with(far, broker), far.puppet()
        puppet.show("blocked", "Deploy?")
        [host] = far.json("fleet", "--broker", broker.url)
        bed.run("fleet", "--trust", host["name"], stdin=(far.root.keys / "notify.key").read_text())
        pane = open_console(bed, f"{PANEWATCH} console --broker {broker.url}")
        sees(bed, pane, "1 needs you", "To look:")
        bed.tmux("send-keys", "-t", pane, "a")
        sees(bed, pane, "Run: ssh -t --")
        watcher.kill()
        sees(bed, pane, "1 host silent", "(blocked)", "connection was lost")
        assert "needs you" not in bed.screen(pane)
        bed.tmux("send-keys", "-t", pane, "q")
        sees(bed, pane, "left with 0", "ssh -t --")
        assert puppet.received == ""
