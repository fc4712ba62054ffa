"""`spawn`."""

import sys

from tests.support.bed import PUPPET, Puppet, until


def test_a_spawned_agent_is_ready_for_a_job_in_its_folder_and_takes_nobodys_focus(bed):
    control, focused = bed.folder / "control", bed.tmux("display", "-p", "#{pane_id}")
    pane = bed.run(
        "spawn", "--cwd", bed.workspace, "--", sys.executable, "-IS", PUPPET, control, "lines"
    ).stdout.strip()
    puppet = Puppet(bed, pane, control)
    job = bed.job(puppet.dispatch())
    assert (job.status, job.binding.cwd, job.session.source) == ("running", str(bed.workspace), "launch")
    assert bed.tmux("display", "-p", "#{pane_id}") == focused


def test_arguments_path_and_root_arrive_as_given_and_a_dialog_ends_the_wait(bed):
    words = ["a b", "", ";", "x;", "\\;", "#{pane_id}", "$(touch no)", "{", "--json", "한\n글"]
    script = r'printf "%s|" "$PATH" "$MAM_ROOT" "$@" > seen; printf "Trust me?\033]2;agent:blocked\007"; read x'
    path, root = f"{bed.env['PATH']}:/more", bed.folder / "other root"
    done = bed.run("--root", root, "spawn", "--json", "--", "sh", "-c", script, "sh", *words, env={"PATH": path})
    assert '"state":"blocked"' in done.stdout and "Trust me?" in done.stdout
    assert "a dialog waits" in done.stderr
    assert (bed.folder / "seen").read_text().split("|")[:-1] == [path, str(root), *words]


def test_an_agent_that_fails_to_start_leaves_its_error(bed):
    done = bed.run("spawn", "--", "sh", "-c", "echo unknown flag; exit 2", code=1)
    assert "failed to start" in done.stderr and "unknown flag" in done.stderr
    assert done.stdout == ""
    assert "ended at once" in bed.run("spawn", "--", "true", code=1).stderr


def test_an_agent_that_is_never_ready_is_left_running_and_survives_an_interrupt(bed):
    script = "trap 'touch interrupted' INT; touch started; while :; do sleep 0.1; done"
    pane = bed.run("spawn", "--timeout", "0.5", "--", "sh", "-c", script, code=124).stdout.strip()
    until((bed.folder / "started").exists)
    bed.tmux("send-keys", "-t", pane, "C-c")
    until((bed.folder / "interrupted").exists)
    assert [(row["pane"], row["agent"]) for row in bed.json("panes")] == [(pane, "generic")]


def test_bad_input_opens_no_window(bed):
    assert "no program" in bed.run("spawn", "--", "nowhere", code=2).stderr
    assert "no folder" in bed.run("spawn", "--cwd", "missing", "--", "true", code=2).stderr
    assert "no profile" in bed.run("spawn", "--agent", "nobody", "--", "true", code=2).stderr
    assert "too long" in bed.run("spawn", "--", "echo", "x" * 50_000, code=1).stderr
    assert "no tmux server" in bed.run("--socket", bed.folder / "missing", "spawn", "--", "true", code=1).stderr
    assert len(bed.backend.list_panes()) == 1
