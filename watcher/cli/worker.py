"""The worker's commands: `report finalize` and `event`. They take no global options; the work folder knows its root."""

import click

from watcher.cli import quick
from watcher.cli.options import json_option


@click.group()
def report() -> None:
    """Seal a job's report, to say that the work is finished.

    \b
    Example:
      panewatch report finalize ~/app/.mam/work/3fa9c21e/1
    """


@report.command()
@click.argument("work_dir")
@json_option
def finalize(work_dir: str, as_json: bool) -> None:
    """Seal a job's report, to say that the work is finished.

    It renames report-final.md.tmp in WORK_DIR and records its hash. You can run it yourself if the agent forgot. A
    report may be up to 128 MB.

    \b
    Example:
      panewatch report finalize ~/app/.mam/work/3fa9c21e/1
    """
    quick.finalize(work_dir, as_json)


@click.command()
@click.argument("name")
@click.argument("work_dir")
@click.option("--detail", metavar="TEXT", help="Add a few words of explanation.")
@click.option(
    "--broker", "url", metavar="[URL]", is_flag=False, flag_value="", help="Send it through this MQTT broker instead."
)
@json_option
def event(name: str, work_dir: str, detail: str | None, url: str | None, as_json: bool) -> None:
    """Tell panewatch how the job that you were given is going.

    NAME is started, progress, permission_required, completed, error or cancelled. Inside a sandbox, the event is left
    in WORK_DIR for the watcher to find. If you give --broker no URL, it uses the one in config.toml.

    \b
    Example:
      panewatch event error ~/app/.mam/work/3fa9c21e/1 --detail 'the tests need a database'
    """
    if url is None:
        quick.event(name, work_dir, detail, as_json)
        return
    from watcher.cli.output import print_result
    from watcher.operations.admin.broker import publish_event

    sent = publish_event(quick.work_folder(work_dir), name, detail, url)
    text = f"The broker has {name!r} for job {sent.job_id}. The watcher will apply it."
    print_result({"outcome": "published", **sent._asdict()}, text, as_json)
