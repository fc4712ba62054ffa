"""Rows and files as Claude Code writes them, added to a recorded session."""

import json
import os
import time
from datetime import datetime

import pytest

from tests.watcher.agents.builtin.claude.sample import Claude
from watcher.agents.records.reader import LAST_WORDS_CHARS, ReaderInput

ROW_AT = datetime.fromisoformat("2030-01-01T00:00:00Z").timestamp()
LIMIT = {"error": "rate_limit", "quotaLimits": {"resetsAt": ROW_AT + 99}}
WILL_GO_ON = "Usage limit reached · set to continue automatically at 1am"


@pytest.fixture
def claude(tmp_path):
    claude = Claude(tmp_path)
    claude.lay_out("finished")
    return claude


def prompt(claude, text="Go."):
    claude.append({"type": "user", "message": {"content": text}, "origin": {"kind": "human"}})


def say(claude, text, **fields):
    claude.append({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields})


def fail(claude, text="You've hit your limit", **fields):
    say(claude, text, isApiErrorMessage=True, **fields)


def notice(claude, text):
    claude.append({"type": "system", "subtype": "informational", "content": text})


def kinds(claude, count):
    return [entry.kind for entry in claude.read().history[-count:]]


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("You've hit your limit", LIMIT, ("usage_limit", False, ROW_AT + 99)),
        ("You've hit your limit · resets 3am (UTC)", {"error": "rate_limit"}, ("usage_limit", False, ROW_AT + 10800)),
        (
            "Not your usage limit",
            {"error": "rate_limit", "apiErrorIsTransient": True},
            ("error", True, None),
        ),
        ("API Error: Request rejected (429) · slow", {"error": "rate_limit"}, ("error", True, None)),
        ("API Error: Usage credits required for 1M context", {"error": "rate_limit"}, ("error", False, None)),
        ("API Error: 529 Overloaded", {"error": "server_error"}, ("error", True, None)),
        ("API Error: Connection error.", {"error": "unknown"}, ("error", True, None)),
        ("API Error: 400 bad stream option", {"error": "unknown", "apiErrorStatus": 400}, ("error", False, None)),
        ("Credit balance is too low", {"error": "billing_error"}, ("error", False, None)),
        ("Please run /login", {"error": "authentication_failed"}, ("error", False, None)),
        ("Prompt is too long", {"error": "invalid_request"}, ("error", False, None)),
    ],
)
def test_each_kind_of_api_error(claude, text, fields, expected):
    prompt(claude)
    fail(claude, text, **fields)
    last = claude.read().history[-1]
    assert (last.kind, last.passing, last.resets_at) == expected


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("Credit balance is too low", "billing_error", "billing"),
        ("API Error: Usage credits required for 1M context", "rate_limit", "billing"),
        ("OAuth token revoked · Please run /login", "authentication_failed", "sign_in"),
        ("Prompt is too long", "invalid_request", "context_full"),
        ("Request too large (max 32MB). Run /compact", "invalid_request", "context_full"),
        ("Prompt is too long · automatic compaction failed: Credit balance is too low", "invalid_request", "billing"),
        ("There's an issue with the selected model", "model_not_found", None),
    ],
)
def test_an_error_that_needs_a_person_comes_with_its_cause(claude, text, error, cause):
    prompt(claude)
    fail(claude, text, error=error)
    assert claude.read().history[-1].cause == cause


@pytest.mark.parametrize("notice_first", [False, True])
def test_a_limit_that_is_waited_out_is_neither_a_setback_nor_a_prompt(claude, notice_first):
    prompt(claude)
    rows = [lambda: fail(claude, **LIMIT), lambda: notice(claude, WILL_GO_ON)]
    for row in reversed(rows) if notice_first else rows:
        row()
    record_state = claude.read()
    assert (record_state.status, record_state.resets_at, record_state.history[-1].kind) == (
        "working",
        ROW_AT + 99,
        "prompt",
    )
    claude.append({"type": "user", "message": {"content": "Continue."}, "origin": {"kind": "auto-continuation"}})
    say(claude, "Done.")
    assert kinds(claude, 3) == ["finished", "prompt", "output"]
    assert (claude.read().resets_at, claude.read().last_prompt) == (None, "Go.")


