"""`http:URL`: a GET ends in a 2xx status."""

import time
from urllib.parse import urlsplit

from watcher.checks.failures import Abandoned, CheckFailed, refuse_other_evidence
from watcher.checks.kinds import Kind, WorkspaceView

NETWORK_TIMEOUT_SECONDS = 30.0


def _accepts(target: str) -> bool:
    try:
        url = urlsplit(target)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname)


def _verify(url: str, claim: str, workspace: WorkspaceView) -> None:
    from http.client import HTTPException
    from threading import Thread
    from urllib.request import urlopen

    refuse_other_evidence(claim, url)
    seconds, errors = min(workspace.shell.limits.timeout_seconds, NETWORK_TIMEOUT_SECONDS), list[str]()

    def get() -> None:
        try:
            urlopen(url, timeout=seconds).close()
            errors.append("")
        except (HTTPException, OSError, ValueError) as error:
            errors.append(str(error) or repr(error))

    # A server that drips its answer never trips the socket's own timeout.
    Thread(target=get, name="http", daemon=True).start()
    give_up = time.monotonic() + seconds
    while not errors:
        if workspace.shell.abandoned.wait(0.02):
            raise Abandoned
        if time.monotonic() > give_up:
            raise CheckFailed(f"no result after {seconds:g} s")
    if errors[0]:
        raise CheckFailed(errors[0])


KIND = Kind(
    form="http:URL",
    accepts=_accepts,
    instruction=lambda url: f"a GET of this address must succeed: {url}",
    verify=_verify,
    evidence=lambda url, cwd: url,
)
