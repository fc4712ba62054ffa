"""aider: its chat history says what happened, and its input history says when. It has no session id.

Every aider in a repository writes to the same two files, and nothing in them names the writer. So they are used
only while this process is alone there.
"""

import contextlib
import os
import re
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from policy.panes.observations import SETBACKS, AgentEvent, TurnFailure
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.history import KEPT, History
from watcher.agents.records.jsonlines import Followed
from watcher.agents.records.neighbours import copies, group_of
from watcher.agents.records.reader import LAST_WORDS_CHARS, NONCE, AgentProcess, Reader, ReaderInput, RecordState

_STARTED = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$")
_ANSWERED = re.compile(r"> (.*) \(Y\)es/\(N\)o.*\]: (\w)  $")
_PERMISSIONS = ("Run shell command", "Create new file", "Allow edits to file")
"""A no to any other question, such as "Add command output to the chat?", stops no work."""
_API_ERROR = "> litellm."
_STATUSES = {
    "RateLimitError": 429,
    "Timeout": 408,
    "APIConnectionError": 503,
    "InternalServerError": 500,
    "BadGatewayError": 502,
    "ServiceUnavailableError": 503,
    "MidStreamFallbackError": 503,
}
"""aider gives only the name of litellm's exception. Any other stands for a request that was refused."""
_ENDINGS: tuple[tuple[str, TurnFailure], ...] = (
    ("> ^C again to exit", "interrupted"),
    (_API_ERROR, "error"),
    ("> Only 3 reflections allowed", "error"),
)
_ZONE_STEP_SECONDS = 900


def open_reader(process: AgentProcess) -> Reader:
    return _AiderReader(process)


def _on_local_clock(text: str) -> float:
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


class _Inputs:
    """All that was typed, answers included: `# <local time>`, then each line after a `+`."""

    def __init__(self) -> None:
        self.entries: deque[tuple[float, str]] = deque(maxlen=8 * KEPT)
        """The time on aider's clock, and the first line."""
        self._at: float | None = None

    def take(self, line: bytes) -> None:
        text = line.decode(errors="replace").rstrip()
        if re.fullmatch(r"# \d{4}-[01]\d-[0-3]\d [0-2]\d:[0-5]\d:[0-5]\d(\.\d+)?", text):
            with contextlib.suppress(ValueError):
                self._at = _on_local_clock(text[2:])
        elif self._at is not None and text[1:].strip():
            self.entries.append((self._at, text[1:].strip()))
            self._at = None


class _Turn:
    def __init__(self, opening: str) -> None:
        self.opening = opening
        self.nonces: list[str] = []
        self.lines: list[str] = []
        """Of the prompt."""
        self.words = ""
        """The end of the model's latest reply."""
        self.replied = False
        self.api_error: str | None = None
        """The line of the latest event, if that is the API's error."""
        self.events: list[Literal["output", "allowed"] | TurnFailure] = []

    @property
    def is_command(self) -> bool:
        return self.opening.startswith("/") and not self.nonces and not self.events

    def hear(self, line: str) -> None:
        """Any line of aider's own ends a reply."""
        if line.startswith(">") and line.endswith("  "):
            self.replied = True
        elif line or not self.replied:
            self.words, self.replied = f"{'' if self.replied else self.words}{line}\n"[-LAST_WORDS_CHARS:], False


class _Chat:
    """The turns since any aider last started in this repository."""

    def __init__(self) -> None:
        self.started: str | None = None
        self.turns: deque[_Turn] = deque(maxlen=KEPT)
        self._in_prompt = False

    def take(self, line: bytes) -> None:
        text = line.decode(errors="replace").rstrip("\r\n")
        # aider ends its own lines with two spaces, which sets them apart from a model's headings and quotes.
        is_prompt = text.startswith("#### ") and text.endswith("  ")
        if is_prompt and not self._in_prompt:
            self.turns.append(_Turn(text[5:].strip()))
        self._in_prompt = is_prompt
        if started := _STARTED.match(text):
            self.started = started[1]
            self.turns.clear()
        elif is_prompt:
            self.turns[-1].nonces += NONCE.findall(text)
            self.turns[-1].lines.append(text[5:-2])
        elif self.turns:
            self.turns[-1].hear(text)
            if text.endswith("  ") and (event := _event(text[:1000])):
                self.turns[-1].events.append(event)
                self.turns[-1].api_error = text if text.startswith(_API_ERROR) else None


