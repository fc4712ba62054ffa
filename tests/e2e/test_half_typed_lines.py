"""A person has typed half a line into a program that has no input box. Nothing of ours may be added to it."""

import shutil
import sys

import pytest

from tests.support.bed import until
from tests.support.plain_programs import TITLE, heard, start
from watcher.operations.in_use import why_in_use

SCRIPT = (
    TITLE + 'while state idle; printf "PROMPT"; read -r line; do echo "$line" >> heard; state working; sleep 1; done'
)
EDITOR = """
import readline, time
while True:
    print("\\033]2;agent:idle\\a", end="", flush=True)
    print(input("PROMPT"), file=open("heard", "a"), flush=True)
    print("\\033]2;agent:working\\a", end="", flush=True)
    time.sleep(1)
"""


def half_type(bed, pane, text):
    bed.tmux("send-keys", "-t", pane, "-l", text)
    until(lambda: text in bed.screen(pane))


def in_use(bed, pane):
    return why_in_use(bed.context, bed.backend.address, bed.context.observer().look(pane))


@pytest.mark.parametrize(
    ("program", "script", "prompt", "draft"),
    [
        ("/bin/sh", SCRIPT, "", "is it safe?"),
        ("/bin/sh", SCRIPT, "Ready", "delete the"),
        (sys.executable, EDITOR, "you> ", "is it safe?"),
        (sys.executable, EDITOR, "Task: ", "delete " * 30 + "the"),
        (sys.executable, EDITOR, "", "delete the"),
    ],
    ids=["no prompt", "an odd prompt", "an editor", "a wrapped line", "an editor with no prompt"],
)
def test_a_prompt_waits_until_the_line_is_empty(bed, program, script, prompt, draft):
    pane = start(bed, program, script.replace("PROMPT", prompt))
    assert in_use(bed, pane) is None
    half_type(bed, pane, draft)
    assert "draft" in bed.run("dispatch", pane, "Tidy up.", "--when-idle", "0", code=3).stderr
    assert "draft" in in_use(bed, pane)
    assert bed.json("jobs") == []
    saying = bed.start("say", pane, "Tidy up.")
    bed.tmux("send-keys", "-t", pane, "C-u")
    assert saying.wait() == 0
    assert heard(bed) == ["Tidy up."]


def test_nodes_line_editor_gets_a_job_as_one_line(bed):
    script = """
    const state = (name) => process.stdout.write(`\\x1b]2;agent:${name}\\x07`);
    const lines = require("readline").createInterface({input: process.stdin, output: process.stdout});
    lines.on("line", (line) => { require("fs").appendFileSync("heard", line + "\\n"); state("working"); });
    lines.prompt();
    state("idle");
    """
    pane = start(bed, shutil.which("node"), script)
    half_type(bed, pane, "delete the")
    bed.run("dispatch", pane, "Tidy up.", "--when-idle", "0", code=3)
    bed.tmux("send-keys", "-t", pane, "C-u")
    bed.run("dispatch", pane, "Tidy up.")
    assert [line.split()[0] for line in heard(bed)] == ["Tidy"]


def test_what_was_typed_during_a_turn_counts_though_its_echo_is_gone(bed):
    turn = "state working; until [ -e go ]; do sleep 0.1; done; seq 200"
    pane = start(bed, "/bin/sh", f'{TITLE}state idle; read a; {turn}; state idle; read a; echo "$a" > heard; read a')
    job = bed.json("dispatch", pane, "Tidy up.")["job_id"]
    half_type(bed, pane, "and delete the")
    (bed.workspace / "go").touch()
    until(lambda: bed.json("panes")[0]["state"] == "idle")
    assert "draft" in bed.run("say", job, "Go on.", "--when-idle", "0", code=3).stderr
    bed.tmux("send-keys", "-t", pane, "Enter")
    until(lambda: (bed.workspace / "heard").exists() and heard(bed) == ["and delete the"])


@pytest.mark.parametrize(
    ("program", "script", "taken"), [("/bin/sh", SCRIPT, 0), (sys.executable, EDITOR, 2)], ids=["sh", "an editor"]
)
def test_a_draft_below_a_line_of_ours_that_filled_its_row_is_not_erased(bed, program, script, taken):
    pane = start(bed, program, script.replace("PROMPT", "> "))
    width = int(bed.tmux("display", "-p", "-t", pane, "#{pane_width}"))
    ours = "pw-0123456789ab ".ljust(width - 1 - taken, "x")
    bed.run("say", pane, ours)
    until(lambda: bed.screen(pane).rstrip().endswith(f"{ours}\n>"), lambda: bed.screen(pane))
    half_type(bed, pane, "delete the")
    assert "draft" in bed.run("say", pane, "Go on.", "--when-idle", "0", code=3).stderr
    bed.tmux("send-keys", "-t", pane, "Enter")
    until(lambda: heard(bed) == [ours, "delete the"])


def test_a_nudge_and_a_task_wait_and_neither_is_spent(bed):
    bed.watch("--commit")
    pane = start(
        bed,
        "/bin/sh",
        SCRIPT.replace("PROMPT", "> ").replace("sleep 1", "sleep 1; until [ -e go ]; do sleep 0.1; done"),
    )
    half_type(bed, pane, "delete the")
    bed.run("queue", "add", "Tidy up.", "--on", pane, "--mend", "1", cwd=bed.workspace)
    until(lambda: in_use(bed, pane), lambda: bed.screen(pane))
    assert bed.json("jobs") == []
    bed.tmux("send-keys", "-t", pane, "C-u")
    until((bed.workspace / "heard").exists)
    half_type(bed, pane, "and the")
    (bed.workspace / "go").touch()
    until(lambda: in_use(bed, pane), lambda: bed.screen(pane))
    assert bed.job(bed.json("jobs")[0]["job_id"]).nudges == ()
    bed.tmux("send-keys", "-t", pane, "C-u")
    until(lambda: len(heard(bed)) == 2)
    assert heard(bed)[0].startswith("Tidy up.") and heard(bed)[1].startswith("Read the file")
