"""The `[mqtt]` table of `config.toml`."""

from watcher.config.section import Section


class Mqtt(Section, frozen=True):
    pass
