"""The target for what test runners print and write. Bad input may raise ResultsUnreadable alone."""

import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from policy.gate.per_test import why_failed
from watcher.checks.results import ResultsUnreadable
from watcher.checks.results.run import RUNNERS, PreparedRun, read_results

OUTPUTS = Path(__file__).parents[2] / "fixtures" / "runners" / "outputs"
KINDS = (*RUNNERS, "junit.xml", "journal")
WRITTEN = {
    "pytest": b"FAILED tests/test_a.py::test_b - assert 0\n==== 1 failed, 2 passed, 1 skipped in 0.1s ====\n",
    "unittest": b"test_a (m.C.test_a) ... ok\ntest_b (m.C.test_b) ... FAIL\n\n"
    b"Ran 2 tests in 0.1s\n\nFAILED (failures=1)\n",
    "node": b"# tests 2\n# pass 1\n# fail 1\n# skipped 0\n",
    "junit.xml": b'<testsuites><testsuite name="s"><testcase classname="c" name="a" time="1"/>'
    b'<testcase name="b"><failure message="m">t</failure></testcase></testsuite></testsuites>',
    "journal": b'{"id": "a", "outcome": "passed"}\nend\n',
}


def results(data):
    kind = KINDS[sum(data[:1]) % len(KINDS)]
    with tempfile.TemporaryDirectory() as name, suppress(ResultsUnreadable):
        folder = Path(name)
        (folder / ("1.journal" if kind == "journal" else kind)).write_bytes(data[1:])
        found = read_results(PreparedRun("", {}, "pytest" if kind == "journal" else kind, folder, folder), 0, data[1:])
        msgspec.json.encode(found)
        assert why_failed(found, 1)


def _seeds():
    recorded = ((path.name.partition("-")[0], path.read_bytes()) for path in sorted(OUTPUTS.iterdir()))
    return [bytes([KINDS.index(kind)]) + data for kind, data in (*recorded, *WRITTEN.items())]


TARGETS = {"results": (results, _seeds)}
