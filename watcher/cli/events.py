"""`events`."""

from typing import Any

import click

from watcher.cli.options import follow_option, job_filter, json_option, pass_context
from watcher.cli.output import about_job, one_line_summary, print_journal, print_result
from watcher.context import Context
from watcher.errors import BadInput


@click.command()
@job_filter
@follow_option
@click.option(
    "--broker", "url", metavar="[URL]", is_flag=False, flag_value="", help="Follow every host on this MQTT broker."
)
@json_option
@pass_context
def events(context: Context, job_id: str | None, follow: bool, url: str | None, as_json: bool) -> None:
    """Print the notifications that the watcher has sent.

    Each job's notifications come in order. One may come twice, and then has the same job_id and seq. With --broker,
    their signatures are checked and repeats are left out. If you give --broker no URL, it uses the one in config.toml.

    \b
    Example:
      panewatch events --follow --json
      panewatch events --follow --broker mqtt://localhost
    """
    if url is None:
        print_journal(context.root.events, about_job(context, job_id), summarise_event, as_json, follow)
        return
    if not follow:
        raise BadInput("a broker keeps no history of events. Add --follow, or leave --broker out for this host's.")
    from watcher.operations.admin.fleet import follow_events

    for line in filter(about_job(context, job_id), follow_events(context, url)):
        print_result(line, one_line_summary(line, lambda line: f"{line['host']}  {summarise_event(line)}"), as_json)


def summarise_event(line: dict[str, Any]) -> str:
    subject = f"{line.get('job_id') or '-':8}  {line.get('pane')!s:4}"
    return f"{subject}  {line.get('event')}  {line.get('detail') or ''}".rstrip()
