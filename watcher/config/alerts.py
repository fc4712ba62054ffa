"""The `[alerts]` table of `config.toml`."""

from watcher.config.section import Section


class Alerts(Section, frozen=True):
    pass
