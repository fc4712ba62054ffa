"""The `[mqtt]` table of `config.toml`."""

from watcher.config.section import Section


class Mqtt(Section, frozen=True):
    broker: str | None = None
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    name: str | None = None
    """This machine's name in topics and in the fleet."""
    ssh: str | None = None
    """How the other machines reach this one."""
    share_text: bool = False
    """Let dialogs, prompts and details leave the machine."""
