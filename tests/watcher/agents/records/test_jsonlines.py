import os

import msgspec
import pytest

from watcher.agents.records.jsonlines import BACKLOG_BYTES, LONGEST_LINE_BYTES, RECENT_BYTES, Followed


class Numbers:
    """Zero starts a turn."""

    def __init__(self):
        self.seen = []

    def take(self, line):
        self.seen.append(msgspec.json.decode(line, type=int))
        return self.seen[-1] == 0


@pytest.fixture
def path(tmp_path):
    return tmp_path / "record.jsonl"


@pytest.fixture
def followed(path):
    return Followed(str(path), Numbers)


def append(followed, data):
    with open(followed.path, "ab") as file:
        file.write(data)
    assert followed.refresh()
    return followed.parser.seen


def test_each_line_is_taken_once_and_a_torn_one_waits_for_its_end(followed):
    assert not followed.refresh()
    assert append(followed, b"1\r\n\n2") == [1]
    assert append(followed, b"3\n4\n") == [1, 23, 4]
    assert not followed.refresh()
    assert followed.problem is None


@pytest.mark.parametrize("content", [b"7\n", b"7\n8\n9\n10\n"])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_truncated_rewritten_or_replaced_file_is_read_afresh(followed, path, content, in_place):
    append(followed, b"1\n2\n")
    target = path if in_place else path.with_suffix(".new")
    target.write_bytes(content)
    target.rename(path)
    assert followed.refresh()
    assert followed.parser.seen == [int(word) for word in content.split()]


def test_a_removed_file_is_forgotten(followed, path):
    append(followed, b"1\n")
    path.unlink()
    assert followed.refresh()
    assert (followed.exists, followed.parser.seen) == (False, [])


@pytest.mark.parametrize("bad", [b'"text"\n', b"{torn\n", b"\xff\xfe\n"])
def test_a_bad_line_is_a_problem_until_the_next_turn(followed, bad):
    assert append(followed, bad + b"1\n") == [1]
    assert "unknown format" in followed.problem
    append(followed, b"0\n")
    assert followed.problem is None


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_something_else_in_the_files_place_is_a_problem_not_a_hang(followed, path, make):
    make(path)
    followed.refresh()
    assert "cannot read" in followed.problem


def test_an_endless_line_is_passed_over_and_reported(followed, path):
    append(followed, b"1\n")
    os.truncate(path, LONGEST_LINE_BYTES + 100)
    assert append(followed, b"\n2\n") == [1, 2]
    assert "over 64 MB" in followed.problem


def test_only_the_end_of_a_huge_backlog_is_read(followed, path):
    path.write_bytes(b"1\n")
    os.truncate(path, 40 * BACKLOG_BYTES)
    assert append(followed, b"\n0\n2\n") == [0, 2]
    assert followed.problem is None


@pytest.mark.parametrize("last_turn_lines", [1, RECENT_BYTES // 2])
def test_the_last_two_turns_are_enough_until_the_whole_is_asked_for(path, followed, last_turn_lines):
    earlier, recent = [0, *[1234567] * 1000] * 200, [0, 5, 0, *[6] * last_turn_lines]
    path.write_text("".join(f"{number}\n" for number in earlier + recent))
    assert followed.refresh(back_to=()) and not followed.refresh(back_to=())
    seen = followed.parser.seen
    assert len(recent) <= len(seen) < len(earlier) and seen == (earlier + recent)[-len(seen) :]
    assert followed.refresh() and followed.parser.seen == earlier + recent
    assert not followed.refresh() and not followed.refresh(back_to=())


def test_one_long_turn_is_read_from_its_start(path, followed):
    path.write_text("0\n" + "1234567\n" * RECENT_BYTES)
    followed.refresh(back_to=())
    assert followed.parser.seen == [0, *[1234567] * RECENT_BYTES]


@pytest.mark.parametrize("sought_at_first", [True, False])
@pytest.mark.parametrize("shift", range(-8, 2, 3))
def test_the_reading_starts_two_turns_before_the_first_word_that_is_sought(path, followed, sought_at_first, shift):
    """At some shifts the word lies across the end of a chunk of the search."""
    turns = [0, *[1234567] * 100] * 2000
    before = "".join(f"{number}\n" for number in turns)
    padding = " " * ((shift - len(before)) % 2**18)
    path.write_text(f"{before}{padding}98989\n{before}98989\n0\n0\n")
    if not sought_at_first:
        assert followed.refresh(back_to=()) and followed.parser.seen.count(98989) == 1
    assert followed.refresh(back_to=("absent", "98989")) and not followed.refresh(back_to=("absent", "98989"))
    parser = followed.parser
    assert 2 * 101 <= parser.seen.index(98989) < len(turns) // 2
    assert parser.seen == [*turns, 98989, *turns, 98989, 0, 0][-len(parser.seen) :]
    followed.refresh(back_to=("the next job's",))
    assert followed.parser is parser
