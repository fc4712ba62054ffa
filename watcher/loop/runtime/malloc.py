"""Keeping the watcher's memory small under glibc, which gives threads heaps of their own and seldom shrinks them."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BYTES = 2**19
"""Above the buffers of every tick, which would be dearer to map each time."""


def share_one_heap() -> None:
    """Each background call reads the whole queue on a new thread. Call it before any has started."""
    with suppress(AttributeError):  # other C libraries
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
