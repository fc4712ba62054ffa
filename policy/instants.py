"""A moment, read from two clocks."""

from msgspec import Struct


class Instant(Struct, frozen=True):
    wall: float
    awake: float
    """The monotonic clock: it stands still while the machine sleeps, and means nothing on another boot."""
    boot: str

    def after(self, seconds: float) -> "Instant":
        return Instant(self.wall + seconds, self.awake + seconds, self.boot)

    def earliest_wall(self, now: "Instant") -> float:
        """What follows this moment is dated no earlier than this, even if the clock has since been set back."""
        return min(self.wall, now.wall - now.since(self))

    def since(self, earlier: "Instant") -> float:
        """Seconds awake since `earlier`. Across a reboot, only the wall clock can tell."""
        return self.awake - earlier.awake if self.boot == earlier.boot else self.wall - earlier.wall
