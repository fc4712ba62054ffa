import pytest

from policy.instants import Instant
from policy.panes.identity import Session
from policy.panes.observations import AgentEvent, Dialog, Observation
from policy.panes.turn_end import Turn, follow

IDLE, WORKING, UNKNOWN, EXITED = (Observation(state, "rule") for state in ("idle", "working", "unknown", "exited"))


def menu(kind):
    return Observation("blocked", "rule", dialog=Dialog("d", kind, "", ()))


def recorded(kind, at):
    return Observation("idle", "rule", history=(AgentEvent(kind, at),))


def unprompted(session_id):
    return Observation("idle", "rule", session=Session(session_id, "native"), history=())


@pytest.mark.parametrize(
    ("looks", "ends"),
    [
        pytest.param([IDLE, IDLE, IDLE], [], id="idle all along"),
        pytest.param([WORKING, IDLE, IDLE, IDLE], [2], id="a plain turn"),
        pytest.param([WORKING, IDLE, WORKING, IDLE, IDLE], [4], id="a blink between two steps"),
        pytest.param([WORKING, UNKNOWN, UNKNOWN, IDLE, IDLE], [4], id="unknown is no end"),
        pytest.param([*[WORKING] * 200, *[unprompted("s")] * 3], [], id="a slow start is no turn"),
        pytest.param([WORKING, *[unprompted(None)] * 3], [], id="nor is a start with no session yet"),
        pytest.param([*[WORKING] * 200, *[unprompted(None)] * 3], [201], id="the record was not found"),
        pytest.param([WORKING, EXITED, IDLE, IDLE], [], id="an exit is no end"),
        pytest.param([menu("permission"), IDLE, IDLE], [2], id="only its dialog was seen"),
        pytest.param([menu("picker"), menu("trust"), IDLE, IDLE], [], id="menus outside a turn"),
        pytest.param([IDLE, *[recorded("finished", 100.5)] * 3], [1], id="between two looks"),
        pytest.param([WORKING, *[recorded("error", 100.5)] * 3], [1], id="screen and record tell of one end"),
        pytest.param([WORKING, IDLE, IDLE, recorded("finished", 100.5)], [2], id="the record comes late"),
        pytest.param([recorded("finished", 99)] * 2, [], id="it ended before we came"),
        pytest.param([*[IDLE] * 60, recorded("finished", 105)], [], id="a resumed session"),
    ],
)
def test_each_turn_ends_once(looks, ends):
    turn, found = Turn(told_until=100), []
    for second, observation in enumerate(looks):
        turn, ended = follow(turn, observation, Instant(100 + second, second, "boot"), idle_seconds=1, started_at=99)
        found += [second] * ended
    assert found == ends
