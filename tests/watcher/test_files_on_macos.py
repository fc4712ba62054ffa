"""The calls of macOS are stood in for."""

import errno
import fcntl
import os
import sys

import pytest

from watcher.errors import StorageError
from watcher.files import write_whole
from watcher.registry import workfolder

F_FULLFSYNC = 51


@pytest.mark.parametrize(("failure", "expected"), [(None, ["full"] * 2), (errno.ENOTSUP, ["full", "plain"] * 2)])
def test_a_durable_write_flushes_the_drive_wherever_the_volume_can(tmp_path, monkeypatch, failure, expected):
    calls = []

    def control(_, command):
        calls.append("full" if command == F_FULLFSYNC else command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    write_whole(tmp_path / "disposable", b"x", durable=False)
    write_whole(tmp_path / "record", b"x")
    assert calls == expected
    failure = errno.EIO
    with pytest.raises(StorageError, match="Input/output error"):
        write_whole(tmp_path / "record", b"y")
    assert (tmp_path / "record").read_bytes() == b"x"


@pytest.mark.parametrize(("code", "blames_privacy"), [(errno.EPERM, True), (errno.EACCES, False)])
def test_a_folder_that_the_privacy_settings_close_is_named_as_that(tmp_path, monkeypatch, code, blames_privacy):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        mac.setattr(os, "open", refuse)
        with pytest.raises(StorageError) as written:
            write_whole(tmp_path / "record", b"x")
        with (
            pytest.raises(workfolder.UnsafeFile) as read,
            workfolder.WorkFolder(workfolder.work_dir(str(tmp_path), "3fa9c21e", 1)),
        ):
            pass
    assert ["Full Disk Access" in str(error.value) for error in (written, read)] == [blames_privacy] * 2
