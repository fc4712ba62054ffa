import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.bed import make_bed

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
CURRENT_TMUX = TESTS.parent / ".tools" / "bin"
ON_BOTH_TMUXES = (TESTS / "watcher" / "panes", TESTS / "e2e" / "test_main_job.py")


def pytest_configure(config):
    """Tests run on the current tmux that `.ci/setup` installs, where it could."""
    config.addinivalue_line("markers", "releases: installs other releases of the agents; `make test-versions` runs it")
    os.environ["PATH"] = f"{CURRENT_TMUX}{os.pathsep}{system_path()}"


def system_path():
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder != str(CURRENT_TMUX))


def pytest_generate_tests(metafunc):
    on_both = any(map(metafunc.definition.path.is_relative_to, ON_BOTH_TMUXES))
    if on_both and "bed" in metafunc.fixturenames:
        metafunc.parametrize("bed", ["current_tmux", "system_tmux"], indirect=True)


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test can reach the user's registry, tmux server or agents' files."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(("MAM_", "TMUX", "HERDR_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMUX_TMPDIR", str(home))


@pytest.fixture
def bed(request):
    """End-to-end tests have a client attached."""
    if getattr(request, "param", None) == "system_tmux":
        request.getfixturevalue("system_tmux")
    with make_bed() as bed:
        if request.path.is_relative_to(TESTS / "e2e"):
            bed.attach()
        yield bed
        log = bed.watcher_log.read_text() if bed.watcher_log.exists() else ""
        assert "Traceback" not in log and "unexpected" not in log, log


@pytest.fixture
def system_tmux(monkeypatch):
    if shutil.which("tmux") == shutil.which("tmux", path=system_path()):
        pytest.skip("there is only one tmux here")
    monkeypatch.setenv("PATH", system_path())
