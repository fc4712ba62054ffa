import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.bed import PANEWATCH


def complete(bed, line, shell="bash", **env):
    words = line.split(" ")
    place = words[-1] if shell == "fish" else str(len(words) - 1)
    asked = {"_PANEWATCH_COMPLETE": f"{shell}_complete", "COMP_WORDS": line, "COMP_CWORD": place}
    done = bed.run(env=asked | env)
    assert done.stderr == ""
    return done.stdout


def test_bash_completes_panes_and_jobs(bed):
    agent = bed.puppet()
    job = agent.dispatch()
    script = """eval "$(_PANEWATCH_COMPLETE=bash_source panewatch)"
        COMP_WORDS=(panewatch "$@"); COMP_CWORD=$#; _panewatch_completion panewatch; echo "${COMPREPLY[@]}" """
    env = bed.env | {"PATH": f"{Path(PANEWATCH).parent}:{bed.env['PATH']}"}
    for words, expected in [
        (["approve", ""], agent.pane),
        (["wait", "--pane", "%"], agent.pane),
        (["show", job[:2]], job),
    ]:
        done = subprocess.run(["bash", "-c", script, "bash", *words], env=env, capture_output=True, text=True)
        assert done.stdout.split() == [expected]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_descriptions_stay_on_one_line_and_the_root_option_counts(bed, shell):
    job = bed.puppet().dispatch(prompt="First line\nsecond line")
    said = complete(bed, f"panewatch --root {bed.root.path} wait ", shell, MAM_ROOT=str(bed.folder / "other"))
    assert job in said and "running: First line second line" in said


def test_trouble_gives_no_candidates_and_no_error(bed):
    bed.puppet()
    bed.root.jobs.mkdir(parents=True)
    (bed.root.jobs / "0123abcd.json").write_text("{")
    assert complete(bed, "panewatch show ").strip() == ""
    assert complete(bed, "panewatch show ", MAM_ROOT=str(bed.root.jobs / "0123abcd.json")).strip() == ""
    assert complete(bed, "panewatch jump ", PATH="/nowhere").strip() == ""
    assert complete(bed, "panewatch wait --timeout soon --pane %9").strip() == ""
    server = int(bed.tmux("display", "-p", "#{pid}"))
    os.kill(server, signal.SIGSTOP)
    try:
        assert complete(bed, "panewatch jump ").strip() == ""
    finally:
        os.kill(server, signal.SIGCONT)
