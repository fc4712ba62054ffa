"""An agent that a user adds with a profile alone, record and all."""

import json
import os
import subprocess
import sys
import time

import pytest

from policy.panes.identity import ProcessId
from tests.support.waiting import until
from tests.watcher.agents.records.robo import ROBO
from watcher.agents.catalog import load_profiles
from watcher.agents.records.jsonlines import stamp
from watcher.agents.records.reader import AgentProcess, ReaderInput
from watcher.agents.tracker import open_builtin_reader
from watcher.errors import BadInput

NONCE = "pw-0123456789ab"


class Robo:
    def __init__(self, home, profile=ROBO, launch_uuid=None, **environ):
        (home / "robo.toml").write_text(profile)
        self.home, self.cwd = home, home / "my work"
        self.cwd.mkdir(exist_ok=True)
        self.folder = home / ".robo" / str(self.cwd).strip("/").replace("/", "-")
        self.folder.mkdir(parents=True, exist_ok=True)
        pid, environ = os.getpid(), {"HOME": str(home), **environ}
        process = AgentProcess(
            ProcessId(pid, ""), (), environ, str(self.cwd), time.time(), lambda: [pid], launch_uuid=launch_uuid
        )
        self.reader = open_builtin_reader(load_profiles(home)["robo"], process)

    def write(self, kind, session="one", **fields):
        """Later than every other file, as the file system's clock tells it."""
        path = self.folder / f"2026_{session}.jsonl"
        latest = max((stamp(other)[2] for other in self.folder.iterdir()), default=0)
        with path.open("a") as file:
            print(json.dumps({"type": kind, "at": time.time() * 1000, **fields}), file=file)
        until(lambda: path.touch() or stamp(path)[2] > latest)

    def prompt(self, text=NONCE, session="one"):
        self.write("user", session, parts=[{"text": text}])

    def read(self, nonce=NONCE, rule=None):
        return self.reader.read(ReaderInput("", nonce, rule))

    def kinds(self):
        return [entry.kind for entry in self.read().history]


@pytest.fixture
def robo(tmp_path):
    return Robo(tmp_path)


def test_a_turn_is_followed_from_its_prompt_to_its_last_words(robo):
    assert robo.read().session.awaits_prompt
    robo.prompt(f"Do it. {NONCE}")
    robo.write("user", synthetic=True, parts="a reminder")
    robo.write("reply", calls=[1], parts=[{"text": "Looking."}])
    record_state = robo.read()
    assert (record_state.session.id, record_state.status, record_state.last_prompt) == (
        "one",
        "working",
        f"Do it. {NONCE}",
    )
    robo.write("reply", calls=[], parts=[{"thought": "Hm."}, {"text": "Done."}])
    assert (robo.read().status, robo.read().last_words) == ("idle", "Done.")
    assert robo.kinds() == ["prompt", "output", "finished"]
    assert robo.read() == robo.read()


@pytest.mark.parametrize(
    ("row", "kind", "passing"),
    [
        ({"kind": "cancel"}, "interrupted", False),
        ({"kind": "no", "id": "a"}, "denied", False),
        ({"kind": "error", "error": {"code": 401, "words": "bad key"}}, "error", False),
        ({"kind": "error", "error": {"code": 503, "words": "later"}}, "error", True),
        ({"kind": "error", "error": {"words": "429 Your quota is spent"}}, "usage_limit", False),
    ],
)
def test_a_setback_ends_the_turn_and_no_closing_row_makes_it_good(robo, row, kind, passing):
    robo.prompt()
    robo.write(**row)
    robo.write("abort")
    robo.write("end")
    record_state = robo.read()
    assert (record_state.status, record_state.history[-1].kind, record_state.history[-1].passing) == (
        "idle",
        kind,
        passing,
    )


def test_a_failed_request_is_no_setback_once_it_has_been_tried_again(robo):
    robo.prompt()
    robo.write("retry", words="500 oops")
    assert (robo.read().unfinished, robo.read().failure.passing) == ("error", True)
    robo.write("reply", parts="Recovered.")
    assert (robo.kinds(), robo.read().failure) == (["prompt", "output", "finished"], None)


def test_dialogs_are_paired_with_their_decisions(robo):
    robo.prompt()
    robo.write("ask", id="a")
    robo.write("ask", id="b")
    assert (robo.read().status, robo.read().dialog_mark) == ("blocked", "a")
    robo.write("yes", id="a")
    assert (robo.read().status, robo.read().dialog_mark) == ("blocked", "b")
    robo.write("skip", id="b")
    assert (robo.read().status, robo.kinds()) == ("working", ["prompt", "allowed", "denied"])


def test_background_work_outlives_the_turn(robo):
    robo.prompt()
    robo.write("spawn", id="s", name="Side task")
    robo.write("end")
    assert [(work.kind, work.name) for work in robo.read().background] == [("subagent", "Side task")]
    robo.write("reap", id="s")
    assert robo.read().background == ()


@pytest.mark.parametrize(("flag", "status"), [("false", None), ("true", "working")])
def test_a_silent_turn_is_work_only_if_every_turn_has_an_end(tmp_path, monkeypatch, flag, status):
    robo = Robo(tmp_path, ROBO.replace('time = "at"', f'time = "at"\nends_every_turn = {flag}'))
    robo.prompt()
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert robo.read().status == status


