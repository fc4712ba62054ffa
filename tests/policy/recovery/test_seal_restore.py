"""When a seal that went with its work folder may be put back."""

import pytest
from msgspec.structs import replace

from policy.jobs.record import SealInvalidation
from policy.jobs.reports import ReportFiles
from policy.panes.identity import ProcessId, Session
from policy.panes.observations import AgentEvent
from policy.recovery.seal_restore import is_overtaken, may_put_back, rest_with_seal
from tests.support.values import BLOCKED, GENERATION, IDLE, RUNNING, SEALED, WORKING

RESTING = replace(IDLE, history=(AgentEvent("finished", 1005),))
WORKED_AGAIN = replace(IDLE, history=(*RESTING.history, AgentEvent("finished", 1009)))
UNKNOWN, EXITED = replace(IDLE, state="unknown"), replace(IDLE, state="exited")
OTHER_SESSION = replace(WORKED_AGAIN, session=Session("s-2", "launch"))
OTHER_PROCESS = replace(WORKED_AGAIN, generation=replace(GENERATION, agent=ProcessId(4, "boot:4")))
REST = rest_with_seal(RUNNING, RESTING, None)


def knowing(**facts):
    return replace(RUNNING, facts=replace(RUNNING.facts, **facts))


@pytest.mark.parametrize("observation", [WORKING, BLOCKED])
def test_work_ends_the_rest(observation):
    assert rest_with_seal(RUNNING, observation, REST) is None


@pytest.mark.parametrize("observation", [UNKNOWN, EXITED, OTHER_SESSION, OTHER_PROCESS])
def test_a_look_that_does_not_show_our_agent_neither_begins_nor_ends_a_rest(observation):
    assert rest_with_seal(RUNNING, observation, None) is None
    assert rest_with_seal(RUNNING, observation, REST) == REST


@pytest.mark.parametrize(
    ("job", "observation", "rest", "allowed"),
    [
        pytest.param(RUNNING, RESTING, REST, True, id="the same rest"),
        pytest.param(RUNNING, EXITED, REST, True, id="the agent has left since"),
        pytest.param(knowing(void=SealInvalidation("seal0", "new_prompt")), RESTING, REST, True, id="another is void"),
        pytest.param(knowing(void=SealInvalidation("seal1", "new_prompt")), RESTING, REST, False, id="it is void"),
        pytest.param(RUNNING, RESTING, None, False, id="no rest was seen"),
        pytest.param(RUNNING, WORKING, None, False, id="at work, and no rest was seen"),
        pytest.param(RUNNING, WORKING, REST, False, id="at work"),
        pytest.param(RUNNING, BLOCKED, REST, False, id="at a dialog"),
        pytest.param(RUNNING, UNKNOWN, REST, False, id="not in sight"),
        pytest.param(RUNNING, WORKED_AGAIN, REST, False, id="a turn between two looks"),
        pytest.param(knowing(follow_ups=1), RESTING, REST, False, id="a follow-up was sent"),
    ],
)
def test_a_seal_is_put_back_only_if_it_stood_and_no_work_followed(job, observation, rest, allowed):
    assert may_put_back(job, observation, "seal1", rest) is allowed


@pytest.mark.parametrize(
    ("observation", "files", "overtaken"),
    [
        (IDLE, SEALED, False),
        (IDLE, ReportFiles(), False),
        (UNKNOWN, replace(SEALED, seal=None), False),
        (IDLE, replace(SEALED, seal="seal2"), True),
        (IDLE, ReportFiles(sha256="cd" * 32), True),
        (IDLE, replace(SEALED, has_draft=True), True),
        (WORKING, SEALED, True),
        (BLOCKED, ReportFiles(), True),
    ],
)
def test_the_copy_is_overtaken_by_work_or_another_report_but_not_by_missing_files(observation, files, overtaken):
    assert is_overtaken(observation, files, SEALED.seal, SEALED.sha256) is overtaken
