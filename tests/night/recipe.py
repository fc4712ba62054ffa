"""The recipes of docs/overnight.md, as they stand on that page."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

from tests.support.bed import PANEWATCH
from tests.support.tasks import load_backlog

PAGE = Path(__file__).parents[2] / "docs" / "overnight.md"


def _block(heading, language):
    section = PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


FIVE_COMMANDS = _block("From nothing to a running backlog", "sh")
SET_UP = _block("Several work trees, one branch", "sh")
HEAD = _block("Several work trees, one branch", "toml")
BEFORE, THEN = (tomllib.loads(HEAD)[key] for key in ("before", "then"))


def load(bed, panes, tasks):
    load_backlog(bed, re.sub(r"(?m)^on = .*", f"on = {json.dumps(panes)}", HEAD), tasks)


def sh(bed, script, cwd, **more_env):
    env = bed.env | {"PATH": f"{Path(PANEWATCH).parent}:{bed.env['PATH']}"} | more_env
    return subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, input="", capture_output=True, text=True)
