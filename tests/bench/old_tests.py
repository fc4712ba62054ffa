"""How often a job runs the tests under `old-tests`."""

import json
import shlex
import sys
from functools import partial

from tests.bench.replay import as_job
from tests.bench.table import Row
from tests.support.bed import make_bed
from tests.support.projects import trust
from tests.support.repos import commit, repository, write

FILES = {"calc.py": "ONE = 1\n", "tests/test_calc.py": "import calc\ndef test_one(): assert calc.ONE == 1\n"}
JOBS = {
    "no test file": ({"calc.py": "ONE, TWO = 1, 2\n"}, 1),
    "a test file": ({"tests/test_calc.py": FILES["tests/test_calc.py"] + "def test_two(): assert calc.TWO == 2\n"}, 2),
}


def measure():
    with make_bed() as bed:
        runs, rows = bed.folder / "runs", []
        test = json.dumps(f"echo run >>{runs}; {shlex.quote(sys.executable)} -m pytest")
        project = f'require = ["changes", "test", "old-tests"]\n[checks]\ntest = {{run = {test}, results = "pytest"}}\n'
        top = repository(bed.workspace, FILES | {".panewatch.toml": project, ".gitignore": "__pycache__\n"})
        trust(bed.root, top)
        bed.watch("--commit")
        puppet = bed.puppet()
        for changed, (files, target) in JOBS.items():
            runs.write_text("")
            assert as_job(puppet, partial(write, top, files)) == "completed"
            count = len(runs.read_text().split())
            measured = f"runs of the tests for a job that changes {changed}"
            rows.append(Row(measured, str(count), str(target), count == target))
            commit(top)
        return rows
