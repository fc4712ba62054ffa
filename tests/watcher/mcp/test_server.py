"""`panewatch mcp`, driven by the SDK's own client."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.bed import PANEWATCH, PUPPET, make_bed, until
from tests.support.mcp_client import lead_of

pytestmark = pytest.mark.xdist_group("mcp")
A_PERSONS_CALLS = {"approve", "deny", "answer", "accept", "complete"}
PROFILE = """
process.programs = ["marionette"]
input.has_box = false
screen.rules.idle = { state = "idle", when.title = "agent:idle" }
"""


@pytest.fixture(scope="module")
def bed():
    """A server takes seconds to start, so the tests share a bed. It has one installed agent, `marionette`."""
    with make_bed() as bed:
        bed.configure("idle_seconds = 0.3\n")
        bed.root.agents.mkdir()
        (bed.root.agents / "marionette.toml").write_text(PROFILE)
        program = bed.folder / "bin" / "marionette"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\necho "$@" > arguments\n{sys.executable} -IS {PUPPET} {bed.folder}/m$$\n')
        program.chmod(0o755)
        bed.env["PATH"] += f":{program.parent}"
        bed.watch()
        yield bed


@pytest.fixture(scope="module")
def lead(bed):
    with lead_of(bed, "--max-wait", "4") as lead:
        yield lead


@pytest.fixture(scope="module")
def trusted_lead(bed):
    grants = "--allow-approve", "--allow-checks", "--spawn", "marionette --yolo 'a b'", "--spawn-in", bed.folder
    with lead_of(bed, *grants) as lead:
        yield lead


def dispatched(lead, puppet, **options):
    return lead.call("dispatch", pane=puppet.pane, prompt="Do the work.", **options)["job_id"]


def report_completed(puppet, job, report="All done.\n"):
    puppet.seal(job, report)
    puppet.panewatch("event", "completed", puppet.work_dir(job))
    puppet.show("idle")


def records(bed):
    return {job["job_id"]: (job["status"], job["attempt_id"]) for job in bed.json("jobs")}


def test_a_persons_calls_are_offered_only_when_allowed(lead, trusted_lead):
    tools = lead.tools()
    assert set(tools) == {
        "panes",
        "spawn",
        "dispatch",
        "wait",
        "explain",
        "result",
        "say",
        "cancel",
        "redispatch",
        "queue_add",
        "queue_wait",
    }
    assert set(trusted_lead.tools()) == set(tools) | A_PERSONS_CALLS
    assert all(tool.output_schema and tool.description for tool in trusted_lead.tools().values())
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == {
        "panes",
        "wait",
        "explain",
        "result",
        "queue_wait",
    }
    assert "ask the user" in lead.refusal("complete", job_id="0", reason="because")


def test_a_loop_is_dispatched_waited_for_read_and_redispatched(bed, lead):
    puppet = bed.puppet()
    assert {"pane": puppet.pane, "state": "idle"}.items() <= lead.call("panes")["panes"][-1].items()
    job = dispatched(lead, puppet, type="loop")
    assert puppet.prompts[0].startswith("Do the work.")
    assert "still running" in lead.refusal("result", job_id=job)
    assert "report_finalized" in lead.call("explain", job_id=job)["holds"]

    report_completed(puppet, job, "First.\n")
    ended = lead.wait(job)
    assert (ended["status"], ended["completed_by"], ended["next"]) == ("completed", "worker", "Call result.")
    assert lead.call("result", job_id=job)["text"] == "First.\n"

    assert lead.call("redispatch", job_id=job, iteration=2, prompt="Again.")["iteration"] == 2
    puppet.show("idle")
    lead.call("say", job_id=job, text="Use Postgres.")
    assert [prompt.split("\n")[0] for prompt in puppet.prompts[1:]] == ["Again.", "Use Postgres."]
    assert lead.call("cancel", job_id=job)["status"] == "cancelled"
    assert puppet.state == "idle"
    assert lead.call("result", job_id=job, attempt_id=1)["text"] == "First.\n"


def test_wait_returns_at_the_servers_limit_and_holds_up_no_other_call(bed, lead, trusted_lead):
    puppet = bed.puppet()
    job = dispatched(lead, puppet)
    waited = lead.call("wait", job_ids=[job], seconds=1e6)
    assert waited["timed_out"] and waited["jobs"][0]["status"] == "running"

    waiting = trusted_lead.start("wait", job_ids=[job])
    trusted_lead.call("cancel", job_id=job)
    assert waiting.result().structured_content["jobs"][0]["status"] == "cancelled"


def test_a_long_report_comes_in_pages_that_join_up(bed, lead):
    puppet, report = bed.puppet(), "# 보고서 🎉\n" * 2500
    job = dispatched(lead, puppet)
    report_completed(puppet, job, report)
    pages = [lead.call("result", job_id=job, page=page) for page in range(1, 5)]
    assert "".join(page["text"] for page in pages) == report
    assert {page["pages"] for page in pages} == {4}
    assert "pages 1 to 4" in lead.refusal("result", job_id=job, page=5)


def test_dialogs_and_candidates_wait_for_a_person_unless_allowed(bed, lead, trusted_lead):
    puppet = bed.puppet()
    job = dispatched(lead, puppet, require=["report"])
    puppet.show("blocked", "Delete everything?")
    held = lead.wait(job)
    assert held["needs"] == "blocked" and "for the user" in held["next"]
    assert trusted_lead.wait(job)["next"].startswith("Call approve")
    dialog = next(row["dialog"] for row in lead.call("panes")["panes"] if row["job_id"] == job)
    assert "another dialog" in trusted_lead.refusal("approve", pane=puppet.pane, dialog_id="0" * 12)
    trusted_lead.call("approve", pane=puppet.pane, dialog_id=dialog["id"])
    assert puppet.answers == ["y"]

    assert "cannot be accepted" in trusted_lead.refusal("accept", job_id=job)
    puppet.finish(job)
    bed.await_need(job, "awaits_accept")
    assert lead.wait(job)["next"].endswith(f"tell them: panewatch accept {job}")
    assert trusted_lead.call("accept", job_id=job)["completed_by"] == "inferred"


def test_a_busy_pane_is_refused_in_time_and_a_cancelled_call_sends_nothing_later(bed, lead, trusted_lead):
    puppet = bed.puppet()
    # Just after a job, the command line would wait ten minutes for this pane.
    job = dispatched(lead, puppet)
    puppet.panewatch("event", "completed", puppet.work_dir(job))
    abandoned = trusted_lead.start("dispatch", pane=puppet.pane, prompt="Abandoned.")
    assert "it is working. Call this tool again" in lead.refusal("dispatch", pane=puppet.pane, prompt="Too soon.")
    abandoned.cancel()
    lead.refusal("dispatch", pane=puppet.pane, prompt="Still too soon.")
    puppet.show("idle")
    bed.await_seen(puppet.pane, "idle", seconds=2)  # A call that still waited would have typed by now.
    lead.call("dispatch", pane=puppet.pane, prompt="Wanted.")
    assert [prompt.split("\n")[0] for prompt in puppet.prompts] == ["Do the work.", "Wanted."]


def test_the_same_job_id_again_sends_nothing(bed, lead):
    puppet = bed.puppet()
    dispatched(lead, puppet, job_id="ABCDEF01")
    again = lead.call("dispatch", pane=puppet.pane, prompt="Do the work.", job_id="abcdef01")
    assert "nothing was sent" in again["notes"][0]
    assert len(puppet.prompts) == 1


@pytest.mark.parametrize("key", ["threadId", "sessionId"])
def test_a_caller_cannot_operate_its_own_job_or_pane(bed, trusted_lead, key):
    puppet = bed.puppet()
    job = dispatched(trusted_lead, puppet, type="loop")
    puppet.show("blocked", "May I?")
    dialog = bed.await_need(job, "blocked").command.split()[-1]
    own, received = {key: bed.job(job).session.id}, puppet.received
    calls = {
        "cancel": {"job_id": job},
        "say": {"job_id": job, "text": "Hello."},
        "redispatch": {"job_id": job, "iteration": 2},
        "accept": {"job_id": job},
        "complete": {"job_id": job, "reason": "I say so."},
        "dispatch": {"pane": puppet.pane, "prompt": "More."},
        "approve": {"pane": puppet.pane, "dialog_id": dialog},
        "deny": {"pane": puppet.pane, "dialog_id": dialog},
        "answer": {"pane": puppet.pane, "dialog_id": dialog, "option": "y"},
    }
    for tool, arguments in calls.items():
        assert "its own job or pane" in trusted_lead.refusal(tool, meta=own, **arguments), tool
    assert (bed.job(job).status, puppet.received) == ("running", received)
    assert trusted_lead.call("complete", meta={key: "another"}, **calls["complete"])["completed_by"] == "operator"


def test_wrong_arguments_give_a_clear_error_and_change_no_job(bed, lead):
    puppet, before = bed.puppet(), records(bed)
    task = {"pane": puppet.pane, "prompt": "Do the work."}
    cases = [
        ("dispatch", {"pane": puppet.pane}, "prompt: Field required"),
        ("dispatch", task | {"requires": ["report"]}, "no argument requires"),
        ("dispatch", task | {"require": "report"}, "require: Input should be"),
        ("dispatch", task | {"require": ["magic"]}, "not understood"),
        ("dispatch", task | {"prompt": " "}, "prompt is empty"),
        ("dispatch", task | {"pane": "%999"}, "no pane"),
        ("dispatch", task | {"pane": "a\0b"}, "no pane"),
        ("dispatch", task | {"type": "spiral"}, "'direct', 'loop' or 'discuss'"),
        ("dispatch", task | {"deadline_seconds": -1}, "greater than 0"),
        ("dispatch", task | {"deadline_seconds": "nan"}, "deadline_seconds"),
        ("dispatch", task | {"job_id": "../../x"}, "not a valid job id"),
        ("wait", {"job_ids": []}, "at least 1"),
        ("wait", {"job_ids": ["ffffffff"]}, "no job"),
        ("cancel", {"job_id": ""}, "no job"),
        ("cancel", {"job_id": "\0"}, "no job"),
        ("result", {"job_id": "ffffffff", "page": 0}, "page: Input should be"),
    ]
    for tool, arguments, expected in cases:
        assert expected in lead.refusal(tool, **arguments), arguments
    assert (records(bed), puppet.received) == (before, "")


def test_checks_that_would_run_outside_the_sandbox_need_the_operators_leave(bed, lead, trusted_lead):
    puppet = bed.puppet()
    for check in ("command:true", "http://127.0.0.1:1/", "git-push"):
        assert "--allow-checks" in lead.refusal("dispatch", pane=puppet.pane, prompt="Go.", require=["report", check])
    assert puppet.received == ""
    assert bed.job(dispatched(trusted_lead, puppet, require=["command:true"])).require == ("command:true",)


def test_spawn_runs_only_the_bare_program_of_a_profile_and_only_under_the_leads_folder(bed, lead):
    (bed.workspace / "sub").mkdir()
    (bed.workspace / "link").symlink_to(bed.folder)
    before = len(bed.backend.list_panes())
    for agent in ("sh", "generic", "marionette --yolo", "/bin/sh", ""):
        assert "Choose from" in lead.refusal("spawn", agent=agent)
    assert "no argument args" in lead.refusal("spawn", agent="marionette", args=["--yolo"])
    for cwd in ("..", "/", "~", "link"):
        assert "--spawn-in" in lead.refusal("spawn", agent="marionette", cwd=cwd)
    assert "no folder" in lead.refusal("spawn", agent="marionette", cwd="missing")
    assert len(bed.backend.list_panes()) == before

    pane = lead.call("spawn", agent="marionette", cwd="sub")["pane"]["pane"]
    until(lambda: any(row["pane"] == pane and row["state"] == "idle" for row in lead.call("panes")["panes"]))
    assert (bed.workspace / "sub" / "arguments").read_text() == "\n"


def test_the_operator_chooses_a_spawned_agents_arguments_and_folders(bed, trusted_lead):
    assert trusted_lead.call("panes")["can_spawn"] == ["marionette"]
    spawned = trusted_lead.call("spawn", agent="marionette", cwd="..")
    assert (spawned["pane"]["state"], spawned["next"]) == ("idle", "Call dispatch.")
    assert (bed.folder / "arguments").read_text() == "--yolo a b\n"


@pytest.mark.parametrize(
    ("command", "error"), [("sh -c x", "matches no agent"), ("nowhere", "no program"), ("'", "Quote it")]
)
def test_a_wrong_spawn_command_stops_the_server_from_starting(bed, command, error):
    assert error in bed.run("mcp", "--spawn", command, code=2).stderr


def test_a_multiplexer_that_is_mute_or_missing_is_an_error_and_changes_no_job():
    with make_bed() as bed, lead_of(bed) as lead:
        puppet = bed.puppet()
        job, server = dispatched(lead, puppet), bed.backend.list_panes()[0].server_pid
        os.kill(server, signal.SIGSTOP)
        try:
            listing, explaining = lead.start("panes"), lead.start("explain", job_id=job)
            assert "did not answer" in listing.result().content[0].text
            assert "unreachable" in explaining.result().structured_content["holds"]["attribution"]
        finally:
            os.kill(server, signal.SIGCONT)
        hidden = bed.socket.rename(bed.folder / "hidden")
        assert "no tmux server" in lead.refusal("dispatch", pane=puppet.pane, prompt="Go.")
        hidden.rename(bed.socket)
        assert records(bed) == {job: ("running", 1)}


def test_broken_lines_and_a_newer_protocol_get_answers_and_stdout_holds_nothing_else(bed):
    def request(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    hello = {"protocolVersion": "2999-01-01", "capabilities": {}, "clientInfo": {"name": "future", "version": "9"}}
    server = subprocess.Popen(
        [PANEWATCH, "mcp"], env=bed.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    )

    def exchange(number, *lines):
        print(*lines, sep="\n", file=server.stdin)
        return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)

    with server:
        assert exchange(1, request(1, "initialize", **hello))["result"]["protocolVersion"] < "2999"
        initialized = json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"})
        cut_short = request(2, "tools/call", name="panes")[:-9]
        assert (
            "panes"
            in exchange(3, initialized, cut_short, request(3, "tools/call", name="panes"))["result"][
                "structuredContent"
            ]
        )
        server.stdin.close()
        assert server.stdout.read() == ""
    assert server.returncode == 0


def test_a_lead_adds_and_waits_for_tasks_within_its_grants(bed, lead, trusted_lead):
    (folder := bed.folder / "queued").mkdir()
    puppet = bed.puppet(cwd=folder)
    task = {"prompt": "Do the work.", "on": [puppet.pane]}
    for more in ({"then": "true"}, {"before": "true"}, {"unattended": True}, {"require": ["check:true"]}):
        assert "--allow-" in lead.refusal("queue_add", **task, **more)
    assert "not an agent that may be spawned" in lead.refusal("queue_add", prompt="x", spawn="sh -c true")
    assert lead.call("queue_wait", seconds=0)["tasks"] == []
    trusted_lead.call("queue_add", **task, name="a", unattended=True, then="touch merged")
    job = until(lambda: lead.call("queue_wait", seconds=0.2)["tasks"][0]["job_id"])
    bed.await_status(job, "running")
    until(lambda: "tasks 0/1 done" in bed.run("status").stdout)
    puppet.finish(job)
    until(lambda: lead.call("queue_wait")["outcome"] == "done")
    assert (folder / "merged").exists()
