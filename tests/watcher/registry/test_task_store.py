"""Each step under way has its own store of tasks. They share one copy of the queue, and never a stale one."""

import pytest
from msgspec.structs import replace

from watcher.errors import StorageError
from watcher.registry import tasks
from watcher.registry.root import Root
from watcher.registry.tasks import TaskStore


def pause(queue):
    return replace(queue, paused=True)


def test_stores_share_one_copy_of_an_unchanged_queue(tmp_path):
    written = TaskStore(Root(tmp_path)).update(pause)
    assert TaskStore(Root(tmp_path)).read() is written


def test_a_read_in_the_middle_of_a_write_makes_no_further_copy(tmp_path, monkeypatch):
    root, write_whole, seen = Root(tmp_path), tasks.write_whole, []

    def read_then_write(*arguments):
        seen.append(TaskStore(root).read())
        write_whole(*arguments)

    before = TaskStore(root).update(pause)
    monkeypatch.setattr(tasks, "write_whole", read_then_write)
    after = TaskStore(root).update(lambda queue: replace(queue, paused=False))
    assert seen[0] is before
    assert TaskStore(root).read() is after


def test_what_another_process_wrote_is_read(tmp_path):
    root = Root(tmp_path)
    TaskStore(root).update(pause)
    file = root.queue / "tasks.json"
    file.write_text(file.read_text().replace('"paused":true', '"paused":false'))
    assert not TaskStore(root).read().paused


def test_a_change_that_could_not_be_written_is_not_read(tmp_path, monkeypatch):
    def full_disk(*_):
        raise StorageError("the disk is full")

    root = Root(tmp_path)
    TaskStore(root).update(pause)
    monkeypatch.setattr(tasks, "write_whole", full_disk)
    with pytest.raises(StorageError):
        TaskStore(root).update(lambda queue: replace(queue, paused=False))
    assert TaskStore(root).read().paused
