"""`audit`."""

from typing import Any

import click

from watcher.cli.options import follow_option, job_filter, json_option, pass_context
from watcher.cli.output import about_job, print_journal
from watcher.context import Context
from watcher.text import one_line

_PAIRINGS = ("pair_code", "paired", "revoked")


@click.command()
@job_filter
@follow_option
@json_option
@pass_context
def audit(context: Context, job_id: str | None, follow: bool, as_json: bool) -> None:
    """Print who asked for what, and what came of it.

    \b
    Example:
      panewatch audit --job 3fa9
    """
    print_journal(context.root.audit, about_job(context, job_id), _summarise, as_json, follow)


def _summarise(line: dict[str, Any]) -> str:
    moved = line.get("after") != line.get("before")
    parts = (
        f"{line.get('job_id') or line.get('pane') or '-':8}",
        line.get("event"),
        line.get("request"),
        line.get("source") and f"by {line['source']} ({line.get('user')})",
        line.get("device") and f"{'for' if line['event'] in _PAIRINGS else 'from'} {line['device']}",
        f"{line.get('before')} -> {line.get('after')}" if moved else None,
        line.get("reason") or line.get("cleared_by"),
        line.get("option") and f"chose {line['option']!r} ({line.get('outcome', 'about to')})",
        line.get("without") and one_line(f"without {', '.join(line['without'])}"),
        line.get("over_unresolved_blocker") and "despite an unanswered dialog",
        one_line(str(line.get("detail") or line.get("dialog") or "")),
    )
    return "  ".join(str(part) for part in parts if part)
