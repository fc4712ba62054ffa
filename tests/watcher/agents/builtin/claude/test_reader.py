import json
import os
import subprocess
import time
import uuid

import pytest
from msgspec.structs import replace

from fixtures.agents.samples import NONCE
from policy.panes.identity import Handover
from tests.support.waiting import until
from tests.watcher.agents.builtin.claude.sample import READER_INPUT, Claude
from watcher.agents.builtin.claude.reader import FLUSH_SECONDS
from watcher.agents.records.reader import ReaderInput

# The moment: status, the kinds of background work, and how the history ends.
EXPECTED = {
    "fresh": ("idle", [], []),
    "permission_dialog": ("blocked", [], ["prompt", "output"]),
    "approved_command_running": ("working", [], ["prompt", "output", "allowed"]),
    "stalled": ("working", [], ["prompt", "output", "allowed"]),
    "finished": ("idle", [], ["allowed", "output", "prompt", "output", "finished"]),
    "second_dialog": ("blocked", [], ["finished", "prompt", "output"]),
    "denied": ("idle", [], ["prompt", "output", "denied"]),
    "streaming": ("working", [], ["denied", "prompt", "output"]),
    "interrupted": ("idle", [], ["prompt", "output", "interrupted"]),
    "interrupted_before_output": ("idle", [], ["prompt", "interrupted"]),
    "background_shell": ("idle", ["shell"], ["prompt", "output", "finished"]),
    "background_shell_ended": ("idle", [], ["finished", "output", "finished"]),
    "subagent": ("idle", ["subagent"], ["prompt", "output", "finished"]),
    "subagent_dialog": ("blocked", ["subagent"], ["prompt", "output", "finished"]),
    "subagent_ended": ("idle", [], ["finished", "allowed", "output", "finished"]),
    "usage_limit": ("idle", [], ["prompt", "usage_limit"]),
    "api_error": ("idle", [], ["prompt", "error"]),
    "compacting": ("working", [], ["prompt", "error"]),
    "compacted": ("idle", [], ["prompt", "error"]),
    "question": ("blocked", [], ["prompt", "output"]),
    "answered": ("idle", [], ["prompt", "output", "allowed", "output", "finished"]),
    "cleared": ("idle", [], []),
}


@pytest.fixture
def claude(tmp_path):
    return Claude(tmp_path)


@pytest.mark.parametrize("moment", EXPECTED)
def test_each_recorded_moment_is_read_rightly(claude, moment):
    recorded = claude.lay_out(moment)
    status, background, ending = EXPECTED[moment]
    record_state = claude.read()
    assert (record_state.status, record_state.problem) == (status, None)
    assert record_state.session.id == recorded["status"]["sessionId"]
    assert [work.kind for work in record_state.background] == background
    assert [entry.kind for entry in record_state.history][-len(ending) :] == ending


def test_a_reader_that_followed_all_along_agrees_with_a_fresh_one_and_repeats_itself(claude):
    following = claude.reader()
    assert list(claude.moments) == list(EXPECTED)
    for moment in claude.moments:
        claude.lay_out(moment)
        record_state = following.read(READER_INPUT)
        assert record_state == claude.read(), moment
        assert following.read(READER_INPUT) == record_state


def test_only_a_persons_prompt_carries_a_nonce(claude):
    claude.lay_out("finished")
    other = "pw-ffffffffffff"
    claude.append({"type": "user", "message": {"content": other}, "origin": {"kind": "task-notification"}})
    claude.append({"type": "user", "message": {"content": other}, "isCompactSummary": True})
    claude.append({"type": "user", "message": {"content": f"<bash-stdout>{other}"}, "turnOrigin": "human"})
    claude.append({"type": "user", "message": {"content": [{"type": "tool_result", "content": other}]}})
    assert [entry.nonces for entry in claude.read().history if entry.nonces] == [(NONCE,)]


def test_each_dialog_has_its_own_mark(claude):
    marks = []
    for moment in ("permission_dialog", "second_dialog", "denied"):
        claude.lay_out(moment)
        marks.append(claude.read().dialog_mark)
    assert marks[0] and marks[1] and marks[0] != marks[1] and marks[2] is None


def test_an_approval_keeps_its_time_once_the_command_has_ended(claude):
    claude.lay_out("approved_command_running")
    early = claude.read().history
    claude.lay_out("stalled")
    assert claude.read().history == early


def test_idle_waits_for_the_transcript_to_say_how_the_turn_ended(claude):
    claude.lay_out("streaming")

    def read_just_after_the_end():
        """None if the machine was too slow for that."""
        ended_at, reader = time.time(), claude.reader()
        claude.change_status(status="idle", statusUpdatedAt=ended_at * 1000)
        status = reader.read(READER_INPUT).status
        return (ended_at, reader, status) if time.time() - ended_at < FLUSH_SECONDS / 2 else None

    ended_at, reader, status = until(read_just_after_the_end)
    assert status == "working"
    assert until(lambda: (status := reader.read(READER_INPUT).status) != "working" and status) == "idle"
    assert time.time() - ended_at >= FLUSH_SECONDS


def test_a_file_left_by_a_killed_claude_with_the_same_pid_does_not_count(claude):
    claude.lay_out("finished")
    record_state = claude.read(ticks="1")
    assert (record_state.session.id, record_state.status) == (None, None)
    assert "no status file" in record_state.problem


