"""The parsers that we wrote, each as a function of bytes that may raise nothing, with real inputs to start from."""

import json
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fixtures.screens import PROFILES, recorded
from policy.jobs.requests import Refusal
from policy.jobs.transitions import decide
from tests.fuzz import declared, lists, results
from tests.support.values import GENERATION, MANIFEST, RUNNING, START
from watcher.agents.builtin.aider import reader as aider
from watcher.agents.builtin.claude import transcript as claude_transcript
from watcher.agents.builtin.codex import rollout as codex_rollout
from watcher.agents.builtin.gemini import chat as gemini_chat
from watcher.agents.builtin.qwen import chat as qwen_chat
from watcher.agents.combine import combine
from watcher.agents.records.jsonlines import Followed
from watcher.agents.records.reader import RecordState
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Cursor, Screen
from watcher.context import Context
from watcher.errors import Unreachable
from watcher.messaging.envelopes import open_event
from watcher.panes import tmux
from watcher.panes.kernel import SystemKernel
from watcher.registry.keys import sign
from watcher.registry.root import Root
from watcher.reports.stabiliser import parse_manifest

RECORDS = Path(__file__).parents[2] / "fixtures" / "records"
AGENTS = sorted(PROFILES)
LEDGERS = {
    "aider": aider._Chat,
    "claude": claude_transcript.Transcript,
    "codex": codex_rollout.Rollout,
    "gemini": partial(gemini_chat.Chat, 0, SystemKernel()),
    "qwen": partial(qwen_chat.Chat, 0, SystemKernel()),
}
EVENT = {"job_id": "3fa9c21e", "attempt_id": 1, "event": "progress", "seq": 1, "timestamp": "2026-01-01T00:00:00Z"}


@cache
def scratch():
    return tempfile.TemporaryDirectory()


@cache
def engine():
    return Context(Root(Path(scratch().name)), "").engine


def tmux_replies(data):
    text = data.decode(errors="replace")
    for row in text.split("\n"):
        with suppress(Unreachable):
            assert tmux.parse_row(row).id.startswith("%")
    assert all(pane[1:].isdigit() for pane in tmux.split_captures(text, "mark"))


def screens(data):
    agent, x, y = data[:3].ljust(3, b"\0")
    title, _, text = data[3:].decode(errors="replace").partition("\n")
    reading = classify(PROFILES[AGENTS[agent % len(AGENTS)]], Screen(text, title, Cursor(x, y, True)))
    assert (reading.state == "blocked") == (reading.menu is not None)
    assert reading.state != "idle" or reading.rule
    msgspec.json.encode(combine(reading, RecordState(), GENERATION, None, frozenset()))


def records(data):
    path = Path(scratch().name) / "record"
    path.write_bytes(data[1:])
    Followed(str(path), list(LEDGERS.values())[sum(data[:1]) % len(LEDGERS)]).refresh()


def envelopes(data):
    with suppress(ValueError, RecursionError):
        parse_manifest(data)
    assert isinstance(open_event(engine(), RUNNING, data, lambda *_: False), Refusal)
    # Signed, the same fields reach the rest of the parser and the table.
    try:
        fields = msgspec.json.decode(data, type=dict)
        data = msgspec.json.encode({**fields, "signature": sign(engine().keys.attempt(RUNNING, 1), fields)})
    except (ValueError, RecursionError):
        return
    request = open_event(engine(), RUNNING, data, lambda *_: False)
    if not isinstance(request, Refusal):
        job = decide(replace(RUNNING, require=("report",)), request, START).job
        assert job.status != "completed" and msgspec.json.decode(msgspec.json.encode(job), type=type(job)) == job


def _screen_seeds():
    for shot in recorded("*/*80x24", "*/*45x20"):
        screen = shot.screen()
        yield bytes([AGENTS.index(shot.agent), 2, 20]) + f"{screen.title}\n{screen.text}".encode()


def _record_seeds():
    for number, agent in enumerate(LEDGERS):
        files = [path.read_text().splitlines(keepends=True) for path in (RECORDS / agent).rglob("*.jsonl")]
        moments = json.loads((RECORDS / agent / "moments.json").read_text())
        for moment in moments["moments"].values() if not files else ():
            files += [file["lines"] for file in moment["files"].values() if file]
        for lines in files:
            yield from (bytes([number]) + "".join(lines[at : at + 4]).encode() for at in range(0, len(lines), 4))


TARGETS = {
    **declared.TARGETS,
    **lists.TARGETS,
    **results.TARGETS,
    "tmux": (tmux_replies, lambda: [b"%1 10 20 0010 1700000000 80x24 0 3 /dev/pts/1\tmain:0.0\tt\n", b"a\nmark 1\n"]),
    "screens": (screens, _screen_seeds),
    "records": (records, _record_seeds),
    "envelopes": (
        envelopes,
        lambda: map(msgspec.json.encode, (EVENT, EVENT | {"event": "error", "detail": "x"}, MANIFEST)),
    ),
}
