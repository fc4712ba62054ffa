"""Makes console.svg: the console in a real tmux, beside real agents that talk to the scripted model.

fixtures/agents/install core && .venv/bin/python -m docs.images.console_picture
"""

import io
import re
import socket
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from fixtures.model.steps import SEAL, WRITE_REPORT, Say, Shell, Stall
from tests.e2e.agents.real import real_agent
from tests.support.bed import PANEWATCH, make_bed, until
from tests.support.console_pane import READY_TO_APPROVE
from tests.support.repos import git

COLUMNS, ROWS = 144, 38
PALETTE = ["282c34", "e06c75", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "dcdfe4"]
PLAN = """The invoices table needs a currency column before the rounding can be fixed.

The plan:
1. Add a nullable `currency` column to `invoices`.
2. Fill it from each customer's billing country.
3. Round each line in that currency's minor unit.
4. Make the column required.

What I checked:
- No view or trigger reads `invoices.*`.
- The fill touches 41,870 rows, in batches of 1,000.
- The downgrade drops the column again.

The migration is written, so I will apply it to the development database."""
QUESTION = """The cart and the order summary now use the new forms.

The payment step needs a provider, and the code has a client for two. Stripe or Adyen?"""
TEST = "echo 'FAILED tests/test_login.py::test_expired_token'; echo '1 failed, 41 passed'; exit 1"


def start(bed, kind, place, window, branch):
    agent = bed.stack.enter_context(real_agent(bed, kind, workspace=place))
    git(agent.workspace, "checkout", "-b", branch)
    bed.tmux("rename-window", "-t", agent.pane, window)
    bed.tmux("resize-window", "-t", agent.pane, "-x", "76", "-y", "24")
    return agent


def type_in(agent, words, *steps):
    agent.submit(f"{words} ({agent.model.script(*steps).marker})")


def dispatch(agent, words, *steps):
    prompt = f"{words} ({agent.model.script(*steps).marker})"
    return agent.bed.json("dispatch", agent.pane, prompt, "--require", "report")["job_id"]


def stage(bed):
    """Returns the console's pane, once every agent has got where it is going."""
    bed.watch(quiet=2)
    bed.tmux("rename-session", "work")
    billing, search = (
        start(bed, "claude", "billing", "invoices", "rounding"),
        start(bed, "codex", "search", "indexer", "flaky"),
    )
    shop, auth = start(bed, "claude", "shop", "checkout", "forms"), start(bed, "codex", "auth", "login", "tokens")
    infra = start(bed, "claude", "infra", "images", "main")
    (auth.workspace / "test").write_text(TEST)
    (auth.workspace / ".panewatch.toml").write_text('after_turn = ["test"]\n[checks]\ntest = "sh test"\n')
    bed.run("trust", "--yes", cwd=auth.workspace)
    stall = Stall()
    bed.stack.callback(stall.release.set)
    fix = "Round invoice lines in their own currency"
    migrate = Shell("alembic upgrade head", ask=True)
    bed.await_need(dispatch(billing, fix, Say(PLAN, word_seconds=0.03), migrate), "blocked")
    flaky = "Mend the indexer's flaky test"
    bed.await_need(dispatch(search, flaky, WRITE_REPORT, SEAL), "awaits_accept")
    type_in(shop, "Move the checkout page to the new forms", Say(QUESTION, word_seconds=0.05))
    type_in(auth, "Expire old tokens", Shell("sleep 2; echo 3600 > lifetime"), Say("Tokens now expire after an hour."))
    dispatch(infra, "Pin the base image", stall)
    bed.run("queue", "add", "Drop the unused layers", "--name", "slim", "--on", infra.pane)
    # Each agent has a folder of its own for a home, and the picture names that of the selected one `~`.
    pane = bed.backend.open_window(["env", f"HOME={billing.workspace.parent}", PANEWATCH, "console"], str(bed.folder))
    bed.tmux("resize-window", "-t", pane, "-x", str(COLUMNS), "-y", str(ROWS))
    wanted = ("2 need you", "2 unread", "Adyen?", "check failed", "slim", "screen of", "timeline", "1 you could rate")
    until(lambda: all(words in bed.screen(pane) for words in wanted), lambda: bed.screen(pane))
    until(lambda: READY_TO_APPROVE.search(bed.backend.capture([pane])[pane]))
    return pane


def svg_of(capture, columns):
    colours = [tuple(bytes.fromhex(colour)) for colour in PALETTE]
    paper = Console(record=True, width=columns, file=io.StringIO(), color_system="truecolor")
    paper.print(Text.from_ansi(capture), no_wrap=True, crop=True)
    svg = paper.export_svg(title="panewatch", theme=TerminalTheme((24, 26, 31), colours[7], colours))
    # A README's picture may fetch nothing, so it makes do with the reader's own font.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code,", "Menlo, DejaVu Sans Mono, Consolas,")


def main():
    with make_bed() as bed:
        pane = stage(bed)
        capture, words = bed.tmux("capture-pane", "-p", "-e", "-N", "-t", pane), bed.screen(pane)
    for private in ("/tmp/", ".venv", str(Path(__file__).parents[2]), socket.gethostname()):
        assert private not in words, f"{private} is in the picture:\n{words}"
    Path(__file__).with_name("console.svg").write_text(svg_of(capture, COLUMNS))


if __name__ == "__main__":
    main()
