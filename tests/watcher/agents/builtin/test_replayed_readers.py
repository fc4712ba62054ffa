"""The readers of Gemini CLI, OpenCode, Qwen Code and aider, on what those agents really wrote."""

import contextlib
import importlib
import json
import os
import re
import sqlite3
import subprocess
import time
from datetime import date, timedelta

import pytest

from fixtures.agents.replay import DATABASE, Replay
from fixtures.agents.samples import NONCE, SAMPLES
from policy.panes.identity import ProcessId
from watcher.agents.records.reader import AgentProcess, ReaderInput
from watcher.agents.records.turns import OPEN_TURN_SECONDS

WITH_SESSIONS = ["gemini", "opencode", "qwen"]
AGENTS = [*WITH_SESSIONS, "aider"]
LONG_AGO = 60
OTHER_NONCE = "pw-ffffffffffff"
# The moment: whether its turn is still open, and how the history ends.
EXPECTED = {
    "fresh": (False, []),
    "permission_dialog": (True, ["prompt", "output"]),
    "approved_command_running": (True, ["prompt", "output"]),
    "finished": (False, ["prompt", "output", "allowed", "output", "finished"]),
    "second_dialog": (True, ["finished", "prompt", "output"]),
    "denied": (False, ["prompt", "output", "denied"]),
    "stalled": (True, ["denied", "prompt"]),
    "interrupted_before_output": (False, ["prompt", "interrupted"]),
    "stalled_mid_text": (True, []),
    "interrupted": (False, ["interrupted"]),
    "api_error": (False, ["prompt", "error"]),
    "retried": (False, ["prompt", "output", "finished"]),
    "question": (True, ["prompt", "output"]),
    "answered": (False, ["prompt", "output", "allowed", "output", "finished"]),
    "compacted": (False, ["output", "finished"]),
    "prompted_after_clear": (False, ["prompt", "output", "finished"]),
}
QWEN_RECORDS_NO_END = {"interrupted_before_output": "interrupted", "interrupted": "interrupted", "api_error": "error"}


class Pane(Replay):
    def __init__(self, agent, folder, until, age_seconds=LONG_AGO):
        super().__init__(agent, folder, until, age_seconds)
        self.agent = agent

    def reader(self, *argv, started_at=None, pids=None):
        process = AgentProcess(
            ProcessId(os.getpid(), "start"),
            (self.agent, *argv),
            {"HOME": str(self.home)},
            str(self.workspace),
            started_at or self.started_at,
            lambda: self.pids if pids is None else pids,
        )
        return importlib.import_module(f"watcher.agents.builtin.{self.agent}.reader").open_reader(process)

    def read(self, *argv, nonce=None, title=None, **process):
        return self.reader(*argv, **process).read(ReaderInput(self.title if title is None else title, nonce))

    def chat(self):
        return min(self.home.rglob("chats/*.jsonl"), key=os.path.getmtime)

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.folder / DATABASE)) as database, database:
            return database.execute(statement, values).fetchall()


def moments(agent):
    return json.loads((SAMPLES / agent / "moments.json").read_text())["moments"]


def kinds(record_state):
    return [agent_event.kind for agent_event in record_state.history]


