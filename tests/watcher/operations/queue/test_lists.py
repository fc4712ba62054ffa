import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policy.queue.tasks import MAX_TASKS, Queue
from tests.fuzz.lists import TARGETS
from watcher.errors import BadInput
from watcher.operations.queue.lists.issues import parse_issues
from watcher.operations.queue.lists.markdown import parse_markdown
from watcher.operations.queue.lists.reading import read_list

LIST = """\
---
tags:
  - no task
---
# Plans

Keep the API.

## Now

Parser:
- [ ] Add a `--json` flag
  with **tests**
  - [x] sub-step

  ```sh
  - [ ] run
  ```
* [X] Old work
\t+ [ ] 남은 일 하기

Docs:
- The manual
  - [ ] Fix [the link](https://example.invalid/x)

<!--
- [ ] hidden
-->
~~~
- [ ] example
~~~

## Later

1. [ ] First
2. [x] Second
3) [ ] Alone
"""


def tasks(text):
    return [item for item in parse_markdown(text, "TODO.md") if not item.ticked]


def test_boxes_are_tasks_with_what_is_under_them_and_what_they_stand_under():
    flag, rest, link, first, alone = tasks(LIST)
    assert [one.name for one in (flag, rest, link, alone)] == [
        "add-a-json-flag",
        "남은-일-하기",
        "fix-the-link",
        "alone",
    ]
    assert flag.title == "Add a `--json` flag"
    assert flag.text == f"{flag.title}\nwith **tests**\n- [x] sub-step\n\n```sh\n- [ ] run\n```"
    assert flag.context == "# Plans\n\nKeep the API.\n\n## Now\n\nParser:"
    assert rest.context == f"{flag.context}\n\n[X] Old work"
    assert link.context == "# Plans\n\nKeep the API.\n\n## Now\n\nDocs:\n\nThe manual"
    assert first.prompt.startswith("First\n\nContext") and first.prompt.endswith("> Keep the API.\n>\n> ## Later")


@pytest.mark.parametrize("saved", ["\ufeff" + LIST, LIST.replace("\n", "\r\n"), LIST.replace("\n", "\r"), LIST.strip()])
def test_it_reads_alike_however_it_was_saved(saved):
    assert tasks(saved) == tasks(LIST)


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("Intro\n- a\n  - sub\n* b\n\n1. c\n- ~~done~~\n- ✅ done\n-\n", ["a", "b", "c"]),
        ("# T\n\n\t- [ ] a\n\t- [ ] b\n", ["a", "b"]),
        ("-\t[ ]\ta\n- [] b\n- [ ]c\n- [-] dropped\n- [x](link)\n- [ ]\n", ["a", "b", "c"]),
        ("---\n- [ ] a\n---\n- [ ] b\n", ["a", "b"]),
        ("- [ ] a\n---\n> - [ ] b\n", ["a", "b"]),
        ("- [ ] a\n  ---\n- [ ]\n  b\n", ["a", "b"]),
        ("- [x] done\n\n\t\t- [ ] a\n\t\t- [ ] b\n-\xa0[\xa0]\xa0c\n\x1b[32m- [ ] d\x1b[0m", ["a", "b", "c", "d"]),
        ("- [x] all done\n- a note\n", []),
    ],
)
def test_lists_as_people_write_them(text, titles):
    assert [one.title for one in tasks(text)] == titles


def test_a_numbered_item_waits_for_the_unticked_ones_before_it():
    a, c, d, e, f = tasks("1. [ ] a\n2. [x] b\n3. Phase\n   - [ ] c\n   - [ ] d\n4. [ ] e\n\n# Other\n1. [ ] f")
    assert [one.after for one in (a, c, d, e, f)] == [(), (a.key,), (a.key,), (c.key, d.key), ()]


