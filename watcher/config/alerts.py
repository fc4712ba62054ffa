"""The `[alerts]` table of `config.toml`."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from watcher.config.section import Section

AlertEvent = Literal[
    "blocked", "turn_ended", "completed", "error", "cancelled", "needs_person", "deadline_near", "queue_dry"
]
MAX_URLS = 20


class Alerts(Section, frozen=True):
    events: tuple[AlertEvent, ...] = get_args(AlertEvent)
    message: bool = True
    """A line in the multiplexer, for everyone who is attached."""
    urls: Annotated[tuple[str, ...], Meta(max_length=MAX_URLS)] = ()
    """For Apprise. They hold secrets, so they are never printed."""
    command: str | tuple[str, ...] = ()
    """A line for `sh`, or a program and its arguments."""
    command_timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30.0
    screen_text: bool = False
    """Whether the URLs and the command get what a pane or a worker said."""
