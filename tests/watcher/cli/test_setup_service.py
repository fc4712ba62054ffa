import plistlib
import subprocess

from tests.support.bed import PANEWATCH, until


def test_the_launchd_file_starts_a_watcher_on_this_root_and_server(bed):
    root = bed.folder / 'a <root> & "more"'
    agent = bed.puppet()
    job = plistlib.loads(bed.run("--root", root, "setup", "service", "--manager", "launchd").stdout.encode())
    watcher = bed.stack.enter_context(
        subprocess.Popen(job["ProgramArguments"], env=job["EnvironmentVariables"] | {"HOME": bed.env["HOME"]}, cwd="/")
    )
    bed.stack.callback(watcher.terminate)
    until(lambda: bed.json("--root", root, "status")["idle"] == 1, f"pane {agent.pane} to be watched")


def test_the_systemd_unit_quotes_its_paths_and_has_no_empty_or_relative_path_entry(bed):
    root = bed.folder / '50% "of" $HOME\\x'
    unit = bed.run("--root", root, "setup", "service", "--manager", "systemd", env={"PATH": ":.:/my 100%/bin:"}).stdout
    quoted = rf'"{bed.folder}/50%% \"of\" $$HOME\\x"'
    assert f'\nExecStart="{PANEWATCH}" "--root" {quoted} "--socket" "{bed.backend.address}" "watch"\n' in unit
    assert '\nEnvironment="PATH=/my 100%%/bin:/usr/local/bin:/usr/bin:/bin"\n' in unit


def test_a_path_with_a_line_break_is_refused(bed):
    assert bed.run("--root", bed.folder / "a\nExecStartPre=x", "setup", "service", code=2).stdout == ""