def test_claude_is_found_behind_a_wrapper_but_not_in_another_process_group(claude):
    claude.lay_out("finished")
    pid = claude.status["pid"]
    assert claude.read(pid=1, family=[1, pid]).status == "idle"
    assert claude.read(pid=1, family=[1]).session.id is None
    assert claude.read(pid=1, family=[1, pid], started_at=claude.status["startedAt"] / 1000 + 60).session.id is None


def test_the_agents_own_config_folder_and_a_transcript_under_another_project_name_are_found(claude):
    claude.lay_out("denied")
    next(claude.folder.glob("projects/*")).rename(claude.folder / "projects" / "shortened-1a2b")
    moved = claude.folder.rename(claude.home / "other [config]")
    assert claude.read(environ={"HOME": "/nowhere", "CLAUDE_CONFIG_DIR": str(moved)}).history[-1].kind == "denied"


def test_a_session_that_is_not_saved_has_no_history(claude):
    claude.lay_out("finished")
    next(claude.folder.glob("projects/*/*.jsonl")).unlink()
    assert claude.read().history is None


@pytest.mark.parametrize("change", [{"status": "dozing"}, {"sessionId": 7}, {"sessionId": "../../x"}, {"pid": None}])
def test_a_changed_status_format_is_a_problem_and_never_idle(claude, change):
    claude.lay_out("finished")
    reader = claude.reader()
    assert reader.read(READER_INPUT).status == "idle"
    claude.change_status(**change)
    record_state = reader.read(READER_INPUT)
    assert record_state.status is None
    assert "unknown format" in record_state.problem


@pytest.mark.parametrize("row", [{"type": "user", "text": "hi"}, {"type": "assistant", "message": 1}, {"kind": "user"}])
def test_a_changed_transcript_format_is_a_problem(claude, row):
    claude.lay_out("finished")
    claude.append({"type": "a-new-kind-of-row", "message": 1})
    assert claude.read().problem is None
    claude.append(row)
    assert "unknown format" in claude.read().problem


def test_a_background_command_is_named_and_dated_by_its_own_process(claude):
    claude.lay_out("background_shell")
    pid = os.getpid()
    claude.change_status(pid=pid)
    claude.status_file.rename(claude.status_file.with_name(f"{pid}.json"))
    before = time.time()
    with (
        subprocess.Popen(["cat", "-"], stdin=subprocess.PIPE, start_new_session=True, env={"CLAUDE_PID": str(pid)}),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True, env={"HOME": "/h"}),
    ):
        (work,) = claude.read(pid=pid).background
    assert work.name == "cat -"
    assert before - 0.05 <= work.started_at <= time.time()


def test_a_decision_speaks_only_for_the_dialog_of_its_own_call(claude):
    claude.lay_out("answered")
    seen = [
        claude.moments[name]["at"] for name in ("permission_dialog", "second_dialog", "subagent_dialog", "question")
    ]
    decisions = [entry for entry in claude.read().history if entry.kind in ("allowed", "denied")]
    assert [[at for at in seen if each.asked_at <= at <= each.at] for each in decisions] == [[at] for at in seen]


def test_what_is_left_of_a_dialog_just_after_its_answer_is_no_new_dialog(claude):
    claude.lay_out("approved_command_running")
    assert not claude.read().redrawing
    claude.change_status(statusUpdatedAt=(time.time() + 0.9) * 1000)
    assert claude.read().redrawing
    claude.change_status(status="waiting")
    assert not claude.read().redrawing


@pytest.mark.parametrize("moment", ["finished", "second_dialog", "denied", "subagent", "usage_limit"])
def test_the_start_of_a_long_transcript_is_read_only_for_a_job(claude, moment):
    claude.lay_out(moment)
    short, path = claude.read(), next(claude.folder.glob(f"projects/*/{claude.status['sessionId']}.jsonl"))

    def row(kind, text):
        return json.dumps({"type": kind, "timestamp": "2020-01-01T00:00:00Z", "message": {"content": text}}) + "\n"

    old_job = "pw-ffffffffffff"
    filler = (row("user", "Go on.") + row("assistant", "words " * 2000)) * 100
    path.write_text(row("user", old_job) + filler + path.read_text())
    reader = claude.reader()
    recent = reader.read(READER_INPUT)
    assert replace(recent, history=recent.history[-len(short.history) :]) == short
    assert (old_job,) not in [entry.nonces for entry in recent.history]
    assert reader.read(ReaderInput(READER_INPUT.title, old_job)).history[0].nonces == (old_job,)


def test_a_job_finds_the_plan_at_the_start_of_a_long_transcript(claude):
    claude.lay_out("finished")
    path, earlier = next(claude.folder.glob(f"projects/*/{claude.status['sessionId']}.jsonl")), str(uuid.uuid4())

    def row(kind, text, **more):
        return json.dumps({"type": kind, "timestamp": "2020-01-01T00:00:00Z", "message": {"content": text}} | more)

    turn = [row("user", "Go on."), row("assistant", "words " * 2000)]
    path.write_text("\n".join([row("user", f"See /x/{earlier}.jsonl", planContent="A plan."), *turn * 100, ""]))
    assert claude.reader().read(ReaderInput(READER_INPUT.title, NONCE)).handover == Handover(earlier, "plan")