@contextlib.contextmanager
def another(program, folder):
    """A second copy of an agent, as the process table shows it."""
    with subprocess.Popen([program, "300"], executable="sleep", cwd=folder, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("moment", EXPECTED)
@pytest.mark.parametrize("agent", WITH_SESSIONS)
def test_each_moment_of_a_real_session_is_read_right(agent, moment, tmp_path):
    record_state = Pane(agent, tmp_path, moment).read(nonce=NONCE)
    is_open, ending = EXPECTED[moment]
    assert record_state.problem is None
    if agent == "qwen" and moment in QWEN_RECORDS_NO_END:
        assert (record_state.status, record_state.unfinished) == (None, QWEN_RECORDS_NO_END[moment])
        assert kinds(record_state)[-1] != "finished"
        return
    assert kinds(record_state)[len(record_state.history) - len(ending) :] == ending
    assert (record_state.unfinished is not None) == is_open
    assert record_state.status != ("idle" if is_open else "working")
    assert (record_state.dialog_mark is not None) == (agent == "qwen" or (is_open and not moment.startswith("stalled")))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_reader_that_follows_along_agrees_with_a_fresh_one_and_repeats_itself_when_nothing_is_new(agent, tmp_path):
    pane = Pane(agent, tmp_path, "fresh", age_seconds=3600)
    monitor = pane.reader()
    for moment in moments(agent):
        pane.advance(moment)
        reader_input = ReaderInput(pane.title, NONCE)
        record_state = monitor.read(reader_input)
        assert record_state == pane.read(nonce=NONCE), moment
        assert monitor.read(reader_input) == record_state


@pytest.mark.parametrize("agent", AGENTS)
def test_the_nonce_is_found_in_the_prompt_that_had_it_at_the_time_it_was_sent(agent, tmp_path):
    pane = Pane(agent, tmp_path, "retried")
    prompts = [agent_event for agent_event in pane.read().history if agent_event.kind == "prompt"]
    assert [prompt.nonces for prompt in prompts] == [(NONCE,), *[()] * 5]
    fresh = (moments(agent)["fresh"]["at"] - moments(agent)["retried"]["at"]) / 1000 + time.time() - LONG_AGO
    assert prompts[0].at == pytest.approx(fresh, abs=6)


@pytest.mark.parametrize("agent", WITH_SESSIONS)
def test_an_approval_spans_the_time_in_which_its_dialog_was_open(agent, tmp_path):
    pane = Pane(agent, tmp_path, "permission_dialog", age_seconds=0)
    seen_at, first_mark = time.time() - 1, pane.read().dialog_mark
    pane.advance("second_dialog")
    record_state = pane.read()
    (allowed,) = (agent_event for agent_event in record_state.history if agent_event.kind == "allowed")
    assert allowed.asked_at < seen_at < allowed.at
    assert (record_state.dialog_mark == first_mark) == (agent == "qwen")


def test_qwens_mark_does_not_change_when_its_record_catches_up_with_an_open_dialog(tmp_path):
    pane = Pane("qwen", tmp_path, "fresh")
    before = pane.read().dialog_mark
    pane.advance("permission_dialog")
    assert before is not None and pane.read().dialog_mark == before


@pytest.mark.parametrize("agent", WITH_SESSIONS)
def test_clear_mid_job_is_no_longer_the_jobs_session(agent, tmp_path):
    pane = Pane(agent, tmp_path, "compacted")
    bound = pane.read(nonce=NONCE).session.id
    pane.advance("cleared")
    cleared = pane.read(nonce=NONCE)
    pane.advance("prompted_after_clear")
    prompted = pane.read(nonce=NONCE)
    assert bound is not None and cleared.history == ()
    assert cleared.session.id != bound
    assert prompted.session.id not in (None, bound)
    assert cleared.session.id == prompted.session.id or cleared.session.awaits_prompt


@pytest.mark.parametrize("agent", WITH_SESSIONS)
def test_compacting_is_no_new_prompt(agent, tmp_path):
    names = list(moments(agent))
    pane = Pane(agent, tmp_path, names[names.index("compacted") - 1])
    before = pane.read()
    pane.advance("compacted")
    after = pane.read()
    assert kinds(after).count("prompt") == kinds(before).count("prompt")
    assert (after.session, after.status) == (before.session, "idle")


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_an_open_turn_counts_as_work_only_for_a_while(agent, tmp_path):
    stalled = moments(agent)["stalled"]
    since_last_line = (stalled["at"] - max(file["modified_at"] for file in stalled["files"].values())) / 1000
    assert Pane(agent, tmp_path / "now", "stalled", -since_last_line).read().status == "working"
    pane = Pane(agent, tmp_path / "soon", "stalled", OPEN_TURN_SECONDS - 1 - since_last_line)
    reader = pane.reader()
    eventually(lambda: reader.read(ReaderInput(pane.title)).status is None)


@pytest.mark.parametrize(("age_seconds", "status"), [(3 * OPEN_TURN_SECONDS, "working"), (LONG_AGO, None)])
def test_an_opencode_prompt_whose_turn_is_slow_to_start_counts_as_work_for_longer(age_seconds, status, tmp_path):
    pane = Pane("opencode", tmp_path, "stalled", age_seconds)
    pane.sql("DELETE FROM message WHERE time_created = (SELECT max(time_created) FROM message)")
    record_state = pane.read()
    assert (kinds(record_state)[-1], record_state.status) == ("prompt", status)


@pytest.mark.parametrize("agent", ["opencode", "qwen"])
def test_the_turn_ends_while_a_sub_agent_runs(agent, tmp_path):
    pane = Pane(agent, tmp_path, "subagent")
    record_state = pane.read()
    assert (record_state.status, [work.kind for work in record_state.background]) == ("idle", ["subagent"])
    assert record_state.background[0].started_at == pytest.approx(time.time() - LONG_AGO, abs=10)
    pane.advance("subagent_ended")
    assert pane.read().background == ()


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
@pytest.mark.parametrize(("age_seconds", "expected"), [(-LONG_AGO, ["touch c; sleep 8"]), (LONG_AGO, [])])
def test_a_background_shell_counts_while_it_lives_and_its_pid_used_again_does_not(
    agent, age_seconds, expected, tmp_path
):
    pane = Pane(agent, tmp_path, "background_shell", age_seconds)
    with another("sleep", tmp_path) as shell:
        pane.chat().write_text(re.sub(r"(PID|pid): \d+", rf"\1: {shell.pid}", pane.chat().read_text()))
        reader = pane.reader()
        assert [work.name for work in reader.read(ReaderInput("")).background] == expected
    assert reader.read(ReaderInput("")).background == ()


@pytest.mark.parametrize("agent", WITH_SESSIONS)
def test_a_turn_that_an_earlier_process_left_open_is_not_this_ones(agent, tmp_path):
    pane = Pane(agent, tmp_path, "stalled")
    session, restarted_at = pane.read().session.id, time.time() - 1
    for path in pane.home.glob(".qwen/sessions/*"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"startedAt": restarted_at * 1000}))
    record_state = pane.read("--resume", session, started_at=restarted_at)
    assert (record_state.session.id, record_state.status, record_state.history) == (session, "idle", ())


