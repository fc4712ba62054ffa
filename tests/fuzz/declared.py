"""Targets for what people and devices declare, and for what a profile describes. Bad input may raise BadInput alone."""

import math
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import anyio
import msgspec
from starlette.requests import Request

from tests.watcher.agents.records.robo import ROBO
from watcher.agents.catalog import load_profiles
from watcher.agents.records.described.transcript import Transcript
from watcher.agents.records.reset_times import reset_time
from watcher.checks.project_file import parse_project
from watcher.errors import BadInput
from watcher.operations.queue.lists.backlog import parse_backlog
from watcher.operations.queue.task_keys import Folders
from watcher.web.actions import ACTIONS
from watcher.web.replies import read_body

NOW = 1_800_000_000.0
PROJECT = b'require = ["report", "t"]\nafter_turn = ["t"]\n[checks]\nl = "ruff"\nt = {run = "make", timeout = "2m"}\n'
BACKLOG = (
    b'unattended = true\nspawn = "claude"\ncwd = ["~/a"]\ntimeout = "1h"\nmend = 2\n'
    b'[[task]]\nname = "a"\nprompt = "A"\n'
    b'[[task]]\nname = "b"\nprompt = "B"\nafter = "a"\non = ["%1"]\nrequire = ["keep:t/*"]\ntimeout = 5.5\n'
)
RESETS = (
    b"resets 3:45pm (Europe/Berlin)",
    b"try again at Jan 2nd, 2027 9:05 AM.",
    b"Try again in 2 days 3 hours 4 minutes",
    b"quota will reset after 1h2m3.5s",
)
ROWS = b"""{"type":"user","at":1800000000,"parts":[{"text":"pw-0123456789ab"}]}
{"type":"ask","at":"2027-01-15T08:00:01Z","id":1}
{"type":"yes","at":1800000002000,"id":1}
{"type":"spawn","at":1800000003,"id":"a","name":"b"}
{"type":"error","at":1800000004,"error":{"words":"limit, try again in 5 minutes","code":429}}
{"type":"reply","at":1800000005,"parts":[{"text":"Done"}]}"""
BODY = {"pane": "%1", "dialog": "d", "option": 1, "generation": "g", "text": "t", "turn": 1.5, "job_id": "j"}
BODY |= {"attempt_id": 1, "seal": None, "fingerprint": None, "action": {"name": "accept", "job_id": "j"}}


def projects(data):
    with suppress(BadInput):
        project = parse_project(data.decode(errors="replace"), Path("/top"))
        assert all(
            check.run.strip() and 0 < (check.timeout_seconds or 1) < math.inf for check in project.checks.values()
        )


def backlogs(data):
    with suppress(BadInput):
        specs = parse_backlog(data.decode(errors="replace"), "/top/backlog.toml", Folders("/top", "/top"), {})
        assert specs and all(0 <= (spec.job_options.timeout_seconds or 0) < math.inf for spec in specs)


def resets(data):
    assert math.isfinite(reset_time(data.decode(errors="replace"), NOW, "UTC") or 0)


def _profile(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "robo.toml").write_bytes(text)
        return load_profiles(Path(folder)).get("robo")


@cache
def _robo():
    return _profile(ROBO.encode()).records.log


def _feed(log, rows):
    transcript = Transcript(log, 0, None)
    for row in rows.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            transcript.take(row)
    assert all(math.isfinite(entry.at) for entry in transcript.record_state("one", None).history)


def described_rows(data):
    _feed(_robo(), data)


def descriptions(data):
    with suppress(BadInput):
        if (profile := _profile(data)) and profile.records.log:
            _feed(profile.records.log, ROWS)


async def _post(body):
    async def receive():
        return {"type": "http.request", "body": body}

    for shape in ACTIONS.values():
        with suppress(BadInput):
            act = await read_body(Request({"type": "http", "headers": []}, receive), shape)
            assert all(word.isascii() and word.isprintable() for word in act.subject().values())


def requests(data):
    anyio.run(_post, data)


TARGETS = {
    "projects": (projects, lambda: [PROJECT]),
    "backlogs": (backlogs, lambda: [BACKLOG]),
    "resets": (resets, lambda: RESETS),
    "rows": (described_rows, lambda: [ROWS]),
    "descriptions": (descriptions, lambda: [ROBO.encode()]),
    "requests": (requests, lambda: [msgspec.json.encode(BODY)]),
}
