"""Making a write survive a loss of power."""

import errno
import fcntl
import os


def sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    full_sync = getattr(fcntl, "F_FULLFSYNC", None)
    if full_sync is None:
        return os.fsync(descriptor)
    try:
        fcntl.fcntl(descriptor, full_sync)
    except OSError as error:
        # Network volumes lack it, and an agent's sandbox may refuse it.
        if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY, errno.EPERM):
            raise
        os.fsync(descriptor)
