"""The tests of one agent share its pane, as a day's jobs would. `plain-NAME` is not started by `panewatch run`."""

import pytest

from tests.e2e.agents.real import real_agent
from tests.support.bed import make_bed


@pytest.fixture(scope="module")
def panes():
    """Starts each kind of agent when it is first needed, and again after a test that failed or ended it."""
    with make_bed() as bed:
        bed.attach()
        bed.configure("idle_seconds = 0.5\n")
        bed.watch("--commit")
        yield bed, {}
        assert "Traceback" not in bed.watcher_log.read_text()


@pytest.fixture
def agent(request, panes):
    bed, started = panes
    name = request.param.removeprefix("plain-")
    agent = started.pop(request.param, None) or bed.stack.enter_context(real_agent(bed, name, name == request.param))
    agent.kind, agent.job_id = request.param, None
    yield agent
    if agent.job_id and bed.job(agent.job_id).active:
        bed.run("cancel", agent.job_id, code=None)
    view = agent.look()
    if view and view.observation.state == "idle" and view.reading.draft == "":
        started[request.param] = agent
