"""`run`."""

import os
import signal
import uuid

import click

from watcher.agents import launch
from watcher.agents.discovery import note_launch
from watcher.cli.options import pass_context
from watcher.context import Context, executable
from watcher.errors import BadInput
from watcher.registry import agent_starts
from watcher.registry.launches import Launches

_CLEAR_TITLE = b"\x1b]2;\x1b\\"


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--agent", metavar="NAME", help="Use this profile, if the command's name does not show the agent.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- CMD...")
@pass_context
def run(context: Context, agent: str | None, command: tuple[str, ...]) -> None:
    """Start an agent in this pane, ready for jobs.

    The agent gets a session id, and the flags that let it write and seal a report without asking you. A program that
    matches no profile must show its state in its terminal title, as agent:idle, agent:working or agent:blocked.

    \b
    Example:
      panewatch run -- claude --model opus
    """
    if recorded := agent_starts.read(context.root, os.environ.pop(agent_starts.RESUME_VARIABLE, "")):
        os.environ.update(recorded.environ)
    profile, session = launch.profile_for(context.profiles, command, agent), str(uuid.uuid4())
    if launch.TASK_TREE_VARIABLE in os.environ:
        from watcher.operations.queue.task_agents import agent_environ

        for_task = agent_environ(context, profile, os.environ)
        os.environ.clear()
        os.environ.update(for_task)
    argv = launch.command_line(profile, command, session, executable())
    environment = launch.environment(profile, agent is not None, session, executable(), os.getpid())
    note_launch(context.kernel, Launches(context.root), os.getpid(), environment)
    # The last agent's title must not speak for this one.
    if terminal := next((descriptor for descriptor in (1, 2) if os.isatty(descriptor)), None):
        os.write(terminal, _CLEAR_TITLE)
    # Python ignores these two, and `exec` would hand that on.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        raise BadInput(f"{argv[0]} cannot be run: {error.strerror}. Check that it is a program.") from error
