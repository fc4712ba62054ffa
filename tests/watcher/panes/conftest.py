import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.watcher.panes.beds import HerdrBed


@pytest.fixture
def herdr():
    with tempfile.TemporaryDirectory(prefix="pw-", dir="/tmp") as name, ExitStack() as stack:
        yield HerdrBed(Path(name).resolve(), stack)


@pytest.fixture(params=["tmux", "herdr"])
def either(request):
    return request.getfixturevalue("bed" if request.param == "tmux" else "herdr")
