import contextlib
import json
import os
import sqlite3
import subprocess
import time

import pytest

from fixtures.agents.launch import write
from fixtures.agents.samples import NONCE, SAMPLES, Sample
from policy.panes.identity import ProcessId
from watcher.agents.builtin.codex.reader import open_reader
from watcher.agents.records.reader import AgentProcess, ReaderInput

OTHER = "01a2ffff-0000-7000-8000-000000000000"
# The moment: status, the kinds of background work, and how the history ends.
EXPECTED = {
    "permission_dialog": ("working", [], ["prompt", "output"]),
    "approved_command_running": ("working", [], ["prompt", "output"]),
    "stalled": ("working", [], ["prompt", "output"]),
    "finished": ("idle", [], ["prompt", "output", "prompt", "output", "finished"]),
    "second_dialog": ("working", [], ["finished", "prompt", "output"]),
    "denied": ("idle", [], ["prompt", "output", "interrupted"]),
    "streaming": ("working", [], ["interrupted", "prompt", "output"]),
    "interrupted": ("idle", [], ["prompt", "output", "interrupted"]),
    "interrupted_before_output": ("idle", [], ["prompt", "interrupted"]),
    "background_shell_ended": ("idle", [], ["prompt", "output", "finished"]),
    "subagent": ("idle", ["subagent"], ["prompt", "output", "finished"]),
    "subagent_dialog": ("idle", ["subagent"], ["prompt", "output", "finished"]),
    "subagent_ended": ("idle", [], ["prompt", "output", "finished"]),
    "usage_limit": ("idle", [], ["prompt", "usage_limit"]),
    "api_error": ("idle", [], ["prompt", "error"]),
    "compacting": ("working", [], ["prompt", "error"]),
    "compacted": ("idle", [], ["prompt", "error"]),
    "question": ("working", [], ["prompt", "output"]),
    "answered": ("idle", [], ["prompt", "output", "allowed", "output", "finished"]),
}


class Codex(Sample):
    def __init__(self, home):
        super().__init__("codex", home)
        self.home = home
        self.thread = self.moments["fresh"]["locks"][0].removesuffix(".lock")
        self.id_title = f"Ready | {self.thread[:29]}..."

    def reader(self, family=(), started_at=0.0, argv=("codex",)):
        environ = {"HOME": str(self.home)}
        return open_reader(AgentProcess(ProcessId(1, "b:1"), argv, environ, "/", started_at, lambda: [*family]))

    def read(self, title=None, nonce=None, **process):
        return self.reader(**process).read(ReaderInput(title or self.id_title, nonce))

    @property
    def rollout(self):
        return next(self.folder.glob(f"sessions/*/*/*/*{self.thread}.jsonl"))

    def append(self, path, *rows):
        with path.open("a") as file:
            file.writelines(json.dumps({"timestamp": "2030-01-01T00:00:00Z"} | row) + "\n" for row in rows)

    def load_other_thread(self, name=None):
        write(self.folder / "thread-writer-locks" / f"{OTHER}.lock", "")
        if name:
            self.append(self.folder / "session_index.jsonl", {"id": OTHER, "thread_name": name})

    def land_log(self):
        with contextlib.closing(sqlite3.connect(self.folder / "logs_2.sqlite")) as log, log:
            log.execute("CREATE TABLE logs (ts, ts_nanos, target, thread_id, feedback_log_body)")
            rows = json.loads((SAMPLES / "codex" / "log_rows.json").read_text())
            log.executemany("INSERT INTO logs VALUES (?, ?, ?, ?, ?)", rows)

    def lengthen(self, by_turns=100):
        turn = [event("task_started", turn_attribution={}), event("note", text="words " * 2000), event("task_complete")]
        self.append(self.rollout, *turn * by_turns)


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


@pytest.fixture
def codex(tmp_path):
    return Codex(tmp_path)


