"""What the page's server refuses. Each refusal changes nothing, and sends no key."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil

from tests.e2e.page.site import Site, audit, invite
from tests.support.bed import until
from tests.support.inbox import Inbox
from tests.support.projects import as_person
from tests.support.repos import repository
from watcher.registry.devices import CODE_SECONDS, Devices
from watcher.registry.page_address import serving
from watcher.web.actions import ACTIONS
from watcher.web.replies import MAX_BODY_BYTES
from watcher.web.routes import MAX_WRONG_CODES
from watcher.web.server import MAX_CONNECTIONS

READINGS = ("panes", "jobs", "jobs/0", "queue", "board", "screen", "warning", "task", "text", "file", "no-such-route")


def asking(site, agent, text="Delete it?"):
    agent.show("blocked", text)
    return {"pane": agent.pane, "dialog": site.row(agent.pane)["dialog"]["id"]}


def at_once(site, route, body):
    with ThreadPoolExecutor(2) as pool:
        return sorted(pool.map(lambda _: site.call("POST", f"/api/{route}", body)[0], range(2)))


def test_only_a_paired_device_under_a_known_name_gets_in(bed, site):
    agent = bed.puppet()
    shown, port = asking(site.pair(), agent), site.port
    secrets = [site.code, site.token]

    def statuses(**headers):
        posts = (site.call("POST", f"/api/{name}", shown | {"option": "y"}, **headers)[0] for name in ACTIONS)
        return {*posts, *(site.call("GET", f"/api/{path}", **headers)[0] for path in READINGS)}

    stored = json.loads((bed.root.path / "devices.json").read_text())["tokens"][0]["sha256"]
    for wrong in (None, "Bearer", "Bearer é", f"Bearer {site.code}", f"Bearer {stored}", f"Basic {site.token}"):
        assert statuses(Authorization=wrong) == {401}
    assert site.call("GET", f"/api/panes?token={site.token}", Authorization=None)[0] == 401
    for host in ("evil.example", f"localhost.evil.example:{port}", "evil.example@localhost", "localhost:x", "[", "::"):
        assert statuses(Host=host) == {400} and site.call("GET", "/", Host=host)[0] == 400
    assert {site.call("GET", "/api/panes", Host=host)[0] for host in (f"localhost:{port}", "LOCALHOST:8000")} == {200}
    for path in ("/../routes.py", "/%2e%2e/routes.py", "//api/panes", "/%00"):
        assert site.call("GET", path)[0] == 404
    assert site.call("GET", "/api/approve")[0] == 405
    for path in ("/", "/main.js", "/api/panes", "/api/nothing"):
        policy = site.call("GET", path)[2]["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy

    devices, now = Devices(bed.root), time.time()
    secrets += [devices.new_code("old", now - CODE_SECONDS), devices.new_code("withdrawn", now)]
    assert devices.revoke("withdrawn")
    for code in ("", "0" * 32, *secrets):
        assert "panewatch pair" in site.post("pair", 401, code=code)["error"]
    secrets.append(devices.new_code("late", now - CODE_SECONDS + 120))
    assert site.call("POST", "/api/pair", {"code": secrets[-1]}, Host="evil.example")[0] == 400
    assert at_once(site, "pair", {"code": secrets[-1]}) == [200, 401]
    listed = json.loads(as_person(bed, bed.folder, "pair", "--list", "--json").stdout)
    assert [device["name"] for device in listed] == ["script", "late"]
    secrets.append(devices.new_code("locked out", now))
    assert [site.call("POST", "/api/pair", {"code": "x"})[0] for _ in range(MAX_WRONG_CODES - 6)] == [401] * 3 + [429]
    site.post("pair", 429, code=secrets[-1])

    as_person(bed, bed.folder, "pair", "--revoke", "script")
    assert statuses() == {401} and agent.received == ""
    kept = b"".join(path.read_bytes() for path in (site.log, *bed.root.path.rglob("*")) if path.is_file())
    assert [secret for secret in secrets if secret.encode() in kept] == []
    (bed.root.path / "devices.json").write_text("{")
    assert statuses() == {503} and "damaged" in bed.run("doctor", code=1).stdout


def test_an_agent_cannot_pair_and_only_loopback_is_served_unasked(bed):
    agent = bed.puppet()
    assert {agent.panewatch("pair", *flags)["returncode"] for flags in ((), ["--list"], ["--revoke", "x"])} == {3}
    assert not (bed.root.path / "devices.json").exists()
    assert "--plain-http" in bed.run("serve", "--listen", "0.0.0.0:0", code=2).stderr
    for address in ("somewhere:80", "127.0.0.1:99999", "127.0.0.1"):
        assert "127.0.0.1:7433" in bed.run("serve", "--listen", address, code=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in bed.run("serve", "--listen", taken.getsockname()[1], code=1).stderr
    printed = as_person(bed, bed.folder, "pair")
    assert "█" in printed.stdout and "http://127.0.0.1:7433/#pair=" in printed.stdout and "serve" in printed.stderr
    assert invite(bed)["name"] == "phone-2"
    as_person(bed, bed.folder, "pair", "--name", "two\nlines", code=2)
    as_person(bed, bed.folder, "pair", "--revoke", "nobody", code=2)


def test_a_tap_answers_only_the_dialog_that_was_shown_and_only_once(bed, site):
    agent = bed.puppet()
    stale, shown = asking(site.pair("my phone"), agent), asking(site, agent, "Delete everything?")
    for route in ("approve", "deny", "answer"):
        assert "another dialog" in site.post(route, 409, **stale, option=1)["error"]
        for lacking in ({}, {"dialog": None}, {"dialog": ""}):
            assert "dialog" in site.post(route, 400, pane=agent.pane, option=1, **lacking)["error"]
    site.post("answer", 400, **shown)
    site.post("answer", 400, **shown, option="perhaps")
    site.post("approve", 409, **shown | {"pane": "%999"})
    assert {site.call("POST", "/api/approve", body)[0] for body in (b"", b"[]", b"\xff", b"[" * 50_000)} == {400}
    reply = {"pane": agent.pane, "generation": site.row(agent.pane)["generation"], "text": "Go on."}
    site.post("say", 409, **reply)
    assert agent.received == ""

    assert at_once(site, "approve", shown) == [200, 409]
    asking(site, agent, "Delete everything?")
    site.post("approve", 409, **shown)
    assert agent.answers == ["y"]

    agent.show("idle")
    site.post("say", 400, pane=agent.pane, text="Go on.")
    site.post("say", 400, **reply | {"text": " "})
    site.post("say", 409, **reply, turn=1)
    assert at_once(site, "say", reply) == [200, 409] and agent.prompts == ["Go on."]
    agent.kill()
    successor = bed.puppet(pane=agent.pane)
    assert "replaced" in site.post("say", 409, **reply)["error"] and successor.received == ""
    site.get(f"screen?pane=%25{bed.shell()[1:]}", 409)

    lines = audit(bed)
    assert {line["device"] for line in lines} == {"my phone"} and "replaced" in lines[-1]["detail"]
    assert [line["event"] for line in lines].count("answer") == 1 and "from my phone" in bed.run("audit").stdout


def test_a_job_is_ended_only_as_it_was_shown(bed, site):
    top = repository(bed.workspace, {"a.py": "one\n"})
    agent = bed.puppet()
    bed.watch()
    job = agent.dispatch("--require", "changes")
    unsealed = site.pair().get(f"jobs/{job}")["shown"]
    assert "cannot be accepted" in site.post("accept", 409, **unsealed)["error"]
    (top / "a.py").write_text("two\n")
    agent.finish(job)
    bed.await_need(job, "awaits_accept")
    details, typed = site.get(f"jobs/{job}"), agent.received
    shown = {name: details["shown"][name] for name in ("job_id", "attempt_id", "seal", "fingerprint")}
    assert "+two" in details["diff"]["text"] and details["report"]["text"] == "All done.\n"
    for route in ("accept", "cancel"):
        for name in shown:
            assert name in site.post(route, 400, **{key: shown[key] for key in shown if key != name})["error"]
        site.post(route, 409, **unsealed)
        site.post(route, 409, **shown | {"attempt_id": 2})
    site.post("accept", 409, **shown | {"fingerprint": None})
    site.post("advice", 409, **shown, action={"name": "complete", "job_id": job, "text": "I say so"})
    site.get("jobs/nothing", 404)
    (top / "a.py").write_text("three\n")
    assert "work tree" in site.post("accept", 409, **shown)["error"]
    assert bed.job(job).status == "running" and agent.received == typed

    details = until(lambda: (found := site.get(f"jobs/{job}"))["approved"] and found)
    assert "+three" in details["diff"]["text"] and 200 in at_once(site, "accept", details["shown"])
    [ending] = [line for line in audit(bed) if line["event"] == "transition" and line["after"] == "completed"]
    assert (ending["device"], ending["source"]) == ("script", "operator")
    site.post("cancel", 409, **details["shown"])
    bed.run("queue", "pause")
    bed.run("queue", "add", "Next.", "--on", agent.pane)
    until(lambda: bed.job(job).pending_notification is None)
    for path, command in (("panes", ["panes"]), ("jobs", ["jobs"]), ("queue", ["queue", "list"])):
        until(lambda path=path, command=command: site.get(path) == bed.json(*command) != [], path)


def test_bodies_and_connections_have_limits(bed, site):
    def status_of(request):
        with socket.create_connection(("127.0.0.1", site.port), 60) as connection:
            connection.sendall(request)
            return int(connection.recv(100).split()[1])

    head, size = b"POST /api/pair HTTP/1.1\r\nHost: localhost\r\n", MAX_BODY_BYTES + 1
    assert status_of(head + b"Content-Length: 1000000000\r\n\r\n") == 413
    assert status_of(head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % size + b" " * size) == 413
    assert status_of(head + b"Long: " + b"x" * 20_000) == 400
    with ExitStack() as stack:

        def connect():
            return stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 60))

        (slow := connect()).sendall(head + b"Expect: 100-continue\r\nContent-Length: 20\r\n\r\n")
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        silent = [connect() for _ in range(MAX_CONNECTIONS - 1)]
        assert site.call("GET", "/")[0] == 503
        assert {connection.recv(1) for connection in silent} == {b""}
        assert site.call("GET", "/")[0] == 200
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


def test_serve_starts_a_watcher_and_plain_http_still_needs_a_token(bed):
    del bed.env["MAM_AUTOSTART"]
    bed.stack.callback(bed.run, "watch", "--stop")
    site = Site(bed).start(flags=("--listen", "0.0.0.0:0", "--plain-http"))
    site.get("board", 401)
    assert site.pair().get("board")["board"]["watched"] and "started a watcher" in site.log.read_text()
    assert invite(bed)["url"].startswith(f"{site.url}#pair=") and "unencrypted" in bed.run("doctor").stdout


def test_the_watcher_keeps_the_page_running_and_takes_it_along(bed):
    def server_of(watcher):
        [listen] = until(lambda: serving(bed.root), bed.watcher_log.read_text)
        for child in psutil.Process(watcher.pid).children():
            with suppress(psutil.Error):
                if "serve" in child.cmdline():
                    return Site(bed, listen.port), child.pid
        raise AssertionError("the server is no child of the watcher")

    inbox, agent = Inbox(bed.stack), bed.puppet()
    bed.configure(f'[web]\nlisten = "0"\nurl = "https://box.example.net"\n[alerts]\nurls = ["{inbox.url}"]')
    watcher = bed.watch()
    assert "not being served" not in as_person(bed, bed.folder, "pair", "--name", "at once").stderr
    bed.kill(server_of(watcher)[1])
    site, _ = server_of(watcher)
    invitation = invite(bed)
    assert invitation["url"] == f"https://box.example.net/#pair={invitation['code']}"
    site.token = site.call("POST", "/api/pair", {"code": invitation["code"]}, Host="box.example.net")[1]["token"]
    agent.show("blocked", "Delete it?")
    assert inbox.receives(1)["message"].endswith(f"https://box.example.net/#pane=%25{agent.pane[1:]}")
    assert site.row(agent.pane)["state"] == "blocked"
    checks = {check["name"]: check["result"] for check in bed.json("doctor")}
    assert [checks[name] for name in ("page", "page link", "devices")] == ["ok"] * 3
    watcher.kill()
    until(lambda: not serving(bed.root))
    assert "not being served" in bed.run("doctor").stdout

    bed.configure('[web]\nlisten = "0.0.0.0:0"')
    bed.watch()
    assert "not loopback" in bed.run("doctor", code=1).stdout and "not loopback" in bed.watcher_log.read_text()
    assert not serving(bed.root)
    for mistake in ('listen = "everywhere"', 'url = "box.example.net"', 'url = "https://me:secret@box.example.net"'):
        bed.configure(f"[web]\n{mistake}")
        assert "$.web" in bed.run("panes", code=2).stderr
