import os
import shlex
import sys
import time

from tests.support.bed import PUPPET, until
from tests.support.broker import Mosquitto
from tests.support.inbox import SECRET, Inbox


def examine(bed, *flags, before=(), **options):
    return {check["name"]: check for check in bed.json(*before, "doctor", *flags, **options)}


def results(checks):
    return {name: check["result"] for name, check in checks.items()}


def test_a_first_run_only_misses_the_watcher_and_creates_nothing(bed):
    checks = examine(bed)
    assert results(checks) == {
        "root": "ok",
        "git": "ok",
        "watcher": "warn",
        "tmux": "ok",
        "agents": "ok",
        "alerts by message": "ok",
    }
    assert "panewatch watch" in checks["watcher"]["mend"] and not bed.root.path.exists()


def test_a_test_alert_is_sent_only_when_asked_for(bed):
    inbox, agent = Inbox(bed.stack), bed.puppet()
    broker = bed.stack.enter_context(Mosquitto(bed.folder))
    bed.configure(f'[alerts]\nurls = ["{inbox.url}"]\n[mqtt]\nbroker = "{broker.url}"')
    bed.watch()
    checks = examine(bed)
    assert {"broker", f"generic {agent.pane}"} <= checks.keys() and set(results(checks).values()) == {"ok"}
    assert inbox.posts == []
    broker.stop()
    os.utime(bed.root.config, (time.time() + 60,) * 2)
    checks = examine(bed, "--test-alert", code=1)
    assert inbox.titles == ["This is a test"]
    assert checks["broker"]["result"] == "fail" and "changed since" in checks["watcher"]["detail"]


def test_broken_sinks_are_named_without_their_secrets(bed):
    refusing = Inbox(bed.stack, status=403)
    bed.configure(f'[alerts]\nurls = ["nosuch://{SECRET}", "{refusing.url}"]\ncommand = ["nowhere", "{SECRET}"]')
    done = bed.run("doctor", "--test-alert", code=1)
    assert SECRET not in done.stdout + done.stderr
    failed = [line.split("  ")[1] for line in done.stdout.splitlines() if line.startswith("✗")]
    assert failed == ["alerts by url 1 (nosuch)", "alerts by url 2 (json)", "alerts by command"]


def test_one_fault_hides_no_other(bed):
    bed.configure("commit = maybe")
    bed.root.path.chmod(0o755)
    bed.root.jobs.mkdir()
    (bed.root.jobs / "0123abcd.json").write_text("{")
    checks = examine(bed, env={"PATH": "/nowhere"}, code=1)
    assert results(checks) == {
        "root": "warn",
        "jobs": "fail",
        "config": "fail",
        "git": "warn",
        "watcher": "warn",
        "tmux": "fail",
    }
    assert "chmod 700" in checks["root"]["mend"] and "Install tmux" in checks["tmux"]["detail"]


def test_a_watcher_of_another_server_and_agents_with_poor_signals_are_warnings(bed):
    bed.watch()
    elsewhere = examine(bed, before=("--socket", bed.folder / "other.sock"), code=1)
    assert "It watches" in elsewhere["watcher"]["detail"]
    puzzling, pane = bed.puppet(), bed.shell()
    puzzling.show("puzzled")
    bed.root.agents.mkdir()
    (bed.root.agents / "puppet.toml").write_text('format = 1\nname = "puppet"\n[process]\nprograms = ["bare.py"]')
    (bed.folder / "bare.py").symlink_to(PUPPET)
    bed.type(pane, shlex.join([sys.executable, str(bed.folder / "bare.py"), str(bed.folder / "bare")]))
    until((bed.folder / "bare").exists)
    checks = examine(bed)
    assert "panewatch capture" in checks[f"generic {puzzling.pane}"]["mend"]
    assert "panewatch run" in checks[f"puppet {pane}"]["mend"]
