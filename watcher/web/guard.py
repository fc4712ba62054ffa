"""What every request passes before it reaches a route, and the headers that every reply leaves with."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.registry.devices import Devices
from watcher.web.replies import failure, failure_of

NOT_PAIRED = "this device is not paired, or was revoked. Run `panewatch pair`, and open its link here."
_LOCALHOST = ("localhost", "127.0.0.1", "::1")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """It goes by the path alone, so a new route under `/api/` cannot forget to ask for a token."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._tell, self._devices = app, context.tell, Devices(context.root)
        url = context.config.web.url
        self._hosts = {*_LOCALHOST, urlsplit(url).hostname if url else None} - {None}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api, began = scope["path"].startswith("/api/"), False

        async def send_with_headers(message: Message) -> None:
            nonlocal began
            if message["type"] == "http.response.start":
                began = True
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": "no-store" if is_api else "no-cache"})
            await send(message)

        try:
            await (self._refusal(scope, is_api) or self._app)(scope, receive, send_with_headers)
            return
        except PanewatchError as error:
            response = failure_of(error)
        except Exception as error:  # noqa: BLE001 - one request's fault ends that request, and no other
            # By its kind alone, since its words may quote the request.
            self._tell(f"unexpected {type(error).__name__} in a request to the page. Please report it.")
            response = failure(500, f"unexpected {type(error).__name__}. Please report it.")
        if not began:
            await response(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, is_api: bool) -> Response | None:
        # Any site can point a name of its own at this address. The port is left free, for a tunnel to choose.
        if _host_name(Headers(scope=scope).get("host", "")) not in {*self._hosts, scope["server"][0]}:
            return failure(400, "the page is not served under this name. Set `url` under [web] in config.toml.")
        if not is_api or scope["path"] == "/api/pair":
            return None
        scope["device"] = device_of(self._devices, scope)
        return None if scope["device"] else failure(401, NOT_PAIRED)


def device_of(devices: Devices, scope: Scope) -> str | None:
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    try:
        return devices.name_of(token.strip()) if scheme.lower() == "bearer" else None
    except PanewatchError as error:
        # Its own words name the root, and the caller is not yet known.
        raise PanewatchError("the list of paired devices cannot be read. Run `panewatch doctor`.") from error


def _host_name(header: str) -> str | None:
    try:
        url = urlsplit(f"//{header}")
        return url.hostname if url.netloc == header and "@" not in header and url.port != 0 else None
    except ValueError:
        return None