@pytest.mark.parametrize(
    "why",
    [
        "Automatic continue cancelled",
        "Usage limit has reset · press enter to continue",
        "relaunch",
    ],
)
def test_a_wait_that_is_given_up_leaves_the_limit(claude, why):
    prompt(claude)
    fail(claude, **LIMIT)
    notice(claude, WILL_GO_ON)
    claude.change_status(startedAt=(ROW_AT + 1) * 1000) if why == "relaunch" else notice(claude, why)
    assert (claude.read().status, kinds(claude, 1)) == ("idle", ["usage_limit"])


def test_last_words_are_the_end_of_the_latest_turns_last_text(claude):
    prompt(claude, "First.")
    say(claude, "x" * LAST_WORDS_CHARS + " Shall I go on?\n")
    say(claude, "")
    words = claude.read().last_words
    assert len(words) == LAST_WORDS_CHARS and words.endswith("Shall I go on?")
    prompt(claude, "Second.")
    fail(claude, "API Error: 400")
    assert (claude.read().last_prompt, claude.read().last_words) == ("Second.", None)


@pytest.mark.parametrize(
    ("version", "result", "decisions"),
    [
        ("2.1.280", {}, ["allowed"]),
        ("2.1.332", {}, []),
        ("2.1.332", {"toolDenialKind": "user-rejected"}, ["denied"]),
        ("2.1.280", {"toolDenialKind": "permission-rule"}, []),
    ],
)
def test_older_releases_name_no_decision_so_the_calls_outcome_does(claude, version, result, decisions):
    claude.append({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "call"}]}})
    content = [{"type": "tool_result", "tool_use_id": "call"}]
    claude.append({"type": "user", "message": {"content": content}, "version": version, **result})
    assert kinds(claude, 1 + len(decisions)) == ["output", *decisions]


@pytest.mark.parametrize(
    ("waiting_for", "entered", "users"),
    [
        ("dialog open", "/btw why", True),
        ("dialog open", "Please do it.", False),
        ("dialog open", "/rate-limit-options", False),
        ("permission prompt", "/btw why", False),
    ],
)
def test_whose_menu_is_open(claude, waiting_for, entered, users):
    claude.change_status(status="waiting", waitingFor=waiting_for)
    entries = [(entered, claude.status["sessionId"]), ("/help", "another")]
    lines = [json.dumps({"display": text, "timestamp": ROW_AT * 1000 - 1, "sessionId": id}) for text, id in entries]
    (claude.folder / "history.jsonl").write_text("\n".join(lines) + "\n")
    assert claude.read().asks_nothing == users
    claude.append({"type": "user", "message": {"content": "<command-name>/review</command-name>"}})
    say(claude, "Reviewing.")
    assert not claude.read().asks_nothing


@pytest.mark.parametrize(
    ("bindings", "keys"),
    [
        ({"ctrl+e": "chat:externalEditor"}, None),
        ({"Return": "chat:newline", "alt+enter": "chat:submit"}, ("M-Enter",)),
        ({"enter": None, "ctrl+enter": "chat:submit"}, ("C-x", "Enter")),
        ({"enter": "chat:newline", "ctrl+x enter": None}, ()),
        ("not a table", None),
    ],
)
def test_the_keys_that_send_a_prompt(claude, bindings, keys):
    reader = claude.reader()
    assert reader.read(ReaderInput("")).submit_keys is None
    text = json.dumps({"bindings": [{"context": "Chat", "bindings": bindings}]})
    (claude.folder / "keybindings.json").write_text(text, "utf-8-sig")
    assert reader.read(ReaderInput("")).submit_keys == keys


def test_after_a_move_to_the_background_only_the_one_session_that_the_title_names_is_followed(claude):
    claude.change_status(status="busy", parkedJobId="job1")

    def background(job, **fields):
        live = {"pid": os.getpid(), "startedAt": time.time() * 1000, "sessionId": f"{job}-session", "jobId": job}
        (claude.folder / "sessions" / f"{job}.json").write_text(json.dumps(claude.status | live | fields))

    def shown(title):
        record_state = claude.reader().read(ReaderInput(title))
        return record_state.session.id, record_state.status

    background("job1", name="Fix")
    background("job2", name="Other")
    background("dead", name="Fix", startedAt=1)
    assert shown("Fix") == ("job1-session", "idle")
    assert shown("Other") == ("job2-session", "idle")
    assert shown("1 awaiting input · claude agents") == ("job1-session", "blocked")
    assert shown("bash") == (None, None)
    background("job2", name="Fix", unwatched=True)
    assert shown("Fix") == ("job1-session", "idle")
    background("job2", name="Fix")
    assert shown("Fix") == (None, None)
