import os

import pytest
from hypothesis import settings

from tests.bed import make_bed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test can reach the user's registry, tmux server or agents' files."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(("MAM_", "TMUX", "HERDR_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMUX_TMPDIR", str(home))


@pytest.fixture
def bed():
    with make_bed() as bed:
        yield bed
        log = bed.watcher_log.read_text() if bed.watcher_log.exists() else ""
        assert "Traceback" not in log and "unexpected" not in log, log
