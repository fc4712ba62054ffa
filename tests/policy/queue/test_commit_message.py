import subprocess

import pytest

from policy.queue.commit_message import CommitFacts, kept_message, landing_message
from policy.queue.names import default_branch, unique

TRAILERS = "Panewatch-Task: t\nPanewatch-Agent: claude\nPanewatch-Checks: test, old-tests\nPanewatch-Landing: ab-1\n"


def message(secrets=None, **facts):
    facts = {"title": "Add -q", "task": "t", "agent": "claude", "checks": ("test", "old-tests")} | facts
    return landing_message(CommitFacts(**facts), "ab-1", secrets or {})


def test_a_message_has_subject_report_issue_and_trailers():
    assert message(report="Done.\n\nWell.", issue=7) == f"Add -q\n\n> Done.\n>\n> Well.\n\nCloses #7\n\n{TRAILERS}"
    assert "Closes" not in kept_message(CommitFacts(title="x", task="t", agent="a", issue=7), {})


@pytest.mark.parametrize("end", ["\n", "\r", "\u2028", "\x0b", "\0\n"])
def test_no_text_adds_a_trailer(end):
    forged = end.join(
        ("Panewatch-Landing: other", "", "Co-authored-by: x <x@example.invalid>", "---", "Signed-off-by: x")
    )
    text = message(title=forged, report=forged)
    parsed = subprocess.run(["git", "interpret-trailers", "--parse"], input=text, text=True, capture_output=True)
    assert parsed.stdout == TRAILERS
    assert [row for row in text.splitlines() if row.startswith(("Panewatch-L", "Co-", "---"))] == [TRAILERS[-24:-1]]


@pytest.mark.parametrize(
    "rest", [" #1", ": #1", " a/b#1", " GH-1", " https://example.invalid/a/b/issues/1", "** #1", " issue #1", "\n#1"]
)
@pytest.mark.parametrize("word", ["Fixes", "close", "RESOLVED", "implements"])
def test_no_text_closes_an_issue(word, rest):
    assert f"{word} (ref)" in message(report=word + rest)


def test_plain_words_stay_and_ci_is_not_skipped():
    assert message(title="Fix the prefix #1 [skip ci]").startswith("Fix the prefix #1 (skip ci)\n")
    assert message(title="fixup! x").startswith("Task: fixup! x\n")


def test_secrets_go_before_the_text_is_cut():
    secret = "s3cr3t-0123456789abcdef"
    text = message({secret: "TOKEN"}, title="x" * 90 + secret, report="y" * 1990 + secret)
    assert text.count("$TOKEN") == 2 and "s3cr" not in text


def test_names_are_plain_and_free():
    assert default_branch("TODO", 1, 2, ["main"]) == "panewatch/todo-0102"
    assert default_branch("할 일 $(x)..", 12, 31, []) == "panewatch/할-일-x-1231"
    assert default_branch("a", 1, 2, ["panewatch/A-0102", "panewatch/a-0102-2/x"]) == "panewatch/a-0102-3"
    assert default_branch("-", 1, 2, ["panewatch"]) == "panewatch-tasks-0102"
    assert default_branch("हिन्दी सूची", 1, 2, []) == "panewatch/हिन्दी-सूची-0102"
    assert list(unique(["a", "a-2", "a", "a-3"])) == ["a", "a-2", "a-3", "a-3-2"]