@pytest.mark.parametrize("moment", EXPECTED)
def test_each_recorded_moment_is_read_rightly(codex, moment):
    title = codex.lay_out(moment)["title"]
    status, background, ending = EXPECTED[moment]
    record_state = codex.read()
    assert (record_state.session.id, record_state.status, record_state.problem) == (codex.thread, status, None)
    assert [work.kind for work in record_state.background or ()] == background
    assert [entry.kind for entry in record_state.history][-len(ending) :] == ending
    assert record_state.history[0].nonces == (NONCE,)
    assert record_state.compacting == (moment == "compacting")
    assert codex.read(title) == record_state, "a plain Codex is found by the name in its title"


def test_a_reader_that_followed_all_along_agrees_with_a_fresh_one_and_repeats_itself(codex):
    following = codex.reader()
    for moment in codex.moments:
        reader_input = ReaderInput(codex.lay_out(moment)["title"], NONCE)
        record_state = following.read(reader_input)
        assert record_state == codex.read(reader_input.title, NONCE), moment
        assert following.read(reader_input) is record_state


def test_a_plain_codex_has_no_session_until_its_first_prompt(codex):
    codex.lay_out("fresh")
    assert codex.read("ws", NONCE).session.awaits_prompt
    assert codex.read().session.id == codex.thread
    codex.lay_out("permission_dialog")
    assert codex.read("ws", NONCE).session.id == codex.thread
    assert codex.read("ws", "pw-ffffffffffff").session.id is None, "another pane's job"


def test_clear_in_a_plain_codex_ends_the_session(codex):
    moment = codex.lay_out("cleared")
    assert f"{codex.read(moment['title'], NONCE).session.id}.lock" == moment["locks"][-1]
    codex.load_other_thread()
    record_state = codex.read(moment["title"], NONCE)
    assert (record_state.session.id, record_state.session.awaits_prompt, record_state.history) == (None, False, None)


def test_another_panes_new_thread_changes_nothing_unless_it_could_be_this_panes(codex):
    title = codex.lay_out("finished")["title"]
    codex.load_other_thread("Another job")
    assert codex.read(title, NONCE).session.id == codex.thread
    assert codex.read("Another job | ws", NONCE).session.id == OTHER
    codex.load_other_thread(title.removesuffix(" | ws"))
    assert codex.read(title, NONCE).session.id is None


def test_a_long_name_is_cut_short_in_the_title(codex):
    codex.lay_out("finished")
    codex.load_other_thread("A name that goes on | and on and on")
    assert codex.read("[ ! ] Action Required | A name that goes on | and on... | ws").session.id == OTHER


def test_late_decisions_take_their_place_in_the_history(codex):
    codex.lay_out("subagent_ended")
    codex.land_log()
    kinds = " ".join(entry.kind for entry in codex.read().history)
    assert kinds.startswith("prompt output allowed prompt output finished prompt output denied interrupted ")
    assert kinds.endswith(" finished allowed"), "the sub-agent's dialog"


def test_a_log_that_lands_after_the_turn_is_still_seen_and_a_changed_one_gives_no_decision(codex):
    codex.lay_out("finished")
    write(codex.folder / "logs_2.sqlite", "not a database")
    reader, reader_input = codex.reader(), ReaderInput(codex.id_title)
    assert "allowed" not in [entry.kind for entry in reader.read(reader_input).history]
    write(codex.folder / "logs_2.sqlite", "")
    codex.land_log()
    assert "allowed" in [entry.kind for entry in reader.read(reader_input).history]


def test_each_dialog_has_its_own_mark_even_within_one_call(codex):
    marks = []
    for moment in ("permission_dialog", "second_dialog"):
        codex.lay_out(moment)
        marks.append(codex.read().dialog_mark)
    ended = {"type": "CommandExecution"}
    codex.append(codex.rollout, event("item_completed", item=ended, started_at_ms=1))
    assert codex.read().dialog_mark == marks[1], "an earlier turn's command has ended"
    codex.append(codex.rollout, event("item_completed", item=ended, started_at_ms=2e12))
    assert len({None, *marks, codex.read().dialog_mark}) == 4


