"""A key acts only on what had been on display long enough to be seen when it was pressed."""

from math import inf

UNASKED_SECONDS = 1.0
"""After a change that the person did not ask for. A finger already on its way lands within this."""
ASKED_SECONDS = 0.3
"""After their own move of the cursor."""


class KeyGuard:
    """Times are monotonic."""

    def __init__(self) -> None:
        self._subject: object = None
        self._delay = UNASKED_SECONDS
        self._shuffled_at = self._not_before = -inf
        self.steady_at = inf

    def point(self, subject: object, asked: bool, now: float) -> bool:
        """True if that is a new subject. No key counts until it has been `drawn`."""
        if subject == self._subject:
            return False
        # A move made just after the rows shifted may have landed on another row than was meant.
        meant = asked and now - self._shuffled_at >= UNASKED_SECONDS
        self._subject, self._delay, self.steady_at = subject, ASKED_SECONDS if meant else UNASKED_SECONDS, inf
        return True

    def shuffled(self, now: float) -> None:
        self._shuffled_at = now

    def drawn(self, subject: object, now: float) -> bool:
        """True if the wait has begun with this."""
        begins = subject == self._subject and self.steady_at == inf
        if begins:
            self.steady_at = max(now + self._delay, self._not_before)
        return begins

    def fire(self, pressed_at: float) -> bool:
        """Every press starts the wait again, so a key that is held down acts once at most."""
        steady = pressed_at >= self.steady_at
        # A keyboard pauses before its first repeat, and then repeats fast.
        self._not_before = max(self._not_before, pressed_at + (UNASKED_SECONDS if steady else ASKED_SECONDS))
        self.steady_at = max(self.steady_at, self._not_before)
        return steady
