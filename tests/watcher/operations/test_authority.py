"""Telling callers apart under a shared daemon, where the process tree names the wrong agent."""

import os
import subprocess
from contextlib import nullcontext
from dataclasses import replace

import pytest
from msgspec import structs

from policy.panes.identity import Session
from tests.support.bed import until
from tests.support.mac_kernel import MacKernel
from watcher.agents.records.reader import RecordState
from watcher.errors import Refused
from watcher.operations import authority


@pytest.mark.parametrize(
    ("environ", "stated", "own"),
    [
        ({"THREAD": "its"}, [], True),
        ({"THREAD": "sub-agent", "SESSION": "its"}, [], True),
        ({}, ["sub-agent", "its"], True),
        ({"THREAD": "other", "SESSION": "other"}, [], False),
        ({}, ["other"], False),
        ({}, [], True),
    ],
)
def test_a_descendant_is_another_caller_only_if_it_names_another_session(bed, environ, stated, own):
    context = replace(bed.context, caller_environ=authority.with_stated_sessions(environ, stated))
    ancestor = context.kernel.state(os.getppid()).id
    assert authority.is_caller(context, ancestor, "THREAD", "its", shared_daemon=True) is own
    assert authority.is_caller(context, ancestor, "THREAD", "its", shared_daemon=False)


def test_a_pane_whose_session_cannot_be_told_may_be_the_callers_unless_it_is_idle(bed):
    context = replace(bed.context, caller_environ=authority.with_stated_sessions({}, ["some thread"]))
    view = context.observer().look(bed.puppet().pane)
    for state in ("idle", "working", "blocked", "unknown"):
        observation = structs.replace(view.observation, state=state, session=Session(None, "native", "awaits_prompt"))
        unnamed = structs.replace(view, observation=observation, record_state=RecordState(shared_daemon=True))
        with nullcontext() if state == "idle" else pytest.raises(Refused, match="own job or pane"):
            authority.refuse_own_pane(context, unnamed, view.agent, "approve")


def test_a_process_of_roots_does_not_hide_whose_descendant_the_caller_is(bed):
    kernel = MacKernel()
    with subprocess.Popen(["tail"], stdin=subprocess.PIPE) as roots:
        until(lambda: not kernel.details(roots.pid).argv)
        context = replace(bed.context, kernel=kernel, caller_pid=roots.pid)
        ancestor, stranger = (kernel.state(pid).id for pid in (os.getpid(), bed.puppet().pid))
        assert [authority.is_caller(context, agent, None, None, False) for agent in (ancestor, stranger)] == [
            True,
            False,
        ]
