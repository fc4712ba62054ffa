"""Errors that reach a user, by who is at fault. Each message names the cause and the next step."""


class PanewatchError(Exception):
    """The command could not run."""

    exit_code = 1


class BadInput(PanewatchError):
    """The caller's arguments or files are wrong."""

    exit_code = 2


class Refused(PanewatchError):
    """A conflict, a stale request, no authority, or a pane that is not safe to type into."""

    exit_code = 3


class Unreachable(PanewatchError):
    """The multiplexer did not answer. This is never evidence that a pane is gone."""


class NoServer(Unreachable):
    """No multiplexer listens at this address."""


class StorageError(PanewatchError):
    """The registry cannot be read or written."""
