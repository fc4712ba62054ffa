"""JSON in and out, and the status that each kind of error gets."""

import re
from typing import TypeVar

import anyio
import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from watcher.errors import BadInput, PanewatchError, Refused
from watcher.panes.backend import NoSuchPane
from watcher.registry.store import NoSuchJob
from watcher.text import printable

MAX_BODY_BYTES = 64 << 10
BODY_SECONDS = 10.0
_STATUSES = ((NoSuchPane, 409), (Refused, 409), (NoSuchJob, 404), (BadInput, 400), (PanewatchError, 503))
_FOR_A_TERMINAL = re.compile(
    r"`panewatch (panes|jobs|explain|show|wait|answer|approve|queue list)\b|--already-answered"
)

Body = TypeVar("Body")


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def failure(status: int, sentence: str) -> Response:
    response = reply({"error": printable(sentence)}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status in (408, 413):  # the rest of its body is not to be read
        response.headers["Connection"] = "close"
    return response


def failure_of(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail)
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    return failure(status, _without_terminal_advice(str(error)))


def _without_terminal_advice(message: str) -> str:
    """An error names its cause, and then a command. The page is itself what those commands would show."""
    cause, *rest = re.split(r"(?<=\.) (?=[A-Z`])", message)
    return " ".join([cause, *(sentence for sentence in rest if not _FOR_A_TERMINAL.search(sentence))])


async def read_body(request: Request, shape: type[Body]) -> Body:
    too_large = HTTPException(413, f"a request may have {MAX_BODY_BYTES >> 10} KB at most. Send less.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    data = b""
    try:
        with anyio.fail_after(BODY_SECONDS):
            async for chunk in request.stream():
                if len(data := data + chunk) > MAX_BODY_BYTES:
                    raise too_large
        return msgspec.json.decode(data.decode("utf-8-sig"), type=shape)
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "the request did not arrive whole, so nothing was done. Send it again.") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"nothing was done: the body is not the JSON that this route takes. {error}") from error
