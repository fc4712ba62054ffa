"""Claude Code's recorded files, laid out in a HOME."""

import json

from fixtures.agents.samples import Sample
from policy.panes.identity import ProcessId
from watcher.agents.builtin.claude.reader import open_reader
from watcher.agents.records.reader import AgentProcess, ReaderInput

READER_INPUT = ReaderInput("✳ Claude Code")


class Claude(Sample):
    def __init__(self, home):
        super().__init__("claude", home)
        self.home = home
        self.status = self.moments["fresh"]["status"]
        self.status_file = self.folder / "sessions" / f"{self.status['pid']}.json"

    def reader(self, pid=None, ticks=None, started_at=0.0, family=(), environ=None):
        identity = ProcessId(pid or self.status["pid"], f"boot:{ticks or self.status['procStart']}")
        environ = environ or {"HOME": str(self.home)}
        return open_reader(AgentProcess(identity, ("claude",), environ, "/sample/ws", started_at, lambda: list(family)))

    def read(self, **process):
        return self.reader(**process).read(READER_INPUT)

    def change_status(self, **fields):
        self.status_file.write_text(json.dumps(json.loads(self.status_file.read_text()) | fields))

    def append(self, row):
        with next(self.folder.glob(f"projects/*/{self.status['sessionId']}.jsonl")).open("a") as file:
            file.write(json.dumps({"timestamp": "2030-01-01T00:00:00Z"} | row) + "\n")
