"""The clock, passed in so that the simulator can run the real loop on a fake one."""

import sys
import time
from functools import cache
from typing import Protocol

from policy.instants import Instant


class Clock(Protocol):
    def now(self) -> Instant: ...

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> Instant:
        # On Linux and macOS the monotonic clock is shared by all processes, and stops while the machine sleeps.
        return Instant(time.time(), time.monotonic(), boot_id())

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


@cache
def boot_id() -> str:
    if sys.platform == "linux":
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    import subprocess

    argv = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
    return subprocess.run(argv, capture_output=True, text=True, check=True, timeout=5).stdout.strip()
