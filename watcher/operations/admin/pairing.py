"""Letting a device use the page, and stopping it."""

from itertools import count

from msgspec import Struct

from watcher.config.web import DEFAULT_LISTEN, Listen, page_link, parse_listen
from watcher.context import Context
from watcher.errors import BadInput
from watcher.operations.authority import refuse_agents
from watcher.registry.devices import CODE_SECONDS, Devices
from watcher.registry.page_address import serving
from watcher.registry.state import watcher_runs
from watcher.text import one_line

MAX_NAME_CHARS = 40
_START_SECONDS = 10.0
_POLL_SECONDS = 0.1
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Invitation(Struct, frozen=True):
    url: str
    code: str
    name: str
    expires_at: float


class Device(Struct, frozen=True):
    name: str
    paired_at: float


def invite(context: Context, name: str | None = None) -> Invitation:
    refuse_agents(context, "pair")
    devices, wall = Devices(context.root), context.clock.now().wall
    kept = devices.read()
    if name is None:
        taken = {secret.name for secret in (*kept.tokens, *kept.open_codes(wall))}
        name = next(free for n in count(1) if (free := "phone" if n == 1 else f"phone-{n}") not in taken)
    elif not name or name != one_line(name, MAX_NAME_CHARS):
        raise BadInput(f"a device's name is one line of 1 to {MAX_NAME_CHARS} characters. Give --name another.")
    elif any(token.name == name for token in kept.tokens):
        context.tell(f"{name!r} is paired already. Whichever device opens this link takes its place.")
    if not served_at(context):
        step = "`panewatch doctor` says why" if context.config.web.listen else "Run `panewatch serve`"
        context.tell(f"the page is not being served, so the link does not work yet. {step}.")
    context.engine.audit.record("pair_code", source=context.source, device=name)
    code = devices.new_code(name, wall)
    return Invitation(page_link(page_url(context), pair=code), code, name, wall + CODE_SECONDS)


def served_at(context: Context) -> list[Listen]:
    """A watcher that has only just started is given time to start the page."""
    listen, began = context.config.web.listen, context.clock.now()
    is_due = listen is not None and parse_listen(listen).is_loopback and watcher_runs(context.root)
    while not (found := serving(context.root)) and is_due and context.clock.now().since(began) < _START_SECONDS:
        context.clock.sleep(_POLL_SECONDS)
    return found


def page_url(context: Context) -> str:
    web = context.config.web
    return web.url or local_url(next(iter(serving(context.root)), parse_listen(web.listen or DEFAULT_LISTEN)))


def local_url(listen: Listen) -> str:
    return f"http://{Listen(_LOOPBACK_OF.get(listen.host, listen.host), listen.port)}"


def redeem(context: Context, code: str) -> tuple[str, str] | None:
    """The device's name and its token. None if the code is wrong, used or too old."""
    if paired := Devices(context.root).redeem(code, context.clock.now().wall):
        context.engine.audit.record("paired", source=context.source, device=paired[0])
    return paired


def list_devices(context: Context) -> list[Device]:
    refuse_agents(context, "pair")
    return [Device(token.name, token.made_at) for token in Devices(context.root).read().tokens]


def revoke(context: Context, name: str) -> None:
    """Its token, and any code that is still open for that name."""
    refuse_agents(context, "pair")
    if not Devices(context.root).revoke(name):
        raise BadInput(f"no device is called {one_line(name, 80)!r}. `panewatch pair --list` has their names.")
    context.engine.audit.record("revoked", source=context.source, device=name)
