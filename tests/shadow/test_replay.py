import pytest

from shadow.journal import Journal
from shadow.lines import Reader
from shadow.replay import replay
from tests.shadow.grades import GRADES
from tests.shadow.stories import Story


@pytest.fixture
def story(tmp_path):
    return Story(Journal(tmp_path))


def replayed(story, quiet_seconds=None, edit=lambda raw: raw):
    result = replay(Reader().read(map(edit, story.journal.lines())), quiet_seconds)
    return [(found.replayed, found.sentence) for found in result.changed], [u.sentence for u in result.unanswered]


@pytest.mark.parametrize("quiet_seconds", [None, 15])
def test_the_same_gate_and_window_change_nothing(story, quiet_seconds):
    for number, (plot, _) in enumerate(GRADES.values()):
        plot(Story(story.journal, f"{number:08x}"))
    assert replayed(story, quiet_seconds) == ([], [])


def test_a_verdict_that_its_evidence_does_not_bear_out_is_listed(story):
    changed, _ = replayed(story.approved(), edit=lambda raw: raw.replace(b'"files":{', b'"files":{"has_draft":true,'))
    assert changed == [("hold", "The report is still report-final.md.tmp, so it is half written or was never sealed.")]


def test_a_shorter_window_approves_between_two_lines(story):
    assert replayed(story.approved(), 5) == ([("candidate_approved", "It would have been approved 10.0 s sooner.")], [])


def test_a_shorter_window_would_have_approved_a_report_that_was_then_rewritten(story):
    story.work().seal().rest(8).seal("Second thoughts.").work()
    assert replayed(story, 5) == (
        [("candidate_approved", "It would have been approved, where the gate went on holding.")],
        [],
    )
    assert replayed(story, 10) == ([], [])


def test_a_longer_window_approves_later_or_not_at_all(story):
    story.approved().rest(10).work()
    assert replayed(story, 25) == ([("hold", "It would have been approved 10.0 s later.")], [])
    assert replayed(story, 60) == ([("hold", "Another hold came first, when the report was 30.0 s old.")], [])


def test_the_log_cannot_answer_for_the_time_after_the_attempt_ended(story):
    changed, unanswered = replayed(story.approved().end("completed", "watcher").close(), 60)
    assert [verdict for verdict, _ in changed] == ["hold"]
    assert unanswered == ["The log does not show whether it was approvable 45.0 s later."]


@pytest.mark.parametrize(
    "plot",
    [
        lambda s: s.rest(4),
        lambda s: s.rest(4).restart_watcher().work(),
    ],
    ids=["the log ends", "the watcher restarted"],
)
def test_the_log_cannot_answer_for_time_that_nobody_watched(story, plot):
    changed, unanswered = replayed(plot(story.work().seal()), 10)
    assert changed == []
    assert unanswered == ["The log does not show whether the report stayed unchanged for 10 s."]


@pytest.mark.parametrize("quiet_seconds", [0, 5])
def test_the_log_cannot_answer_for_checks_that_never_ran(tmp_path, quiet_seconds):
    story = Story(Journal(tmp_path), require=("file:out.txt",)).work().seal().rest(10).work()
    assert replayed(story, quiet_seconds) == (
        [],
        ["It would depend on checks, which had not been run by then."],
    )


def test_the_log_cannot_answer_for_evidence_that_todays_gate_cannot_read(story):
    changed, unanswered = replayed(story.work(), edit=lambda raw: raw.replace(b'"timing"', b'"other"'))
    assert changed == [] and "missing required field `timing`" in unanswered[0]
