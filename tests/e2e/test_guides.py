"""The commands of the README and the guides, run as they stand. A scripted stand-in has the name `claude`."""

import json
import re
import shlex
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from fixtures.model.steps import Say, Shell
from tests.e2e.agents.real import real_agent
from tests.e2e.page.site import Site
from tests.support.bed import PANEWATCH, until
from tests.support.mcp_client import lead_of
from tests.support.projects import trust
from tests.support.reader import PROJECT, Command, Reader, steps_of
from tests.support.repos import git, repository, write
from watcher.registry.page_address import serving

NOT_RUN = {
    "make demo": "it installs into this checkout; the demo has a test of its own",
    "make test": "it runs this very test",
    "tailscale serve --bg 7433": "it needs an account and a network",
}
PAGES = {
    "test_readme": "README.md",
    **{f"test_{path.stem.replace('-', '_')}": f"docs/guides/{path.name}" for path in PROJECT.glob("docs/guides/*.md")},
}
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -B -m pytest -q -o pythonpath=src"
# With its tests under src/ and no manifest, `init` takes it for a Make project, and installs nothing.
FILES = {
    "Makefile": f"test:\n\t@{PYTEST}\ndeps lint docs:\n\t@echo $@ >> $(HOME)/made\n",
    "src/greet.py": 'GREETING = "Hello"\n',
    "src/tests/test_greet.py": 'from greet import GREETING\n\n\ndef test_greeting():\n    assert GREETING == "Hello"\n',
}
STAND_IN = shlex.join([sys.executable, "-IS", f"{PROJECT}/fixtures/guide_agent.py"])
PROGRAMS = {
    "claude": f'MAM_AGENT=generic exec {STAND_IN} "$@"',
    "gh": """[ $1 = pr ] && cat > ~/pull-request || echo '[{"number": 7, "title": "Add a logo", "body": ""}]'""",
}
GIT_CONFIG = "[user]\nname = test\nemail = test@example.invalid\n"


@pytest.fixture
def reader(bed, request):
    """On the page that the test is named after. Whatever the test leaves of that page is run at its end."""
    home, programs = Path(bed.env["HOME"]), bed.folder / "bin"
    write(programs, {name: f"#!/bin/sh\n{script}\n" for name, script in PROGRAMS.items()})
    for name in PROGRAMS:
        (programs / name).chmod(0o700)
    (programs / "panewatch").symlink_to(PANEWATCH)
    bed.env["PATH"] = f"{programs}:{bed.env['PATH']}"
    bed.configure("quiet_seconds = 0.5\nidle_seconds = 0.2\n")
    (home / ".mam").symlink_to(bed.root.path)
    write(home, {".gitconfig": GIT_CONFIG})
    bed.stack.callback(bed.run, "watch", "--stop", code=None)
    reader = Reader(bed, PAGES[request.node.name], repository(home / "kit", FILES), NOT_RUN)
    failures = request.session.testsfailed
    yield reader
    if request.session.testsfailed == failures:
        reader.finish()


@pytest.fixture
def alerts(reader):
    """What an ntfy server on loopback has been sent. It takes the place of the pages' example."""
    received = []

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Ntfy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reader.values["ntfys://ntfy.example.org"] = f"ntfy://127.0.0.1:{server.server_port}"
        yield received
        server.shutdown()


def statuses(bed):
    return [job["status"] for job in bed.json("jobs")]


def test_every_page_has_a_test_and_every_command_that_is_not_run_is_on_a_page():
    assert set(PAGES) <= set(globals())
    lines = {step.line for page in PAGES.values() for step in steps_of(page) if isinstance(step, Command)}
    assert set(NOT_RUN) <= lines and not any("panewatch" in line for line in NOT_RUN)
    for target in (line.split()[1] for line in NOT_RUN if line.startswith("make ")):
        assert f"\n{target}:" in (PROJECT / "Makefile").read_text()


def test_readme(bed, reader):
    reader.steps.rotate(-1)  # It opens with the morning after its last example.
    reader.through("panewatch dispatch", code=4)
    reader.through("panewatch accept")
    assert statuses(bed) == ["completed"]
    reader.through("panewatch queue wait", code=1)
    reader.through("git merge")
    assert "Add a --quiet flag" in git(reader.top, "log", "--format=%s")
    reader.through("panewatch queue wait", code=1)


