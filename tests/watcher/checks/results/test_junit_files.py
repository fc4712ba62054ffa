"""A JUnit file that the command writes, and the faults that are the user's to mend."""

import pytest

from policy.gate.per_test import CaseResult, why_failed
from policy.jobs.check_records import Counts
from tests.support.repos import write
from tests.support.runners import SAMPLES, run_check
from watcher.checks.results import MAX_RESULTS_BYTES, ResultsUnreadable
from watcher.checks.results.run import parse_results, prepare_run
from watcher.errors import BadInput

SOUND = '<testsuite><testcase classname="a" name="b"/></testsuite>'


@pytest.fixture
def top(tmp_path):
    write(tmp_path / "top", {"sound": SOUND})
    return tmp_path / "top"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("pytest", "pytest --junitxml out.xml"),
        ("node", "node --test --test-reporter junit --test-reporter-destination out.xml"),
    ],
)
def test_a_real_runners_file_is_read(name, command, top):
    write(SAMPLES[name].write(top, operator="-"), {"out.xml": SOUND})
    results, _ = run_check("out.xml", f"{command}; true", top)
    assert results.counts == Counts(1, 1, 1) and "-1" in results.failures[0].message


def test_a_file_with_a_bom_and_cases_under_its_root_is_read_as_harmless_text(top):
    case = '<testcase name="a&#10;b"><error>no&#13;\u202e</error></testcase>'
    (top / "saved").write_text(f"\ufeff<testsuites>\r\n{case}</testsuites>", encoding="utf-8")
    assert run_check("out.xml", "cp saved out.xml", top)[0].cases == (CaseResult("a b", "failed", "no\ufffd\ufffd"),)


def test_a_suite_that_has_errors_and_no_case_fails(top):
    write(top, {"saved": f'<testsuites>{SOUND}<testsuite errors="1"/></testsuites>'})
    assert run_check("out.xml", "cp saved out.xml", top)[0].counts == Counts(passed=1, failed=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "is left from an earlier run"),
        ("rm out.xml", "is missing"),
        ("head -c 30 sound > out.xml", "is cut off"),
        (": > out.xml", "is cut off"),
        ("echo '<html/>' > out.xml", "not JUnit XML"),
        ("rm out.xml; mkfifo out.xml", "Not a regular file"),
        (f"dd if=sound of=out.xml bs=1 seek={MAX_RESULTS_BYTES}", "up to 64 MB"),
    ],
)
def test_a_bad_file_is_the_users_to_mend(command, cause, top):
    write(top, {"out.xml": SOUND})
    with pytest.raises(ResultsUnreadable, match=cause):
        run_check("out.xml", command, top)


def test_a_command_that_fails_before_it_writes_is_an_ordinary_failure(top):
    assert "exit 2" in why_failed(*run_check("out.xml", "exit 2", top))


def test_results_is_a_runner_or_an_xml_file():
    assert [parse_results(text) for text in (" PyTest ", "build/Out.XML")] == ["pytest", "build/Out.XML"]
    with pytest.raises(
        BadInput, match=r"'mocha' is not a test runner that panewatch knows\. Write one of pytest, unittest"
    ):
        parse_results("mocha")


def test_a_scratch_folder_that_cannot_be_made_is_the_users_to_mend(top):
    with pytest.raises(ResultsUnreadable, match="free space"):
        prepare_run("pytest", "pytest", {}, top, top / "sound" / "scratch")
