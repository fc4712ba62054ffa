"""Users, passwords and certificates."""

import psutil
import pytest

from tests.support.bed import until
from tests.support.broker import Mosquitto, watch_with
from watcher.context import Context
from watcher.operations.admin.broker import check_broker

PASSWORD = "s3cret p@ss/#é"


@pytest.fixture
def guarded(bed):
    return bed.stack.enter_context(Mosquitto(bed.folder, users={"quentin": PASSWORD}, tls=True))


def test_an_autostarted_watcher_logs_in_over_tls_and_shows_its_login_nowhere(bed, guarded):
    login = "username = 'quentin'\npassword_file = 'password'"
    bed.configure(f"[mqtt]\nbroker = '{guarded.url}'\nca_file = '{guarded.ca_file}'\n{login}\n")
    (bed.root.path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    puppet = bed.puppet()
    job = bed.json("dispatch", puppet.pane, "Work.", env={"MAM_AUTOSTART": "1"})["job_id"]
    bed.end_later(pid := until(bed.snapshot)["pid"])
    until(lambda: not bed.job(job).unsent)
    sent = bed.run("event", "completed", puppet.work_dir(job), "--broker", "--detail", "x" * 4000)
    bed.await_status(job, "completed")
    assert [host["status"] for host in until(lambda: bed.json("fleet"))] == ["live"]

    logs = [path.read_text() for path in bed.root.path.rglob("*") if path.suffix in (".log", ".jsonl", ".json")]
    shown = " ".join([*logs, sent.stdout, sent.stderr, *psutil.Process(pid).cmdline()])
    assert guarded.url in shown and "s3cret" not in shown and "quentin" not in shown


def test_a_wrong_password_or_certificate_is_named_but_never_repeated(bed, guarded):
    def fleet(url, password=PASSWORD, code=1):
        done = bed.run("fleet", "--broker", url, env={"MAM_BROKER_PASSWORD": password}, code=code)
        assert "s3cret" not in done.stdout + done.stderr
        return done.stderr

    url = guarded.url.replace("//", "//quentin@")
    assert "is not trusted" in fleet(url)
    bed.configure(f"[mqtt]\nca_file = '{guarded.ca_file}'\n")
    assert "no host is known" in fleet(url, code=0)
    assert "Check the user and password" in fleet(url, "s3cret-but-wrong")
    assert "is not trusted" in fleet(url.replace("127.0.0.1", "localhost"))
    assert "mqtt:// or mqtts://" in fleet(url.replace("mqtts", "mqtt"))
    assert "process list" in fleet(url.replace("@", ":s3cret@"), code=2)


def test_a_check_does_not_inherit_the_password(bed, guarded):
    bed.configure(f"[mqtt]\nca_file = '{guarded.ca_file}'\nusername = 'quentin'\n")
    puppet = bed.puppet()
    watch_with(bed, guarded, "--commit", env={"MAM_BROKER_PASSWORD": PASSWORD})
    job = puppet.dispatch("--require", "command:env > seen")
    puppet.finish(job)
    bed.await_status(job, "completed")
    seen = (bed.workspace / "seen").read_text()
    assert "PATH=" in seen and "s3cret" not in seen


@pytest.mark.parametrize(
    ("acl", "finding"),
    [("readwrite", "handed it back"), ("read", "Not authorized"), ("write", "did not hand it back")],
)
def test_the_check_is_a_whole_round_trip(bed, acl, finding):
    assert check_broker(Context(bed.root, "")) == []
    with Mosquitto(bed.folder, acl=f"topic {acl} #\n") as broker:
        bed.configure(f"[mqtt]\nbroker = '{broker.url}'\n")
        [check] = check_broker(Context(bed.root, ""))
    assert (check.result == "ok") == (acl == "readwrite") and finding in check.detail
    assert "cannot be reached" in check_broker(Context(bed.root, ""))[0].detail
