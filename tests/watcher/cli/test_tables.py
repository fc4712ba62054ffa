import sys

import pytest

from watcher.cli.output import print_table
from watcher.text import strip_escapes

HEADINGS = "PANE", "WHERE", "BRANCH", "STATE", "JOB", "NOTE"
ROWS = [
    ("%12", "billing:1.0 결제 checkout", "feature/login-retry", "idle (unread)", None, "Stripe or Adyen?"),
    ("%2", "work:2.0", "main", "idle", "8483023a", "The agent is idle, and the job is held. There is no report yet."),
]


@pytest.mark.parametrize("columns", [20, 60, 80, 90, 120, 200])
def test_no_terminal_is_so_narrow_that_an_id_is_cut_or_a_note_lost(columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(HEADINGS, ROWS)
    headings = HEADINGS if columns >= 120 else HEADINGS[:-1]  # Below its row, a note has no heading.
    assert strip_escapes(capsys.readouterr().out).split() == [
        word for row in (headings, *ROWS) for cell in filter(None, row) for word in cell.split()
    ]
