"""What a list is read into."""

from msgspec import Struct

from policy.queue.tasks import MAX_TASKS
from watcher.errors import BadInput
from watcher.text import strip_escapes

_CONTEXT_INTRO = "Context, from the list that this task stands in. It is background, and asks for no more work:"


class Item(Struct, frozen=True, kw_only=True):
    key: str
    """The same after the item is ticked or moved. No two in a list share one."""
    place: str = ""
    """Stands for the text just above it, by which a later load tells two identical items apart."""
    name: str
    title: str
    text: str
    context: str = ""
    after: tuple[str, ...] = ()
    """The keys of the unticked items that it waits for."""
    ticked: bool = False
    issue: int | None = None

    @property
    def prompt(self) -> str:
        if not self.context:
            return self.text
        quoted = "\n".join(f"> {row}".rstrip() for row in self.context.split("\n"))
        return f"{self.text}\n\n{_CONTEXT_INTRO}\n\n{quoted}"


def refusal(path: str, cause: str) -> BadInput:
    return BadInput(f"{path}: {cause}. Nothing was added.")


def check_count(tasks: int, path: str) -> None:
    if tasks > MAX_TASKS:
        raise refusal(path, f"a list can have up to {MAX_TASKS} tasks, and this has more. Split it")


def plain_text(text: str) -> str:
    return strip_escapes(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
