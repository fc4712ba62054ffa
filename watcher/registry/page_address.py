"""Where the page's server listens, for the commands that must find it. Disposable."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from watcher.config.web import Listen, parse_listen
from watcher.files import is_locked, locked
from watcher.registry.root import Root


@contextmanager
def announced(root: Root, listen: Listen) -> Iterator[None]:
    """A lock named after the address, so that a killed server is announced no longer."""
    path = root.state / "serving" / str(listen)
    with locked(path):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def serving(root: Root) -> list[Listen]:
    with suppress(OSError, ValueError):
        return [parse_listen(path.name) for path in sorted((root.state / "serving").iterdir()) if is_locked(path)]
    return []