@pytest.mark.parametrize(
    ("agent", "pattern", "old", "new"),
    [
        ("gemini", "chats/*.jsonl", '"type":"gemini"', '"type":"model"'),
        ("gemini", "chats/*.jsonl", '"timestamp"', '"time"'),
        ("gemini", "chats/*.jsonl", '"status":"success"', '"status":"done"'),
        ("gemini", "chats/*.jsonl", '"startTime"', '"start"'),
        ("gemini", "logs.json", '"sessionId"', '"session"'),
        ("gemini", "projects.json", '"projects"', '"folders"'),
        ("qwen", "chats/*.jsonl", '"type":"assistant"', '"type":"model"'),
        ("qwen", "chats/*.jsonl", '"message"', '"body"'),
        ("qwen", "sessions/*.json", '"sessionId"', '"id"'),
    ],
)
def test_a_changed_file_format_is_a_problem(agent, pattern, old, new, tmp_path):
    pane = Pane(agent, tmp_path, "finished")
    (path,) = pane.home.rglob(pattern)
    path.write_text(path.read_text().replace(old, new))
    assert pane.read().problem


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE message RENAME TO messages",
        "ALTER TABLE session DROP COLUMN title",
        "UPDATE message SET data = replace(data, 'assistant', 'model')",
        "UPDATE part SET data = replace(data, 'completed', 'done')",
        "UPDATE part SET data = 'not json'",
        "UPDATE message SET data = 7",
    ],
)
def test_a_changed_database_is_a_problem(change, tmp_path):
    pane = Pane("opencode", tmp_path, "finished")
    pane.sql(change)
    assert "database cannot be read" in pane.read().problem


def test_the_database_is_never_written_or_made(tmp_path):
    pane = Pane("opencode", tmp_path, "finished")
    database = tmp_path / DATABASE
    before = database.read_bytes()
    assert pane.read().session.id and database.read_bytes() == before
    database.unlink()
    assert pane.read().problem and not database.exists()


def test_opencode_sessions_with_one_title_are_told_apart_only_by_a_nonce(tmp_path):
    pane = Pane("opencode", tmp_path, "compacted")
    own = pane.read().session.id
    pane.advance("prompted_after_clear")
    # Had another process opened the second session, the log would show another run.
    log = next(pane.home.rglob("opencode.log"))
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(line if own in line else re.sub(r"run=\w+", "run=other", line) for line in lines))
    assert pane.read(nonce=NONCE).session.id == own
    for nonce in (None, OTHER_NONCE):
        session = pane.read(nonce=nonce).session
        assert (session.id, session.reason, session.awaits_prompt) == (None, "session_ambiguous", True)


def test_opencode_is_found_by_a_title_that_is_cut_short_and_by_nonce_with_titles_off(tmp_path):
    pane = Pane("opencode", tmp_path, "finished")
    own, title = pane.read().session.id, "아주 긴 제목 100% " * 6
    pane.sql("UPDATE session SET title = ?", title)
    assert pane.read(title=f"OC | {title[:37]}…").session.id == own
    assert pane.read(title="a-host-name").session.id is None
    assert pane.read(title="a-host-name", nonce=NONCE).session.id == own
    assert pane.read(title="OC | Another pane's", nonce=NONCE).session.id is None


