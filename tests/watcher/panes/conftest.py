import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.watcher.panes.beds import HerdrBed


@pytest.fixture
def herdr():
    with tempfile.TemporaryDirectory(prefix="pw-", dir="/tmp") as name, ExitStack() as stack:
        yield HerdrBed(Path(name).resolve(), stack)


@pytest.fixture(params=["tmux", "system_tmux", "herdr"])
def either(request):
    if request.param == "system_tmux":
        request.getfixturevalue("system_tmux")
    return request.getfixturevalue("herdr" if request.param == "herdr" else "bed")
