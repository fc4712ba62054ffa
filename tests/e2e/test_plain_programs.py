"""Any program can be an agent: shell scripts and line editors, as people write them."""

import sys

import pytest

from tests.support.bed import until
from tests.support.plain_programs import TITLE, heard, start

READLINE = """
import readline, sys
def ask(state, prompt):
    print(f"\\033]2;agent:{state}\\a", end="", flush=True)
    print(state, input(prompt), file=open("heard", "a"), flush=True)
while True:
    ask("idle", "> ")
    ask("blocked", "Allow rm? [Y/n] ")
"""


def test_no_line_of_our_paste_answers_the_dialog_that_the_first_has_raised(bed):
    pane = start(bed, sys.executable, READLINE)
    bed.run("dispatch", pane, "Tidy up.", code=None)
    until(lambda: bed.json("panes")[0]["state"] == "blocked")
    assert [line.split()[0] for line in heard(bed)] == ["idle"]


def test_a_job_too_long_for_one_line_of_input_keeps_its_footer(bed):
    pane = start(bed, "/bin/sh", f'{TITLE}state idle; read -r job; echo "$job" > heard; state working; read rest')
    checks = [word for number in range(12) for word in ("--require", f"command:true {number} {'x' * 300}")]
    bed.run("dispatch", pane, "y" * 1990, *checks)
    assert heard(bed)[0].startswith("Read the file") and heard(bed)[0].endswith("--detail 'why'")


@pytest.mark.parametrize(
    "dialog",
    [
        "seq 60; echo 'Allow rm? [y/n]'; state blocked; read a",
        "echo 'Allow rm?'; state blocked; read a; echo \"You said $a, so I go on.\"; "
        "until grep -q 'You said' $MAM_ROOT/state/watcher.json; do sleep 0.05; done",
        "n=99; until printf '\\033[HAllow rm? (%ss)' $((n--)); state blocked; read -t 0.4 a; do :; done",
    ],
    ids=["the echo scrolls it", "a slow reply", "a countdown"],
)
def test_one_dialog_is_one_blocker_and_one_answer_clears_it(bed, dialog):
    bed.watch()
    script = f"state idle; read job; state working; printf '\\033[2J'; {dialog}; echo $a > heard; state working; read b"
    pane = start(bed, "bash", TITLE + script)
    job = bed.json("dispatch", pane, "Tidy up.")["job_id"]
    bed.await_need(job, "blocked")
    bed.await_judged(job)
    command, key = ("deny", "n") if dialog.startswith("seq") else ("approve", "y")  # one that fills the pane is cut
    bed.run(command, pane)
    bed.await_holds(job, report_finalized="report_absent", fresh_idle="working")
    assert (heard(bed), bed.events(job).count("permission_required")) == ([key], 1)
