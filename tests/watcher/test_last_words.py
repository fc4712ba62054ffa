"""Last words stay bounded text, and leave the machine only when they may."""

import msgspec
import pytest

from policy.gate.watch_state import Timing
from policy.instants import Instant
from policy.panes.identity import Generation, ProcessId
from policy.panes.observations import AgentEvent, Observation
from watcher.agents.records.reader import RecordState
from watcher.agents.tracker import View
from watcher.alerts.alert import Alert, with_row
from watcher.mcp import results
from watcher.messaging.mqtt import wire
from watcher.operations.panes.listing import describe_turn
from watcher.operations.panes.notes import with_note
from watcher.panes.backend import Pane
from watcher.registry.state import PaneRow, Snapshot
from watcher.text import has_controls

ENDED = Alert(event="turn_ended", title="It ended", next="", host="h", timestamp="")


def row_after(words, ending="finished", **more):
    process, history = ProcessId(1, "1"), (AgentEvent("prompt", 1), AgentEvent(ending, 2))
    observation = Observation("idle", "screen", Generation(process, process, process), history=history, **more)
    turn = describe_turn(
        View(Pane(id="%1", server_pid=1, pid=1), observation, record_state=RecordState(last_words=words)), None, False
    )
    fixed = {"pane": "%1", "location": "0:0.0", "agent": "claude", "background": False, "job_id": None, "dialog": None}
    return with_note(PaneRow(state="idle", reason="screen", turn=turn, window="auth", **fixed), None)


@pytest.mark.parametrize(
    "start", ["x" * 10**6, "\x1b]0;title\x07\x1b[2J\r\x00\ud800" * 500, "#(touch x) %H [red]\n"], ids=len
)
def test_whatever_came_before_the_question_is_bounded_text(start):
    row = row_after(f"{start} Stripe or Adyen?")
    shown = row.turn.last_words, row.note, with_row(ENDED, row).detail, results.Pane.of(row).turn.last_words
    assert all(text.endswith("Stripe or Adyen?") and len(text) <= 1000 and not has_controls(text) for text in shown)


@pytest.mark.parametrize("words", [None, "", " \n "])
def test_no_words_are_null(words):
    row = row_after(words)
    assert (row.turn.ended_at, row.turn.last_words, row.note, with_row(ENDED, row).detail) == (2, None, None, None)


def test_a_usage_limit_comes_with_its_reset():
    row = row_after(None, "usage_limit", setback="usage_limit", resets_at=86400 * 45.5)
    assert row.note.startswith("usage limit, resets at ") and "Feb" in row.note and "Feb" in with_row(ENDED, row).title


@pytest.mark.parametrize("share_text", [False, True])
def test_the_broker_gets_them_only_when_text_is_shared(share_text):
    fixed = {"pid": 1, "completes_all": False, "timing": Timing(1, 1), "address": "", "trouble": None, "jobs": {}}
    snapshot = Snapshot(written=Instant(0, 0, ""), panes=(row_after("A secret."),), **fixed)
    sent = msgspec.json.encode(wire.sight(snapshot, [], share_text))
    assert (b"secret" in sent) == share_text and b"auth" in sent
