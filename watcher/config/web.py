"""The `[web]` table of `config.toml`."""

from typing import NamedTuple
from urllib.parse import urlsplit

from watcher.config.section import Section

DEFAULT_LISTEN = "127.0.0.1:7433"


class Listen(NamedTuple):
    host: str
    """An IP address."""
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        from ipaddress import ip_address

        return ip_address(self.host).is_loopback


def parse_listen(text: str) -> Listen:
    """PORT alone is on loopback. No name is looked up, since it could lead anywhere. Raises ValueError."""
    from ipaddress import ip_address

    try:
        url = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
        host = ip_address("127.0.0.1" if url.hostname in (None, "localhost") else url.hostname or "")
        if url.port is None or not text.endswith(str(url.port)) or url.path or url.query or "@" in text:
            raise ValueError
    except ValueError:
        raise ValueError(f"{text[:80]!r} is not an IP address and port to listen on, like {DEFAULT_LISTEN}") from None
    return Listen(str(host), url.port)


class Web(Section, frozen=True):
    listen: str | None = None
    """Where the watcher keeps the page running."""
    url: str | None = None
    """Where a phone finds it."""

    def __post_init__(self) -> None:
        if self.listen is not None:
            parse_listen(self.listen)
        if self.url is not None and not _is_plain_url(self.url):
            raise ValueError("`url` must be like https://host.example.net, with no login, `?` or `#`")


def _is_plain_url(text: str) -> bool:
    url = urlsplit(text)
    is_bare = text.isascii() and text.isprintable() and not set(text) & set("@?# ")
    return is_bare and url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0


def page_link(url: str, **fragment: str) -> str:
    """A browser never sends the fragment, so no proxy's log has it."""
    from urllib.parse import urlencode

    return f"{url.rstrip('/')}/{'#' * bool(fragment)}{urlencode(fragment)}"
