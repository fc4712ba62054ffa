import json

import pytest

from watcher.agents.screen.saved import MAX_SCREEN_BYTES, load_screen, save_screen
from watcher.agents.screen.screens import Cursor, Screen
from watcher.errors import BadInput

SCREEN = Screen("\x1b[2m한글 \x1b[0m\n❯\n", "✳ title", Cursor(2, 1, visible=False))


def test_a_saved_screen_loads_back_styled_or_plain(tmp_path):
    plain, styled, sidecar = save_screen(SCREEN, tmp_path / "new", "shot", {"agent": "claude"})
    assert load_screen(styled) == SCREEN
    assert load_screen(plain) == Screen("한글\n❯\n", SCREEN.title, SCREEN.cursor)
    assert json.loads(sidecar.read_text())["agent"] == "claude"


def test_saving_never_overwrites(tmp_path):
    first = save_screen(SCREEN, tmp_path, "shot", {})
    second = save_screen(Screen("other\n"), tmp_path, "shot", {})
    assert (load_screen(first[1]), load_screen(second[1])) == (SCREEN, Screen("other\n"))


def test_saving_where_no_folder_can_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="cannot save"):
        save_screen(SCREEN, tmp_path / "file" / "below", "shot", {})


def test_bom_and_crlf_read_like_a_clean_file(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    (tmp_path / "a.json").write_bytes(b'\xef\xbb\xbf{"pane_title": "t",\r\n"cursor": null, "true_state": 5}')
    assert load_screen(tmp_path / "a.txt") == Screen("one\ntwo\n", "t")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "No such file"),
        ({"a.txt": b"\xff\xfe"}, "not UTF-8"),
        ({"a.txt": b"x" * (MAX_SCREEN_BYTES + 1)}, "8 MiB"),
        ({"a.txt": b"", "a.json": b"{"}, r"a\.json"),
        ({"a.txt": b"", "a.json": b'{"cursor": {"x": "1"}}'}, r"cursor\.x"),
    ],
    ids=["missing", "binary", "huge", "bad_json", "bad_cursor"],
)
def test_a_file_that_is_no_screen_is_refused_with_its_cause(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        load_screen(tmp_path / "a.txt")
