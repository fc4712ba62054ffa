"""A process called claude, with a recorded screen, status file and transcript, so that the real reader runs."""

import json
import os
import re
import shutil
import time
import uuid
from functools import cached_property
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "fixtures"
TRANSCRIPT = min((FIXTURES / "records/claude/projects").glob("*/*.jsonl"))
IDLE, WORKING, ASKING = "idle__after_turn", "working__streaming", "blocked__shell_permission"


def screen_file(name):
    return FIXTURES / f"screens/claude/{name}__120x40.ansi"


class LookAlike:
    """It only sleeps. Its screen and records are written from here, and its window must be 120x40."""

    def __init__(self, bed, status="idle"):
        script = 'printf "%s" "$(cat "$0")"; exec -a claude sleep 86400'
        self.pane = bed.backend.open_window(["bash", "-c", script, str(screen_file(IDLE))], str(bed.folder))
        listed, session = bed.backend.list_panes(self.pane)[0], str(uuid.uuid4())
        home = bed.folder / "home/.claude"
        project = home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(bed.folder))
        for folder in (project, home / "sessions"):
            folder.mkdir(parents=True, exist_ok=True)
        self.transcript = Path(shutil.copy(TRANSCRIPT, project / f"{session}.jsonl"))
        self.status_file, self._tty = home / f"sessions/{listed.pid}.json", listed.tty
        self._fields = {"pid": listed.pid, "sessionId": session, "cwd": str(bed.folder)}
        self._fields["startedAt"] = time.time() * 1000
        self._stack = bed.stack
        self.record(status)

    def record(self, status):
        fields = self._fields | {"status": status, "statusUpdatedAt": time.time() * 1000}
        if status == "waiting":
            fields["waitingFor"] = "permission prompt"
        draft = self.status_file.with_suffix(".tmp")
        draft.write_text(json.dumps(fields))
        draft.rename(self.status_file)

    def draw(self, name):
        self.print(f"\033[H\033[2J{screen_file(name).read_text().rstrip()}")

    def print(self, text):
        print(text, end="", file=self._terminal, flush=True)

    @cached_property
    def _terminal(self):
        """Held open, as an agent's is."""
        return self._stack.enter_context(os.fdopen(os.open(self._tty, os.O_WRONLY | os.O_NOCTTY), "w"))

    def say(self, text, role="assistant"):
        """One more row of the transcript."""
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        row = {"type": role, "uuid": str(uuid.uuid4()), "timestamp": stamp, "message": message}
        with self.transcript.open("a") as transcript:
            print(json.dumps(row), file=transcript)
