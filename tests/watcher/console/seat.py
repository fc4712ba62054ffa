"""A person in front of the console, by Textual's pilot."""

import asyncio
import time
from functools import wraps

from tests.support.bed import PATIENCE_SECONDS
from watcher.console.app import Console


def at_console(test):
    """Runs an async test."""

    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


class Seat:
    def __init__(self, context, size=(80, 24), **options):
        self.app = Console(context, **options)
        self._session = self.app.run_test(size=size)

    async def __aenter__(self):
        self._pilot = await self._session.__aenter__()
        return self

    async def __aexit__(self, *exception):
        await self._session.__aexit__(*exception)
        assert self.app.fault is None

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        return next((line for line in self.lines if line.startswith("›")), "")

    async def until(self, condition):
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert self.app.fault is None
            assert time.monotonic() < give_up, self.text
            await asyncio.sleep(0.05)

    async def sees(self, *phrases):
        await self.until(lambda: all(phrase in self.text for phrase in phrases))

    async def press(self, *keys):
        await self._pilot.press(*keys)

    async def act(self, key):
        """Having taken the time to read."""
        await self.until(lambda: self.app.steady)
        await self.press(key)
