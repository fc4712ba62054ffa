"""What `doctor` finds of the page. It says nothing while the page is off."""

from urllib.parse import urlsplit

from watcher.config.web import Listen, Web, parse_listen
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.admin.diagnosis import Diagnosis
from watcher.operations.admin.pairing import local_url, served_at
from watcher.registry.devices import Devices
from watcher.registry.state import watcher_runs

_ANSWER_SECONDS = 5.0


def check_page(context: Context) -> list[Diagnosis]:
    web, served = context.config.web, served_at(context)
    if not (web.listen or web.url or served):
        return []
    return [_server(context, web, served), _url(web), _devices(context)]


def _server(context: Context, web: Web, served: list[Listen]) -> Diagnosis:
    if served:
        url = local_url(served[0])
        if why := _why_silent(url, web.url):
            return Diagnosis(
                "page", "fail", f"{url} does not give the page: {why}.", "Start the watcher, or `serve`, again."
            )
        if not served[0].is_loopback:
            return Diagnosis(
                "page", "warn", f"It is served at {served[0]}, unencrypted.", "Prefer 127.0.0.1 behind a tunnel."
            )
        return Diagnosis("page", "ok", f"It is served at {url}.")
    if web.listen and not parse_listen(web.listen).is_loopback:
        mend = "Listen on 127.0.0.1 behind a tunnel, or run `panewatch serve --plain-http` yourself."
        return Diagnosis("page", "fail", f"The watcher does not serve {web.listen}, which is not loopback.", mend)
    if web.listen and watcher_runs(context.root):
        mend = "Restart the watcher if [web] is new. Otherwise `panewatch serve` says why it cannot start."
        return Diagnosis("page", "fail", f"It is not served at {web.listen}, though a watcher runs.", mend)
    mend = "Start the watcher." if web.listen else "Run `panewatch serve`, or set `listen` under [web]."
    return Diagnosis("page", "warn", "It is not being served.", mend)


def _why_silent(local: str, public: str | None) -> str | None:
    """It is asked under the name that a phone would use."""
    from http.client import HTTPConnection, HTTPException

    connection = HTTPConnection(urlsplit(local).netloc, timeout=_ANSWER_SECONDS)
    try:
        connection.request("GET", "/", headers={"Host": urlsplit(public or local).netloc})
        status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        return str(error)
    finally:
        connection.close()
    return {200: None, 400: "it began before `url` was set"}.get(status, f"it answers {status}")


def _url(web: Web) -> Diagnosis:
    if web.url is None:
        mend = "Set `url` under [web] to where a phone finds it."
        return Diagnosis("page link", "warn", "Alerts carry no link to the page.", mend)
    url = urlsplit(web.url)
    if url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        return Diagnosis(
            "page link", "warn", f"{web.url} is not encrypted.", "Use an https tunnel, unless the network encrypts."
        )
    return Diagnosis("page link", "ok", f"Alerts link to {web.url}. Only a phone can tell whether that is reached.")


def _devices(context: Context) -> Diagnosis:
    try:
        names = [token.name for token in Devices(context.root).read().tokens]
    except PanewatchError as error:
        return Diagnosis("devices", "fail", str(error))
    if not names:
        return Diagnosis("devices", "warn", "None is paired.", "Run `panewatch pair`.")
    return Diagnosis("devices", "ok", ", ".join(names))
