"""What the messages of an OpenCode session mean."""

from watcher.agents.builtin.opencode.store import Message, Part, Store
from watcher.agents.records.api_errors import api_failure
from watcher.agents.records.turns import Turns

_REFUSALS = ("The user rejected permission", "The user dismissed this question")
_GOES_ON = ("tool-calls", "unknown", None)
_REREAD_MESSAGES = 4
_START_SECONDS = 35.0
"""A prompt is stored before its turn starts, and till then the screen looks idle. From then on it looks busy."""


class Chat:
    """Rows change in place while a turn runs, so the unfinished ones and the last few are read again."""

    def __init__(self, session_id: str, since: float) -> None:
        self.session_id = session_id
        self.turns = Turns()
        self.in_flight: Message | None = None
        """The reply that OpenCode is working on."""
        self._reread_from = since
        self._version: int | None = None
        self._messages: dict[str, tuple[Message, list[Part]]] = {}

    def refresh(self, store: Store) -> None:
        version = store.version(self.session_id)
        if version is not None and version == self._version:
            return
        kept = {name: row for name, row in self._messages.items() if row[0].time.created / 1000 < self._reread_from}
        self._messages = kept | store.messages(self.session_id, self._reread_from)
        self._version = version
        self.turns, self.in_flight = Turns(), None
        for name, (message, parts) in self._messages.items():
            if message.role == "user":
                self._take_prompt(message, parts)
            else:
                self._take_reply(name, message, parts)
        latest = [message for message, _ in self._messages.values()][-_REREAD_MESSAGES:]
        if latest and latest[-1].role == "user":
            self.turns.bear_silence(_START_SECONDS)
        if len(latest) == _REREAD_MESSAGES:
            # Less a fraction of a millisecond, so that rounding cannot leave the row out.
            self._reread_from = (min(latest[0].time.created, (self.in_flight or latest[0]).time.created) - 0.5) / 1000

    def _take_prompt(self, message: Message, parts: list[Part]) -> None:
        at = message.time.created / 1000
        typed = [part.typed for part in parts if part.typed is not None]
        if typed:
            self.turns.prompt("\n".join(typed), at)
        else:
            self.turns.go_on(at)

    def _take_reply(self, name: str, message: Message, parts: list[Part]) -> None:
        turns = self.turns
        produced = [part.created / 1000 for part in parts if part.type in ("text", "reasoning", "tool")]
        if produced:
            turns.output(produced[0])
        if message.mode != "compaction":
            turns.said("\n".join(part.said for part in parts if part.said))
        calls = [part for part in parts if part.status is not None]
        refused = [call for call in calls if (call.error or "").startswith(_REFUSALS)]
        aborted = message.error is not None and message.error.name == "MessageAbortedError"
        for call in calls:
            was_cut_short = aborted and call.status == "error"
            if call.ended is not None and call not in refused and not was_cut_short:
                turns.call_ran(call.created / 1000, call.ended / 1000)
        for call in refused:
            turns.fail("denied", (call.ended or call.created) / 1000, asked_at=call.created / 1000)
        turns.pending_request = name if any(call.ended is None for call in calls) else None
        self.in_flight = message if message.time.completed is None else None
        at = (message.time.completed or message.time.created) / 1000
        if aborted:
            turns.fail("interrupted", at)
        elif message.error is not None:
            error = message.error.data
            turns.end_in(api_failure(error.status_code, f"{error.message}\n{error.response_body or ''}", at))
        elif not refused:
            self._take_finish(message, at)

    def _take_finish(self, message: Message, at: float) -> None:
        if is_over(message) and message.finish != "stop":  # out of tokens, or filtered
            self.turns.fail("error", at)
        elif is_over(message):
            self.turns.reply(at)
        else:
            self.turns.go_on(at)


def is_over(message: Message) -> bool:
    """Whether this message ends its turn."""
    return message.time.completed is not None and (message.error is not None or message.finish not in _GOES_ON)