def test_ticking_or_moving_makes_no_new_task_also_of_twins():
    one, two, other = parse_markdown("- [ ] same\n- [ ] same\n- [ ] other\n  - [ ] part\n", "l")
    moved = parse_markdown("# New\n1. [ ] other\n\t* [x] part\n2. [x] same\n3. [ ] same\n", "l")
    assert [item.key for item in moved] == [other.key, one.key, two.key]
    assert (one.name, two.name) == ("same", "same-2") and one.key != two.key != tasks("- [ ] same!")[0].key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<details>\n- [ ] lost\n\n- [ ] b", "line 2 is part of the text"),
        ("- [x] done\n\t\t- [ ] lost", "line 2 is part of the text"),
        ("Steps:\n2. [ ] lost\n\n- [ ] b", "line 2 is part of the text"),
        ("- " * 100_000 + "[ ] x", "nested over"),
        (">" * 100_000, "nested over"),
        ("".join(f"{'  ' * n}- x\n" for n in range(50)), "line 21 is nested over"),
        ("- a\n" * (MAX_TASKS + 1), "up to 20000 tasks"),
        ("\n" * 300_000, "lines"),
        ("".join(f"{n}. x\n" + "   - [ ] y\n" * 500 for n in (1, 2)), "wait for too many"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=rf"TODO\.md: .*{cause}.*Nothing was added"):
        tasks(text)


def test_a_file_with_no_task_gives_none_and_a_huge_one_is_refused(tmp_path):
    for name, text in {"TODO.md": "# Only\nwords\n```\n- [ ] x\n```", "issues.json": "[]"}.items():
        (tmp_path / name).write_text(text)
        assert read_list(str(tmp_path / name), {}, Queue()).specs == []
    (tmp_path / "TODO.md").write_text("x" * (17 << 20))
    with pytest.raises(BadInput, match="16 MB"):
        read_list(str(tmp_path / "TODO.md"), {}, Queue())


def test_an_item_keeps_its_key_when_its_twin_elsewhere_is_deleted_or_moved():
    body, url = "Body:\n- [ ] Test it\n\n", "URL:\n- [ ] Test it\n\n"
    first, second = tasks(body + url)
    known = {item.key: item.place for item in (first, second)}
    assert [item.key for item in parse_markdown(url, "l", known)] == [second.key]
    assert [item.key for item in parse_markdown(f"{url}# Done\n- [x] Test it", "l", known)] == [second.key, first.key]


def test_a_long_context_is_cut_but_keeps_its_heading():
    found = tasks("# Top\n\n" + f"{'word ' * 200}\n\n" * 100 + "Near.\n\n" + "- [ ] x\n" * MAX_TASKS)
    assert sum(len(one.prompt) for one in found) < 20 << 20
    assert found[-1].context.startswith("# Top\n") and found[-1].context.endswith("Near.")


def test_issues_are_tasks_that_know_their_number():
    issues = [
        {"number": 9, "title": "Fix it", "body": "a\r\nb", "labels": []},
        {"number": 3, "title": "Fix it", "body": ""},
    ]
    found = parse_issues("\ufeff" + json.dumps(issues), "-")
    assert [(one.name, one.issue, one.prompt) for one in found] == [
        ("fix-it", 9, "Fix it\n\na\nb"),
        ("fix-it-2", 3, "Fix it"),
    ]


@pytest.mark.parametrize("text", ["", "{}", '[{"number": 1, "title": "no body"}]', "[" * 100_000], ids=range(4))
def test_other_json_is_refused_with_the_command_to_run(text):
    with pytest.raises(BadInput, match="gh issue list --json number,title,body"):
        parse_issues(text, "-")


PIECES = [
    "- ",
    "1. ",
    "[ ] ",
    "[x] ",
    "\n",
    "\n",
    "  ",
    "\t",
    "> ",
    "# ",
    "```",
    "<!--",
    "-->",
    "a",
    "b:",
    "---",
    "\x85",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_markdown_gives_sound_tasks_or_a_refusal(pieces):
    TARGETS["markdown"][0]("".join(pieces).encode())