def test_see_who_needs_you(bed, reader, alerts):
    """With the real Claude Code, since the stand-in has neither dialogs nor last words."""
    asks = bed.stack.enter_context(real_agent(bed, "claude", under_run=False))
    replies = asks.neighbour()
    reader.values |= {"%1": asks.pane, "%2": replies.pane}
    for agent, name in ((asks, "api"), (replies, "billing")):
        bed.tmux("rename-window", "-t", agent.pane, name)
    asks.submit(asks.model.script(Shell("mkdir build", ask=True)).prompt)
    replies.submit(replies.model.script(Say("Should I use Stripe or Adyen?")).prompt)
    until(asks.drawn_dialog, asks.screen)
    until(lambda: "Adyen" in bed.run("result", replies.pane, code=None).stdout, replies.screen)
    reader.through("panewatch approve")
    until((asks.workspace / "build").exists)
    reader.through("panewatch jump")
    assert "Use Stripe." in replies.screen() and bed.onlooker.pane == replies.pane
    assert "billing" in reader.through("panewatch")
    reader.through("tmux source-file")
    assert "status" in bed.tmux("show", "-gv", "status-right") and "jump" in bed.backend.prefix_bindings()["a"]
    reader.through("panewatch doctor")
    assert alerts
    assert "you now" in reader.through("panewatch digest")


def test_prove_a_job(bed, reader):
    reader.through("panewatch wait", code=4)
    assert "+DONE = True" in reader.through("panewatch diff")
    assert "The work is done." in reader.through("panewatch result")
    reader.through("panewatch dispatch", code=4)
    reader.through("panewatch wait", code=4)
    reader.through("panewatch dispatch")
    assert statuses(bed) == ["completed"] * 3
    reader.through("panewatch watch --start")
    until(lambda: bed.snapshot()["commits"])


def test_set_up_checks(bed, reader):
    reader.start_agent("panewatch run -- claude")
    reader.through("panewatch dispatch", code=4)
    reader.through("panewatch accept")
    reader.finish()
    bed.await_need(bed.json("jobs", "--status", "running")[0]["job_id"], "awaits_accept")
    assert sorted(statuses(bed)) == ["completed", "completed", "running"]
    assert set(Path(bed.env["HOME"], "made").read_text().split()) == {"deps", "lint", "docs"}


def test_run_a_list(bed, reader):
    origin = bed.folder / "origin"
    git(bed.folder, "init", "--bare", origin)
    git(reader.top, "remote", "add", "origin", origin)
    assert "It hides everything but errors." in reader.through("panewatch queue load TODO.md --dry-run")
    reader.through("panewatch queue wait", code=1)
    assert "+DONE = True" in reader.through("panewatch diff")
    reader.through("panewatch queue report")
    assert len(list(reader.top.glob("work_*.py"))) == 3
    assert git(origin, "rev-parse", reader.values["panewatch/todo-1231"]) == git(reader.top, "rev-parse", "HEAD")
    assert "### ✓ Cache the search results" in Path(bed.env["HOME"], "pull-request").read_text()
    reader.finish()
    assert [task["state"] for task in bed.json("queue", "list", "--all")] == ["done"] * 5


def test_answer_from_a_phone(bed, reader, alerts):
    with socket.create_server(("127.0.0.1", 0)) as free:
        phone = Site(bed, free.getsockname()[1])
    address = f"127.0.0.1:{phone.port}"
    reader.values |= {"127.0.0.1:7433": address, "https://laptop.tail1234.ts.net": f"http://{address}"}
    reader.through("panewatch watch --start")
    until(lambda: serving(bed.root))
    [code] = re.findall(rf"http://{address}/#pair=(\w+)", reader.through("panewatch pair --name"))
    phone.token = phone.post("pair", code=code)["token"]
    reader.through("panewatch doctor")
    assert f"http://{address}" in alerts[0]
    assert "phone" in reader.through("panewatch pair --list")
    phone.get("panes")
    reader.through("panewatch pair --revoke")
    phone.get("panes", status=401)


def test_delegate_from_an_agent(bed, reader):
    config = Path(bed.env["HOME"], ".claude.json")
    reader.through("panewatch setup claude")
    assert json.loads(config.read_text())["mcpServers"]["panewatch"]["args"] == ["mcp"]
    write(reader.top, {".panewatch.toml": 'require = ["changes"]\n'})
    trust(bed.root, reader.top)
    reader.start_agent("panewatch run -- claude")
    bed.watch()
    with lead_of(bed) as lead:
        job = lead.call("dispatch", pane=reader.values["%1"], prompt="Review the branch.")["job_id"]
        assert lead.wait(job)["needs"] == "idle_but_held"
        reader.through("panewatch accept")
        assert lead.wait(job)["status"] == "completed"
    reader.finish()
    assert not config.exists() or "panewatch" not in config.read_text()
