"""Every topic. A host's name is percent-encoded, so that `/`, `+` and `#` in it stay text."""

import os
from urllib.parse import quote, unquote

from watcher.config.mqtt import Mqtt
from watcher.errors import BadInput
from watcher.registry.notifications import host_name
from watcher.text import printable

MAX_NAME_CHARS = 255
ALL_EVENTS = ("mam/+/jobs/+/events", "mam/+/panes/events")
ALL_WATCHERS = ("mam/+/watchers/+/summary", "mam/+/watchers/+/will")


def own_name(settings: Mqtt) -> str:
    name = printable(os.environ.get("MAM_HOST") or settings.name or host_name())
    if len(name) > MAX_NAME_CHARS:
        raise BadInput(f"a host's name may be {MAX_NAME_CHARS} characters long. Shorten MAM_HOST or [mqtt] `name`.")
    return name


def events(host: str, job_id: str | None) -> str:
    return _under(host, f"jobs/{job_id}/events" if job_id else "panes/events")


def requests(host: str, job_id: str = "+") -> str:
    return _under(host, f"jobs/{job_id}/requests")


def summary(host: str, watcher_id: str) -> str:
    return _under(host, f"watchers/{watcher_id}/summary")


def will(host: str, watcher_id: str) -> str:
    return _under(host, f"watchers/{watcher_id}/will")


def check(host: str) -> str:
    return _under(host, "check")


def everything(host: str) -> str:
    return _under(host, "#")


def parts(topic: str) -> tuple[str, str]:
    """The host, and the id of the job or the watcher. Anyone may have written them."""
    _, host, _, subject, *_ = *topic.split("/"), "", "", ""
    return printable(unquote(host))[:MAX_NAME_CHARS], subject


def _under(host: str, rest: str) -> str:
    return f"mam/{quote(host, safe='')}/{rest}"
