from concurrent.futures import ProcessPoolExecutor

from shadow.journal import Journal, Tail, decoded


def write(folder, writer):
    journal = Journal(folder, segment_bytes=2000)
    for number in range(200):
        journal.append(b'{"writer": %d, "number": %d}' % (writer, number))


def test_a_reader_that_follows_four_writers_through_rotations_misses_and_repeats_nothing(tmp_path):
    journal, seen = Journal(tmp_path), []
    tail = Tail(journal)
    with ProcessPoolExecutor(4) as pool:
        writers = [pool.submit(write, tmp_path, writer) for writer in range(4)]
        while not all(writer.done() for writer in writers):
            seen += decoded(tail.read())
    seen += decoded(tail.read())
    assert len(journal.segments()) > 5
    for writer in range(4):
        assert [line["number"] for line in seen if line["writer"] == writer] == list(range(200))
    assert seen == list(decoded(journal.lines()))


def test_a_whole_last_line_needs_no_newline(tmp_path):
    journal = Journal(tmp_path)
    journal.path.write_bytes(b'{"n": 1}\r\n\r\n{"n": 2}')
    assert list(decoded(journal.lines())) == [{"n": 1}, {"n": 2}]


def test_a_torn_last_line_loses_only_itself(tmp_path):
    journal = Journal(tmp_path)
    journal.path.write_bytes(b'{"n": 1}\n{"n": 2, "text": "\xed\x95')
    assert list(decoded(journal.lines())) == [{"n": 1}]
    journal.append(b'{"n": 3}')
    assert list(decoded(journal.lines())) == [{"n": 1}, {"n": 3}]
