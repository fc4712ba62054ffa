from hypothesis import given
from hypothesis import strategies as st

from watcher.mcp.results import PAGE_BYTES, page_of


def all_pages(report):
    return [page_of(report, page)[0] for page in range(1, page_of(report, 1)[1] + 1)]


@given(st.integers(0, 8), st.text("aé한🎉\ufeff", max_size=8))
def test_no_character_is_split_or_lost_at_a_page_break(short_by, text):
    report = "x" * (PAGE_BYTES - short_by) + text
    assert "".join(all_pages(report.encode())) == report


def test_a_report_that_is_not_text_still_comes_in_bounded_pages():
    assert [len(page) for page in all_pages(b"\x80" * (2 * PAGE_BYTES + 1))] == [PAGE_BYTES, PAGE_BYTES, 1]