def _event(line: str) -> Literal["output", "allowed"] | TurnFailure | None:
    if answer := _ANSWERED.match(line):
        return "denied" if answer[2] not in "ya" and answer[1].startswith(_PERMISSIONS) else "allowed"
    if line.startswith("> Tokens: "):
        return "output"
    return next((kind for opening, kind in _ENDINGS if line.startswith(opening)), None)


class _AiderReader:
    def __init__(self, process: AgentProcess) -> None:
        self._process = process
        cwd = Path(process.cwd)
        self._repository = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), cwd)
        self._chat = Followed(str(self._repository / ".aider.chat.history.md"), _Chat)
        self._inputs = Followed(str(self._repository / ".aider.input.history"), _Inputs)
        self._record_state = RecordState()

    def read(self, reader_input: ReaderInput) -> RecordState:
        if self._chat.refresh() | self._inputs.refresh():
            try:
                self._record_state = self._with_words(self._history())
            except (OSError, ValueError):
                self._record_state = RecordState()
        return self._record_state

    def _with_words(self, history: tuple[AgentEvent, ...] | None) -> RecordState:
        turn = next((turn for turn in reversed(self._chat.parser.turns) if not turn.is_command), None)
        if not history or turn is None:
            return RecordState(history=history)
        return RecordState(history=history, last_prompt="\n".join(turn.lines), last_words=turn.words.strip() or None)

    def _history(self) -> tuple[AgentEvent, ...] | None:
        chat, typed = self._chat.parser, self._inputs.parser.entries
        if chat.started is None or not self._is_alone():
            return None
        # aider's time zone need not be ours: the last thing that it wrote shows how far apart they are.
        written, path = (typed[-1][0], self._inputs.path) if chat.turns and typed else (None, self._chat.path)
        ahead = (written or _on_local_clock(chat.started)) - os.stat(path).st_mtime
        offset = round(ahead / _ZONE_STEP_SECONDS) * _ZONE_STEP_SECONDS
        if not -2 <= _on_local_clock(chat.started) - offset - self._process.started_at <= 300:
            return None
        return _dated(chat.turns, [(at - offset, line) for at, line in typed], os.stat(self._chat.path).st_mtime)

    def _is_alone(self) -> bool:
        own = group_of(self._process.id.pid)
        return not any(
            copy.group != own and Path(copy.cwd).is_relative_to(self._repository) for copy in copies("aider")
        )


def _dated(turns: Iterable[_Turn], typed: list[tuple[float, str]], modified_at: float) -> tuple[AgentEvent, ...]:
    """Only a prompt has a time. What followed it is dated at the latest that it can have happened."""
    prompts = {}
    for turn in reversed(list(turns)):
        found = next((index for index in reversed(range(len(typed))) if typed[index][1] == turn.opening), None)
        if found is not None:
            prompts[turn], typed = typed[found][0], typed[:found]
    history, ends = History(), [modified_at, *prompts.values()]
    for (turn, at), until in reversed(list(zip(prompts.items(), ends, strict=False))):
        if turn.is_command:
            continue
        history.add(AgentEvent("prompt", at, tuple(turn.nonces)))
        for index, kind in enumerate(turn.events):
            is_last = index == len(turn.events) - 1
            if is_last and turn.api_error:
                name = turn.api_error.removeprefix(_API_ERROR).partition(":")[0]
                history.add(api_failure(_STATUSES.get(name, 400), turn.api_error, max(at, until)))
            elif kind not in SETBACKS or is_last:
                history.add(AgentEvent(kind, max(at, until)))
            elif kind == "denied":  # the work went on, and this date may be later than its seal
                history.add(AgentEvent("allowed", max(at, until)))
    return history.entries