def test_a_row_with_no_time_is_a_changed_format(robo):
    robo.prompt()
    robo.write("end", at=None)
    assert "`at` is not a time" in robo.read().problem


def test_the_only_session_in_the_folder_may_be_a_neighbours(robo):
    robo.prompt("typed by someone")
    assert (robo.read(None).session.id, robo.read(None).session.reason) == (None, "session_ambiguous")


def test_a_prompt_that_two_sessions_took_names_neither(robo):
    robo.prompt(session="one")
    robo.prompt(session="two")
    assert robo.read().session.id is None


def test_a_new_session_is_noticed_long_after_the_last_change_to_the_jobs(robo, monkeypatch):
    robo.prompt()
    assert robo.read().session.id == "one"
    robo.write("start", session="two")
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert robo.read().session.reason == "session_ambiguous"


def test_the_id_from_run_holds_until_another_session_is_written(tmp_path):
    robo = Robo(tmp_path, launch_uuid="one")
    robo.prompt("typed")
    assert robo.read(None).session.id == "one"
    robo.prompt("typed", "two")
    assert robo.read(None).session.id is None


def test_a_job_keeps_its_session_beside_a_neighbour_and_only_then(robo):
    robo.prompt()
    robo.prompt("typed", "two")
    assert robo.read().session.id is None
    program = robo.home / "robo"
    program.write_text("input()")
    with subprocess.Popen([sys.executable, program], cwd=robo.cwd, stdin=subprocess.PIPE, process_group=0) as other:
        until(lambda: robo.read(rule=str(time.time())).session.id == "one")
        other.communicate(b"\n")


def test_a_new_session_on_screen_ends_the_tie(robo):
    robo.prompt()
    assert robo.read().session.id == "one"
    assert robo.read(rule="blank").session.id is None
    assert robo.read(rule="busy").session.id is None


def test_a_claim_names_the_session_before_any_prompt_and_a_newer_one_takes_over(tmp_path):
    robo = Robo(tmp_path, ROBO.replace('time = "at"', 'time = "at"\nclaim = "{cwd}/{session}.{pid}.lock"'))
    (robo.folder / f"theirs.{os.getpid() + 1}.lock").touch()
    (robo.folder / f"one.{os.getpid()}.lock").touch()
    assert (robo.read(None).session.id, robo.read(None).history) == ("one", ())
    robo.prompt("typed")
    assert robo.read(None).last_prompt == "typed"
    until(lambda: (robo.folder / f"two.{os.getpid()}.lock").touch() or robo.read().session.id == "two")
    assert robo.read(None).session.awaits_prompt


def test_the_agents_own_variable_moves_the_folder(tmp_path):
    robo = Robo(tmp_path, ROBO_HOME=str(tmp_path / "elsewhere"))
    robo.prompt()
    assert robo.read().session.id is None
    (tmp_path / ".robo").rename(tmp_path / "elsewhere")
    assert robo.read().session.id == "one"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{session}", "{id}", ["records.log.file", "{id}"]),
        ("_{session}", "", ["records.log.file", "{session} once"]),
        ('"{cwd}/', '"~/', ["records.log.file", "relative"]),
        ("$ROBO_HOME", "$", ["records.log.folders", "variable"]),
        ('time = "at"', "", ["records.log", "`time`"]),
        ('"interrupted"', '"stopped"', ["records.log.rows.abort.means", "'stopped'"]),
        ('when.type = "end"', "when = {}", ["records.log.rows.end.when"]),
        ('when.type = "end"', 'when.type = "end", txt = "x"', ["records.log.rows.end", "txt"]),
        ('true, text = "parts.text"', "true", ["records.log.rows.prompt.text"]),
        ('"work_ended"', '"nothing"', ["records.log.rows.spawn.means", "work_ended"]),
        ('["blank"]', '["blanc"]', ["records.log.new_session_rules", "'blanc'"]),
        ("process.programs", 'extends = "nobody"\nprocess.programs', ["extends", "'nobody'", "claude"]),
        ("process.programs", 'extends = "robo"\nprocess.programs', ["extends", "circle"]),
    ],
)
def test_a_bad_description_is_refused_with_file_key_and_cause(tmp_path, old, new, words):
    with pytest.raises(BadInput) as refusal:
        Robo(tmp_path, ROBO.replace(old, new))
    assert all(word in str(refusal.value) for word in ["robo.toml", *words]), refusal.value


def test_a_profile_extends_another_in_all_but_its_programs(tmp_path):
    (tmp_path / "a-fork.toml").write_text('extends = "robo"\nrecords.log.folders = ["~/.fork"]')
    (tmp_path / "robo.toml").write_text(f'extends = "qwen"\n{ROBO}')
    profiles = load_profiles(tmp_path)
    fork = profiles["a-fork"]
    assert (fork.process.programs, fork.tested_version, fork.records.log.folders) == ((), None, ("~/.fork",))
    assert (fork.records.log.rows, fork.screen.box) == (profiles["robo"].records.log.rows, profiles["qwen"].screen.box)
