"""Every command's help is in the words of the manual."""

import re

import click

from watcher.cli.group import panewatch

# The code's own words, which a user never has to learn.
INTERNAL = re.compile(
    r"\b(tick|root|registry|operator|worker|ack|acked|anchor|footer|start point|receipt|blocker|void|round|verdict"
    r"|advice|mend|setback|soiled|clean tree|work folder|batch|backlog|agent's record|at rest|rested|spell|sink)"
    r"(s|es|ed|ing)?\b",
    re.IGNORECASE,
)


def commands(command=panewatch, path="panewatch"):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def test_every_help_has_an_example_explains_each_flag_and_uses_no_internal_word():
    found = dict(commands())
    assert "panewatch queue load" in found
    for path, command in found.items():
        flags = [param for param in command.params if isinstance(param, click.Option)]
        assert "Example:" in command.help and all(flag.help for flag in flags), path
        text = " ".join([command.help, command.short_help or "", *(flag.help for flag in flags)])
        prose = re.sub(r"--[\w-]+", "", " ".join(text.split()))
        assert not INTERNAL.search(prose), path
