"""Cline's reader, on files in the shape that release 3.0.76 writes."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from fixtures.agents.launch import write
from fixtures.agents.samples import NONCE
from fixtures.screens import recorded
from policy.panes.identity import ProcessId
from tests.support.waiting import until
from watcher.agents.builtin.cline.reader import open_reader
from watcher.agents.combine import combine
from watcher.agents.records.reader import AgentProcess, ReaderInput

HUB_PID = 1
JOB = f"[{NONCE}] Mend the roof."
TITLE = f"> {JOB}"


def message(role, *parts, seconds_ago=10, **more):
    content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "content": content, "ts": (time.time() - seconds_ago) * 1000, **more}


def prompt(text):
    return message("user", f'<user_input mode="act">{text}</user_input>')


def call():
    return message("assistant", {"type": "tool_use", "id": "call_1"})


def result(**outcome):
    return message("user", {"type": "tool_result", "tool_use_id": "call_1", **outcome}, seconds_ago=5)


class Pane:
    def __init__(self, folder):
        self.folder = folder
        process = AgentProcess(
            ProcessId(os.getpid(), "start"), ("cline",), {"HOME": str(folder)}, str(folder), time.time() - 60, list
        )
        self.reader = open_reader(process)

    def path(self, session, kind=""):
        return self.folder / ".cline/data/sessions" / session / f"{session}{kind}.json"

    def store(self, status, *messages, session="one", first=JOB):
        write(self.path(session, ".messages"), json.dumps({"messages": messages}))
        fields = {"pid": HUB_PID, "status": status, "cwd": str(self.folder), "interactive": True}
        write(self.path(session), json.dumps(fields | {"prompt": f"<user_input>{first}</user_input>"}))

    def read(self, title=TITLE):
        return self.reader.read(ReaderInput(title))


@pytest.fixture
def pane(tmp_path):
    return Pane(tmp_path)


@contextmanager
def neighbour(folder):
    with subprocess.Popen(["cline", "60"], executable="sleep", cwd=folder, process_group=0) as process:
        try:
            yield
        finally:
            process.kill()


def kinds(record_state):
    return [entry.kind for entry in record_state.history]


def test_the_spinner_has_scrolled_off_and_the_session_file_says_working(pane):
    """Even on a screen that looks idle, as it does when the user scrolls up to an earlier answer."""
    pane.store("running")
    for shot in recorded("cline/working__streaming_scrolled*", "cline/idle__after_turn*"):
        assert combine(shot.reading(), pane.read(), None, None, frozenset()).state == "working", shot


def test_the_first_prompt_is_known_whole_before_the_model_replies(pane):
    pane.store("running")
    record_state = pane.read()
    assert (record_state.session.id, record_state.last_prompt, record_state.history[0].nonces) == ("one", JOB, (NONCE,))
    assert record_state.shared_daemon


def test_a_later_prompt_is_known_by_the_title_until_the_model_replies(pane):
    earlier = prompt("Hello."), message("assistant", "Hello to you.")
    pane.store("running", *earlier, first="Hello.")
    title = f"> [{NONCE}] Do this: [Mend the roof. Then... Pasted +6 lines]"
    record_state = pane.read(title)
    assert (kinds(record_state)[-2:], record_state.history[-1].nonces) == (["finished", "prompt"], (NONCE,))
    assert record_state.last_prompt is None
    whole = f"[{NONCE}] Do this: Mend the roof.\rThen rest."
    pane.store("running", *earlier, prompt(whole), call(), first="Hello.")
    assert (kinds(pane.read(title)).count("prompt"), pane.read(title).last_prompt) == (2, whole)


@pytest.mark.parametrize(
    ("outcome", "decision"),
    [
        ({"content": []}, "allowed"),
        ({"is_error": True, "content": "It was rejected by the user"}, "denied"),
    ],
)
def test_a_persons_decision_shows_in_the_calls_result(pane, outcome, decision):
    pane.store("pending", prompt(JOB), call())
    assert (pane.read().status, pane.read().dialog_mark) == ("blocked", "call_1")
    pane.store("idle", prompt(JOB), call(), result(**outcome), message("assistant", "So be it.", seconds_ago=4))
    assert kinds(pane.read()) == ["prompt", "output", decision, "output", "finished"]
    assert (pane.read().status, pane.read().last_words) == ("idle", "So be it.")


@pytest.mark.parametrize(
    ("text", "ending"),
    [("Bad key", ("error", False)), ("Overloaded", ("error", True)), ("Daily limit reached", ("usage_limit", False))],
)
def test_an_error_is_judged_by_its_words(pane, text, ending):
    pane.store("idle", prompt(JOB), message("assistant", text, metadata={"displayRole": "error"}))
    last = pane.read().history[-1]
    assert (last.kind, last.passing) == ending


def test_a_turn_with_no_reply_was_interrupted_once_the_files_have_settled(pane):
    pane.store("idle", prompt(JOB), call())
    until(lambda: pane.read().status == "idle", "the files to settle")
    assert pane.read().unfinished == "interrupted"


def test_the_start_page_has_no_session(pane):
    pane.store("idle", prompt(JOB), message("assistant", "Done."))
    assert pane.read().session.id == "one"
    assert (pane.read("Cline").session.id, pane.read("Cline").shared_daemon) == (None, True)


def test_beside_another_cline_only_a_jobs_prompt_names_the_session(pane):
    pane.store("running", session="theirs", first="Go on.")
    with neighbour(pane.folder):
        until(lambda: Pane(pane.folder).read("> Go on.").session.id is None, "the neighbour to be seen")
        assert pane.read().session.id is None
        pane.store("running", session="ours")
        until(lambda: pane.read().session.id == "ours", "our session")


def test_a_half_written_file_changes_nothing_and_a_broken_one_is_a_problem(pane):
    pane.store("idle", prompt(JOB), message("assistant", "Done."))
    pane.read()
    write(pane.path("one", ".messages"), '{"messages": [')
    assert kinds(pane.read())[-1] == "finished"
    assert "one.messages.json is in an unknown format" in until(lambda: pane.read().problem, "a problem")
