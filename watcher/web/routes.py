"""The page's routes. An operation may be slow, so each runs on a thread, with a context of its own."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.to_thread import run_sync
from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from watcher.context import Context
from watcher.errors import Refused
from watcher.operations.admin import pairing
from watcher.operations.jobs import records
from watcher.operations.panes import answers
from watcher.operations.panes.listing import list_panes
from watcher.operations.queue.listing import list_tasks
from watcher.registry.devices import Devices
from watcher.web import actions, changes, details, tasks, texts
from watcher.web.cards import FRESH_SECONDS, CardLoader
from watcher.web.guard import NOT_PAIRED, Guard, device_of
from watcher.web.replies import failure, failure_of, read_body, reply

MAX_WRONG_CODES = 10
WRONG_CODES_SECONDS = 60.0
HOLD_SECONDS = 2.0
"""How long a request for the cards waits for a change. The reply is also the page's sign of life."""


class _Code(Struct):
    code: str


class _Api:
    def __init__(self, context: Context) -> None:
        self._context, self._card_loader, self._devices = context, CardLoader(context), Devices(context.root)
        self._wrong_codes: deque[float] = deque(maxlen=MAX_WRONG_CODES)
        self._pairing = anyio.Lock()
        self._in_hand: set[str] = set()

    def routes(self) -> list[Route]:
        readings: dict[str, Callable[[Context, Request], object]] = {
            "/panes": lambda context, _: list_panes(context),
            "/jobs": lambda context, _: records.printed_list(records.all_jobs(context), context.clock.now().wall),
            "/jobs/{job}": lambda context, request: details.job_details(context, request.path_params["job"]),
            "/queue": lambda context, _: list_tasks(context),
            "/task": lambda context, request: tasks.task_details(context, *_query(request, "id")),
            "/text": lambda context, request: {"text": texts.whole_text(context, *_query(request, "kind", "id"))},
            "/file": _file_diff,
            "/screen": self._screen,
            "/warning": _warning,
        }
        return [
            Route("/pair", self._pair, methods=["POST"]),
            Route("/board", self._cards),
            *(Route(path, partial(self._read, reading)) for path, reading in readings.items()),
            *(Route(f"/{name}", partial(self._run_action, name), methods=["POST"]) for name in actions.ACTIONS),
        ]

    async def _pair(self, request: Request) -> Response:
        code, wrong = (await read_body(request, _Code)).code, self._wrong_codes
        async with self._pairing:
            if len(wrong) == MAX_WRONG_CODES and time.monotonic() - wrong[0] < WRONG_CODES_SECONDS:
                return failure(429, "too many wrong codes were tried. Wait a minute.")
            if paired := await run_sync(pairing.redeem, replace(self._context), code):
                return reply({"token": paired[1], "name": paired[0]})
            wrong.append(time.monotonic())
        return failure(401, "that link is wrong, used or over 5 minutes old. Run `panewatch pair` for another.")

    async def _cards(self, request: Request) -> Response:
        known, give_up = request.query_params.get("after"), time.monotonic() + HOLD_SECONDS
        while True:
            card_list, digest = await run_sync(self._card_loader.read)
            self._require_device(request)
            if digest != known or time.monotonic() >= give_up:
                news = None if digest == known else card_list
                return reply({"digest": digest, "now": self._context.clock.now().wall, "board": news})
            await anyio.sleep(FRESH_SECONDS)

    def _require_device(self, request: Request) -> None:
        """Again, since it may have been revoked while its request was open."""
        if device_of(self._devices, request.scope) is None:
            raise HTTPException(401, NOT_PAIRED)

    async def _read(self, reading: Callable[[Context, Request], object], request: Request) -> Response:
        return await run_sync(lambda: reply(reading(replace(self._context, tell=lambda _: None), request)))

    def _screen(self, context: Context, request: Request) -> object:
        return {"text": details.screen(context, self._card_loader.read()[0], request.query_params.get("pane", ""))}

    async def _run_action(self, name: str, request: Request) -> Response:
        action = await read_body(request, actions.ACTIONS[name])
        self._require_device(request)
        # A second tap must not wait its turn, and then find the pane ready again.
        if (this := f"{name} {action.subject()}") in self._in_hand:
            raise Refused("nothing more was done: the same request is still being carried out.")
        self._in_hand.add(this)
        try:
            return reply(await run_sync(actions.perform, self._context, request.scope["device"], name, action))
        finally:
            self._in_hand.discard(this)
            self._card_loader.outdate()


def _query(request: Request, *names: str) -> list[str]:
    return [request.query_params.get(name, "") for name in names]


def _file_diff(context: Context, request: Request) -> object:
    return {"text": changes.file_diff(context, *_query(request, "kind", "id", "path"))}


def _warning(context: Context, request: Request) -> object:
    pane, option = _query(request, "pane", "option")
    return {"warning": answers.warning_for(context, pane, option)[2]}


def make_app(context: Context) -> ASGIApp:
    static = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    api = Router(_Api(context).routes(), redirect_slashes=False)
    router = Router([Mount("/api", api), Mount("/", static)], redirect_slashes=False)
    handlers: dict[Any, Callable[[Request, Exception], Response]] = {HTTPException: lambda _, error: failure_of(error)}
    return Guard(GZipMiddleware(ExceptionMiddleware(router, handlers), compresslevel=3), context)
