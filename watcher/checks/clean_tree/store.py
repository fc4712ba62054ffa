"""Each repository's clean tree: where it is kept, its lock, and making it ready, `setup` included."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

from blake3 import blake3
from msgspec import Struct

from policy.old_tests import names
from policy.old_tests.setup_inputs import must_run_again, only_installs
from watcher.checks.clean_tree.files import TOOLS, TREE, Outdated, State, TreeFiles
from watcher.checks.failures import Abandoned
from watcher.checks.private_environment import active_python, private_environ
from watcher.checks.shell import take_lock
from watcher.errors import PanewatchError
from watcher.files import make_private, storage, write_whole
from watcher.git import disk
from watcher.git.command import TreeUnreadable
from watcher.git.content import Content
from watcher.git.json_files import load_json, save_json
from watcher.git.repository import WorkTree, find_work_tree, work_trees

_LOCK_POLL_SECONDS = 0.05
_OWNER_FILE, _STATE_FILE = "repository", "state.json"


class CleanTreeFailed(PanewatchError):
    """This says nothing about the work that was to be tested."""


class Setup(Struct, frozen=True):
    command: str
    run: Callable[[str, str, Mapping[str, str]], None]
    """Given the command, its folder and its environment. It raises if the command fails."""


class CleanTree:
    """Only for the holder of its lock."""

    def __init__(self, home: Path, repository: WorkTree, environ: Mapping[str, str]) -> None:
        self.top, self._state_path = home / TREE, home / _STATE_FILE
        self._home, self._git_dir, self._environ = home, repository.git_dir, environ
        self._user_tops = {repository.top, *work_trees(repository)}

    def prepare(self, content: Content, setup: Setup | None = None) -> dict[str, str]:
        """Makes the tree hold exactly this, and gives the environment for commands in it.

        Raises CleanTreeFailed, and whatever `setup.run` raises.
        """
        with self._explained():
            try:
                state = self._take_state()
                files = TreeFiles(self._home, content, state, self._user_tops)
                is_intact = files.update()
            except (Outdated, TreeUnreadable, OSError, ValueError):
                state = self._start_afresh()
                files = TreeFiles(self._home, content, state, self._user_tops)
                is_intact = files.update()
        name = self._name_of(setup)
        is_due = setup is not None and must_run_again(setup.command, files.changed, state.installs_only)
        if is_due or not is_intact or state.setup != name:
            self._set_up(files, state, setup)
            state.setup = name
        with self._explained():
            for path in filter(content.is_refused, _built(state)) if content.is_refused else ():
                disk.remove_inside(str(self.top), path)
            save_json(self._state_path, state, durable=False)
            return self._private_environ()

    def _set_up(self, files: TreeFiles, state: State, setup: Setup | None) -> None:
        with self._explained():
            state.made, state.setup = {}, None
            # uv builds a package again only if its manifest is newer than the last build.
            files.update(rewrite={path for path in files.paths() if names.split(path)[1] == "pyproject.toml"})
            save_json(self._state_path, state, durable=False)
            environ = self._private_environ()
        if setup:
            setup.run(setup.command, str(self.top), environ)
        with self._explained():
            # What `setup` did to the files under test is undone.
            files.update(adopt=True)
            is_copied = any(self._is_copy_of_source(path) for path in state.made if path.endswith("/direct_url.json"))
            state.installs_only = setup is not None and not is_copied and only_installs(setup.command, _built(state))

    def _is_copy_of_source(self, path: str) -> bool:
        """Whether pip's record says that a local folder was installed, and not as an editable one."""
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            return not json.loads((self.top / path).read_bytes())["dir_info"].get("editable")
        return False

    def _name_of(self, setup: Setup | None) -> str:
        path = self._environ.get("PATH", os.defpath)
        programs = [os.path.realpath(shutil.which(name, path=path) or os.sep) for name in ("python3", "node")]
        return repr((setup and setup.command, programs, active_python(self._environ)))

    def _private_environ(self) -> dict[str, str]:
        return private_environ(self._environ, self.top, self._user_tops, self._home / TOOLS)

    def _take_state(self) -> State:
        """It is removed until it is true again, so that a crash meanwhile leaves none."""
        state = load_json(self._state_path, State)
        self._state_path.unlink()
        return state

    def _start_afresh(self) -> State:
        disk.remove(str(self._home))
        make_private(self._home)
        write_whole(self._home / _OWNER_FILE, bytes(self._git_dir))
        return State()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Outdated, PanewatchError, OSError) as error:
            with suppress(OSError):
                self._state_path.unlink()
            why = str(error).rstrip(".") or "it was changed while `setup` ran"
            advice = "Check the free space there, and that `git fsck` passes in the repository. Then try again."
            raise CleanTreeFailed(f"the clean checkout in {self.top} cannot be made ready: {why}. {advice}") from error


def _built(state: State) -> list[str]:
    """The files that `setup` made, but for installed packages."""
    marks = (path for path in state.made if path.endswith(("pyvenv.cfg", "conda-meta/")))
    environments = ("../", *(names.split(mark.rstrip("/"))[0] for mark in marks))
    files = (path for path in state.made if not path.endswith("/") and "/node_modules/" not in f"/{path}")
    return [path for path in files if not path.startswith(tuple(filter(None, environments)))]


def clean_trees_folder(environ: Mapping[str, str]) -> Path:
    return disk.data_folder(environ, "clean")


@contextmanager
def open_clean_tree(
    folder: Path, cwd: str, environ: Mapping[str, str], abandoned: Event | None = None
) -> Iterator[CleanTree]:
    """That of the repository at `cwd`, once nobody else uses it. `folder` is `clean_trees_folder`.

    `environ` is what the commands would get in the user's own checkout. Raises Abandoned and PanewatchError.
    """
    if (repository := find_work_tree(cwd)) is None:
        raise CleanTreeFailed(f"{cwd} is not in a git work tree, so no clean checkout can be made of it.")
    home = folder / blake3(bytes(repository.git_dir)).hexdigest(8)
    with ExitStack() as stack:
        while not take_lock(stack, home.with_suffix(".lock")):
            if (abandoned or Event()).wait(_LOCK_POLL_SECONDS):
                raise Abandoned
        yield CleanTree(home, repository, environ)


def orphaned_clean_trees(folder: Path) -> list[Path]:
    """Those whose repository is gone."""
    return [home for home in sorted(folder.glob("[0-9a-f]" * 16)) if not _has_repository(home)]


def remove_clean_tree(home: Path) -> bool:
    """False if it is in use."""
    with ExitStack() as stack, storage("remove", home):
        if is_free := take_lock(stack, home.with_suffix(".lock")):
            (home / _STATE_FILE).unlink(missing_ok=True)
            disk.remove(str(home))
        return is_free


def _has_repository(home: Path) -> bool:
    with suppress(OSError):
        return os.path.lexists((home / _OWNER_FILE).read_bytes() + b"/HEAD")
    return False
