"""Finding a task by what a person calls it."""

from policy.queue.names import name_key
from policy.queue.tasks import Queue, Task


def task_called(queue: Queue, word: str) -> Task | None:
    """By its id, or the latest with that name."""
    key = name_key(word)
    return queue.task(word.lower()) or next((t for t in reversed(queue.tasks) if name_key(t.name) == key), None)