def test_a_rewound_conversation_goes_on_in_a_new_file(codex):
    codex.lay_out("finished")
    reader, reader_input = codex.reader(), ReaderInput(codex.id_title)
    before = reader.read(reader_input)
    prompt = event("item_completed", item={"type": "UserMessage", "content": [{"text": "again"}]})
    codex.append(codex.rollout.with_stem(f"{codex.rollout.stem}_{OTHER}"), event("task_started"), prompt)
    after = reader.read(reader_input)
    assert (after.status, after.history[:-1], after.history[-1].kind) == ("working", before.history, "prompt")
    assert after == codex.read()


def test_a_turn_cut_short_by_a_kill_is_over_once_the_thread_is_resumed(codex):
    moment = codex.lay_out("stalled")
    assert codex.read().shared_daemon
    with (codex.folder / "thread-writer-locks" / f"{codex.thread}.lock").open():
        record_state = codex.read(family=[os.getpid()], started_at=moment["at"])
    assert (record_state.status, record_state.history[-1].kind, record_state.shared_daemon) == (
        "idle",
        "interrupted",
        False,
    )


def test_the_start_of_a_long_rollout_is_read_only_for_a_job(codex):
    codex.lay_out("finished")
    codex.lengthen()
    reader = codex.reader()
    assert (NONCE,) not in [entry.nonces for entry in reader.read(ReaderInput(codex.id_title)).history]
    assert reader.read(ReaderInput(codex.id_title, NONCE)).history[0].nonces == (NONCE,)


def test_a_sub_agent_of_many_turns_ago_still_counts(codex):
    codex.lay_out("subagent")
    codex.lengthen()
    assert [work.kind for work in codex.read().background] == ["subagent"]


@pytest.mark.parametrize("turns_since", [0, 100])
def test_only_this_threads_commands_are_its_background_work(codex, turns_since):
    codex.lay_out("background_shell")
    codex.lengthen(turns_since)
    write(codex.folder / "app-server-daemon" / "daemon.pid", json.dumps({"pid": os.getpid()}))

    def command(*argv, thread):
        env = {"CODEX_THREAD_ID": thread, "CODEX_TOOL_CALL_ID": "exec-1"}
        return subprocess.Popen(argv, stdin=subprocess.PIPE, start_new_session=True, env=env)

    reader, reader_input, before = codex.reader(), ReaderInput(codex.id_title), time.time()
    with command("cat", thread=OTHER):
        with command("cat", "-", thread=codex.thread):
            (work,) = reader.read(reader_input).background
        assert reader.read(reader_input).background is None
    assert (work.kind, work.name) == ("shell", "cat -")
    assert work.started_at >= before - 0.05


@pytest.mark.parametrize("row", [{"kind": "x"}, event("item_completed"), event("task_complete", error="boom")])
def test_a_changed_format_is_a_problem(codex, row):
    codex.lay_out("finished")
    codex.append(codex.rollout, event("a_new_event"), {"type": "a_new_row", "payload": 1})
    assert codex.read().problem is None
    codex.append(codex.rollout, row)
    assert "unknown format" in codex.read().problem


def test_a_decision_speaks_only_for_the_dialog_of_its_own_call(codex):
    codex.lay_out("answered")
    codex.land_log()
    seen = [codex.moments[name]["at"] for name in ("permission_dialog", "second_dialog", "subagent_dialog", "question")]
    decisions = [entry for entry in codex.read().history if entry.kind in ("allowed", "denied")]
    assert [[at for at in seen if each.asked_at <= at <= each.at] for each in decisions] == [[at] for at in seen]


def test_a_codex_that_has_no_thread_yet_is_still_starting(codex):
    reader, reader_input = codex.reader(started_at=time.time() - 1), ReaderInput("")
    assert reader.read(reader_input).status == "working"
    assert codex.read("ws", started_at=time.time() - 3600).status is None
    codex.lay_out("fresh")
    assert reader.read(reader_input).status is None


def test_the_thread_of_a_codex_that_started_beside_it_does_not_end_its_start(codex):
    process = {"started_at": time.time() - 1, "family": [os.getpid()], "argv": ("codex", "--no-daemon")}
    codex.lay_out("fresh")
    assert codex.read("ws", **process).status == "working"
    with (codex.folder / "thread-writer-locks" / f"{codex.thread}.lock").open():
        assert codex.read("ws", **process).status is None