def test_gemini_started_beside_another_has_no_session_until_a_nonce_or_its_flag_names_one(tmp_path):
    recorded = json.loads((SAMPLES / "gemini" / "moments.json").read_text())
    lifetime = (recorded["moments"]["finished"]["at"] - recorded["started_at"]) / 1000
    pane = Pane("gemini", tmp_path, "finished", age_seconds=-lifetime - LONG_AGO)
    own = pane.read().session.id
    with another("gemini", pane.workspace):
        eventually(lambda: pane.read().session.id is None)
        assert pane.read(nonce=OTHER_NONCE).session.awaits_prompt
        assert pane.read(nonce=NONCE).session.id == pane.read("--session-id", own).session.id == own


def test_gemini_takes_neither_an_earlier_session_nor_one_opened_by_anothers_clear(tmp_path):
    pane = Pane("gemini", tmp_path, "cleared")
    assert pane.read(started_at=time.time() - LONG_AGO - 20).session.id is None


def test_gemini_takes_neither_of_two_sessions_opened_together(tmp_path):
    pane = Pane("gemini", tmp_path, "finished")
    chat, own = pane.chat(), pane.read().session.id
    chat.with_name(chat.name.replace(own[:8], "ffffffff")).write_text(chat.read_text().replace(own[:8], "ffffffff"))
    assert pane.read().session.id is None


def test_gemini_is_followed_after_another_removed_its_empty_chat_file(tmp_path):
    """Gemini then writes the file anew, with no header."""
    pane = Pane("gemini", tmp_path, "finished")
    whole = pane.read()
    pane.chat().write_text("".join(pane.chat().read_text().splitlines(keepends=True)[3:]))
    assert pane.read(nonce=NONCE) == whole
    assert pane.read().session.awaits_prompt


def test_gemini_after_resume_is_unnamed_until_the_next_prompt(tmp_path):
    pane = Pane("gemini", tmp_path, "finished")
    first = pane.read().session.id
    pane.advance("resumed")
    assert pane.read().session.awaits_prompt
    pane.advance("prompted_after_resume")
    record_state = pane.read()
    assert (record_state.session.id, kinds(record_state)[-3:]) == (first, ["prompt", "output", "finished"])


def test_qwen_takes_neither_another_process_file_nor_one_left_by_a_dead_process(tmp_path):
    pane = Pane("qwen", tmp_path, "finished")
    for record_state in (pane.read(pids=[1]), pane.read(started_at=time.time())):
        assert record_state.session.id is None and record_state.problem


@pytest.mark.parametrize(
    ("moment", "ending"),
    [
        ("permission_dialog", ["prompt", "output"]),
        ("approved_command_running", ["prompt", "output", "allowed"]),
        ("denied", ["prompt", "output", "denied"]),
        ("interrupted_before_output", ["prompt", "interrupted"]),
        ("interrupted", ["prompt", "interrupted"]),
        ("api_error", ["prompt", "error"]),
        ("retried", ["error", "prompt", "output"]),
    ],
)
def test_aiders_history_says_how_each_turn_went_and_names_no_session(moment, ending, tmp_path):
    record_state = Pane("aider", tmp_path, moment).read()
    assert (record_state.session, record_state.status, kinds(record_state)[-len(ending) :]) == (None, None, ending)


def test_aider_in_another_time_zone_has_the_same_history(tmp_path):
    pane = Pane("aider", tmp_path / "here", "denied")
    here = pane.read().history
    for path in pane.workspace.glob(".aider*"):
        written = path.stat()
        moved = re.sub(r"\d{4}-\d\d-\d\d(?= \d\d:)", _day_before, path.read_text())
        path.write_text(moved)
        os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert here and pane.read().history == here


def _day_before(found):
    return str(date.fromisoformat(found[0]) - timedelta(days=1))


def test_declining_to_add_output_to_aiders_chat_is_a_decision_but_no_setback(tmp_path):
    pane = Pane("aider", tmp_path, "finished")
    with (pane.workspace / ".aider.chat.history.md").open("a") as chat:
        chat.write("> Add command output to the chat? (Y)es/(N)o/(D)on't ask again [Yes]: n  \n")
    assert kinds(pane.read())[-2:] == ["allowed", "allowed"]


def test_aiders_history_is_not_used_once_another_aider_shares_it(tmp_path):
    pane = Pane("aider", tmp_path, "finished")
    assert pane.read().history
    assert pane.read(started_at=pane.started_at - 3600).history is None
    with another("aider", pane.workspace):
        eventually(lambda: pane.read().history is None)
