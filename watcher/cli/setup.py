"""`setup`."""

import click


@click.group()
def setup() -> None:
    """Fit an agent or tmux to panewatch.

    \b
    Example:
      panewatch setup claude
    """
