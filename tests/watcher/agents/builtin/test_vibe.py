"""Mistral Vibe's reader, on files in the shape that release 3.0.2 writes. This process stands for its server."""

import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from fixtures.agents.launch import write
from fixtures.agents.samples import NONCE
from fixtures.screens import PROFILES, recorded
from policy.panes.identity import ProcessId
from watcher.agents.builtin.vibe.reader import open_reader
from watcher.agents.records.reader import AgentProcess, ReaderInput
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Screen


def ago(seconds):
    return (time.time() - seconds) * 1000


def entry(name, kind="message", **more):
    return {"id": name, "type": kind, "createdAt": ago(10), "updatedAt": ago(5), **more}


def asked():
    return entry("asked", role="user", source="turn_start", content=[{"text": f"[{NONCE}] Mend the roof."}])


def envelope(status, **more):
    ended = {} if status == "in_progress" else {"completedAt": ago(1)}
    turn = {"id": "turn", "status": status, "startedAt": ago(10), **ended, **more}
    return {"latestTurn": turn, "history": {"entries": []}}


class Pane:
    def __init__(self, home):
        self.folder = home / ".vibe/logs/session"
        client = os.getppid()
        process = AgentProcess(
            ProcessId(client, "start"), ("vibe",), {"HOME": str(home)}, str(home), time.time() - 60, lambda: [client]
        )
        self.reader = open_reader(process)

    def lease(self, session="main", pid=None, seconds_ago=20):
        at = (datetime.now(UTC) - timedelta(seconds=seconds_ago)).isoformat()
        lease = {"session_id": session, "process_id": pid or os.getpid(), "acquired_at": at}
        write(self.folder / f"active/{session}.lock.json", json.dumps(lease))

    def publish(self, state, *entries, sequence=0, session="main", parent=None):
        generation = f"{sequence:016}"
        pointer = {"generation": generation, "snapshot_sequence": sequence}
        for name, value in {
            f"chunks/c{sequence}.json": entries,
            f"generations/{generation}/manifest.json": {"projection_state": {"chunks": [f"c{sequence}"]}},
            f"generations/{generation}/projection-state.json": {"snapshot": state},
            f"generations/{generation}/runtime-state.json": {"callbacks": [], "processes": []},
            "meta.json": {"parent_session_id": parent},
            "CURRENT": pointer | {"store_format": "mistral.vibe.unified-session-store/v1"},
        }.items():
            write(self.folder / "unified" / session / name, json.dumps(value))

    def journal(self, kind, **payload):
        path = self.folder / f"unified/main/journal/{1:016}.jsonl"
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            print(json.dumps({"type": kind, "payload": payload}), file=file)

    def read(self):
        return self.reader.read(ReaderInput("Vibe"))


@pytest.fixture
def pane(tmp_path):
    return Pane(tmp_path)


def test_only_a_lease_of_this_panes_own_server_names_its_session(pane):
    pane.lease("another-panes", pid=1)
    pane.lease("left-behind", seconds_ago=600)
    assert (pane.read().session.id, bool(pane.read().problem)) == (None, True)
    pane.lease()
    assert (pane.read().session.id, pane.read().history, pane.read().problem) == ("main", (), None)


@pytest.mark.parametrize(("decision", "kind"), [("execute", "allowed"), ("skip", "denied")])
def test_a_turn_is_followed_through_the_journal_and_into_the_next_snapshot(pane, decision, kind):
    pane.lease()
    pane.publish({"latestTurn": None, "history": {"entries": []}})
    began = [{"op": "append_entry", "entry": asked()}, {"op": "set_envelope", "state": envelope("in_progress")}]
    pane.journal("projection_delta", delta=began)
    assert (pane.read().status, pane.read().history[0].nonces) == ("working", (NONCE,))
    pane.journal("callback_registered", callback_id="approval-1")
    assert (pane.read().status, pane.read().dialog_mark) == ("blocked", "approval-1")
    pane.journal("callback_resolved", callback_id="approval-1", state="resolved")
    assert pane.read().status == "working"
    call = entry("call", "effect", state={"approvalSource": "user", "decision": decision})
    words = entry("words", role="assistant", content=[{"text": "So be it."}])
    pane.publish(envelope("completed"), asked(), call, words, sequence=12)
    assert [one.kind for one in pane.read().history] == ["prompt", "output", kind, "output", "finished"]
    assert (pane.read().status, pane.read().last_words) == ("idle", "So be it.")


@pytest.mark.parametrize(
    ("status", "more", "ending"),
    [
        ("interrupted", {}, ("interrupted", False)),
        ("completed", {"stopReason": "length"}, ("error", False)),
        ("failed", {"error": {"message": "No.", "details": {"httpStatus": 400}}}, ("error", False)),
        ("failed", {"error": {"message": "No.", "details": {"httpStatus": 503}}}, ("error", True)),
        ("failed", {"error": {"message": "Over quota.", "details": {"httpStatus": 429}}}, ("usage_limit", False)),
    ],
)
def test_how_a_turn_ended(pane, status, more, ending):
    pane.lease()
    pane.publish(envelope(status, **more), asked())
    last = pane.read().history[-1]
    assert (last.kind, last.passing) == ending


def test_a_running_process_and_a_subagent_are_background_work(pane):
    pane.lease()
    pane.publish(envelope("completed"), asked())
    pane.publish(envelope("in_progress"), session="helper", parent="main")
    pane.lease("helper", seconds_ago=5)
    process = {"process_id": "p", "command": "sh serve", "created_at": datetime.now(UTC).isoformat()}
    pane.journal("process_state_changed", process=process | {"status": "running"})
    assert pane.read().session.id == "main"
    assert [(work.kind, work.name) for work in pane.read().background] == [
        ("shell", "sh serve"),
        ("subagent", "helper"),
    ]
    pane.journal("process_state_changed", process=process | {"status": "completed"})
    pane.publish(envelope("completed"), session="helper", parent="main", sequence=12)
    assert pane.read().background == ()


def test_a_change_of_format_is_a_problem(pane):
    pane.lease()
    pane.publish(envelope("paused"), asked())
    assert "projection-state.json is in an unknown format" in pane.read().problem


def test_a_lone_slash_in_the_box_is_a_draft():
    [shot] = recorded("vibe/idle__fresh__80x24")
    screen = Screen(shot.screen(".txt").text.replace("\n>\n", "\n/\n"))
    assert classify(PROFILES["vibe"], screen).draft == "/"
