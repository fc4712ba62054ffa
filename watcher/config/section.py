"""The base of every table in `config.toml`, and in an agent's profile."""

from msgspec import Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, not a silent default."""
