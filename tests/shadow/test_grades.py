import pytest

from shadow.journal import Journal
from shadow.labels import review_queue
from shadow.lines import NewerFormat, Reader
from shadow.timeline import conclusion, timeline
from tests.shadow.grades import GRADES
from tests.shadow.stories import Story, attempts_in


@pytest.mark.parametrize("case", GRADES)
def test_how_an_attempt_is_graded(tmp_path, case):
    plot, grade = GRADES[case]
    [attempt] = attempts_in(plot(Story(Journal(tmp_path))).journal)
    assert attempt.grade == grade
    assert conclusion(attempt).startswith((grade.replace("_", " "), "not rated"))


def test_a_label_speaks_for_one_attempt_only(tmp_path):
    journal = Journal(tmp_path)
    Story(journal, attempt_id=1).approved().label("not-done")
    Story(journal, attempt_id=2).approved()
    assert [attempt.grade for attempt in attempts_in(journal)] == ["false_approval", "open"]


def test_the_queue_has_what_a_label_could_settle_and_approvals_first(tmp_path):
    journal = Journal(tmp_path)
    Story(journal, "0000000a").work().end("completed").rest().close()
    Story(journal, "0000000b").approved()
    Story(journal, "0000000c").approved().end("completed").close()
    Story(journal, "0000000d").approved().label("done")
    Story(journal, "0000000e").work()
    assert [attempt.job_id[-1] for attempt in review_queue(attempts_in(journal))] == ["b", "a"]
    assert [attempt.job_id[-1] for attempt in review_queue(attempts_in(journal), {("0000000d", 1)})] == ["b", "d", "a"]


def test_the_timeline_names_what_changed_at_each_line(tmp_path):
    journal = Story(Journal(tmp_path)).approved().label("done").journal
    steps = timeline(line for line, _ in Reader().read(journal.lines()))
    assert [[finding.reason for finding in step.changes.values()] for step in steps] == [
        ["report_absent", "working"],
        ["report_settling", "idle_too_short"],
        ["idle"],
        ["finalized"],
        [],
    ]
    assert [step.headline for step in steps[-2:]] == ["candidate_approved", "labelled done by dev"]


def test_a_damaged_line_is_counted_and_loses_only_itself():
    def read(raw_lines):
        reader = Reader()
        return [line for line, _ in reader.read(raw_lines)], reader.damaged

    label = b'{"format":1,"event":"label","timestamp":"","job_id":"a","attempt_id":1,"label":"done","at":1,"user":"u"}'
    clean, _ = read([label, label])
    assert read([b"\xef\xbb\xbf" + label + b"\r\n", b"\r\n", label]) == (clean, 0)
    assert read([label, label[:50], b"[]", b"\xff\xfe", b"[" * 100_000, label.replace(b"done", b"?"), label]) == (
        clean,
        5,
    )


def test_a_line_of_a_newer_format_is_refused_by_name():
    with pytest.raises(NewerFormat, match="format 2"):
        list(Reader().read([b'{"format": 2, "event": "something new"}']))
