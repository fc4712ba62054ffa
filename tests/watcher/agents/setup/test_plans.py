import json
import os
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watcher.agents.setup import edits, plans
from watcher.agents.setup.additions import Entry, File, Items
from watcher.agents.setup.json_text import JsonText
from watcher.errors import BadInput, Refused

RULES = ("Bash('/a b/한글' *)", 'say "hi"')
JSON_FILES = [
    "",
    "{}",
    '{"a":1}',
    '{ "permissions": { "allow": [] } }\n',
    '{\n  "permissions": {\n    "allow": [\n      "Read"\n    ],\n    "deny": ["x"]\n  },\n  "n": 1.50\n}\n',
    '\ufeff{\r\n\t"env": {"URL": "http://x/*y*/"}\r\n}\r\n',
    '// mine\n{\n    "permissions": {\n        "allow": [\n            "Read", // why\n        ], /* end */\n    },\n}',
    '{\n  "permissions": {"allow": ["Read" // why\n  ]} // last\n}\n',
    "{ // nothing yet\n}",
]
TOML_FILES = [
    "",
    'model = "x" # mine',
    '# top\n[permissions]\nallow = [\n  "Read", # why\n]\n\n# about other\n[other]\nn = 0x10\n',
    '\ufeffpermissions.deny = ["x"]\r\nmodel = "x"\r\n',
    "permissions = { deny = [] }\n",
    "[permissions.inner]\na = 1\n\n[other]\nb = 2\n\n[permissions.more]\nc = 3\n",
]
FILES = [("settings.json", text) for text in JSON_FILES] + [("config.toml", text) for text in TOML_FILES]


def parsed(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else JsonText(text).value


def additions(path):
    return [
        Items("rules", path, ("permissions", "allow"), RULES),
        Entry("server", path, ("mcp", "pw"), {"args": ["a"]}),
    ]


@pytest.fixture
def receipt(tmp_path):
    return tmp_path / "root" / "receipt.json"


@pytest.fixture
def set_up(receipt):
    return lambda wanted: plans.carry_out_setup(plans.plan_setup(wanted, receipt))


@pytest.fixture
def undo(receipt):
    return lambda: plans.carry_out_undo(plans.plan_undo(receipt))


@pytest.mark.parametrize(("name", "text"), FILES)
def test_setup_only_inserts_and_undo_restores_every_byte(tmp_path, receipt, set_up, undo, name, text):
    path = tmp_path / name
    path.write_bytes(text.encode())
    before = parsed(path)
    set_up(additions(path))
    after, remaining = parsed(path), iter(path.read_bytes().decode())
    assert after["permissions"]["allow"] == [*before.get("permissions", {}).get("allow", []), *RULES]
    assert after["mcp"] == {"pw": {"args": ["a"]}}
    assert all(character in remaining for character in text)
    assert plans.plan_setup(additions(path), receipt).changes == []
    undo()
    assert path.read_bytes().decode() == text
    assert not receipt.exists()


@pytest.mark.parametrize(("name", "text"), FILES)
def test_undo_keeps_what_the_user_changed_since(tmp_path, set_up, undo, name, text):
    path = tmp_path / name
    path.write_bytes(text.encode())
    expected = parsed(path)
    set_up(additions(path))
    theirs = Items("", path, ("permissions", "allow"), ("Theirs",))
    path.write_bytes(edits.add(theirs, path.read_bytes().decode())[0].encode())
    undo()
    expected.setdefault("permissions", {}).setdefault("allow", []).append("Theirs")
    assert parsed(path) == expected
    assert all(word in path.read_text() for word in ("mine", "why", "about other", "0x10", "1.50") if word in text)


VALUES = st.recursive(
    st.none() | st.integers() | st.text(',:"\\/*[]{}a한', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a,}"/', max_size=2), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(st.text("ab", max_size=2), VALUES), st.sampled_from([None, 2, 4, "\t"]))
def test_taking_back_is_the_inverse_of_adding_to_any_json(value, indent):
    path, text = Path("settings.json"), json.dumps(value, indent=indent)
    after, added = edits.add(additions(path)[0], text)
    assert json.loads(after) == value | {"permissions": {"allow": list(RULES)}}
    assert edits.take_back(path, after, added) == text


def test_a_rule_that_the_user_already_had_outlasts_undo(tmp_path, set_up, undo):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps({"permissions": {"allow": [RULES[0]]}}))
    set_up(additions(path))
    path.write_text(json.dumps(parsed(path), indent=4))  # as the agent does when it saves a setting
    undo()
    assert parsed(path) == {"permissions": {"allow": [RULES[0]]}}


@pytest.mark.parametrize(("edit", "left"), [("# note\n", {}), (None, {"tui": {"title": ["mine"]}})])
def test_a_new_list_begins_with_the_agents_default(tmp_path, set_up, undo, edit, left):
    path = tmp_path / "config.toml"
    set_up([Items("", path, ("tui", "title"), ("id",), default=("name",))])
    assert parsed(path) == {"tui": {"title": ["name", "id"]}}
    path.write_text(edit + path.read_text() if edit else path.read_text().replace("name", "mine"))
    undo()
    assert parsed(path) == left


def test_a_linked_dotfile_stays_a_link_and_keeps_its_mode(tmp_path, set_up, undo):
    target, link = tmp_path / "dotfiles.json", tmp_path / "settings.json"
    target.write_text("{}\n")
    target.chmod(0o640)
    link.symlink_to(target.name)
    for step, keys in ((lambda: set_up(additions(link)), ["permissions", "mcp"]), (undo, [])):
        step()
        assert (link.is_symlink(), target.stat().st_mode & 0o777, list(parsed(target))) == (True, 0o640, keys)


def test_files_and_folders_that_setup_made_are_removed_unless_edited(tmp_path, set_up, undo):
    home = tmp_path / "home"
    home.mkdir()
    skill = home / ".agent" / "skills" / "pw" / "SKILL.md"
    wanted = [*additions(home / ".agent" / "settings.json"), File("skill", skill, "text\n")]
    set_up(wanted)
    undo()
    assert list(home.iterdir()) == []
    set_up(wanted)
    skill.write_text("edited\n")
    undo()
    assert [path for path in home.rglob("*") if path.is_file()] == [skill]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("settings.json", b'{"a": 1', "near"),
        ("settings.json", b"[]", "top level"),
        ("settings.json", b'{"permissions": {"allow": "all"}}', "not a list"),
        ("settings.json", b'{"permissions": null}', "not a table"),
        ("settings.json", b'{"mcp": {"pw": 1}}', "already set"),
        ("settings.json", b"\xff\xfe{\x00", "decode"),
        ("settings.json", b"[" * 100_000, "while decoding a JSON array"),
        ("config.toml", b"a = \n", "line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_added_to_is_left_alone(tmp_path, receipt, set_up, name, data, cause):
    path = tmp_path / name
    path.write_bytes(data)
    with pytest.raises(BadInput, match=cause):
        set_up(additions(path))
    assert (path.read_bytes(), receipt.exists()) == (data, False)


def test_a_fifo_is_refused_unopened(tmp_path, set_up):
    os.mkfifo(tmp_path / "settings.json")
    with pytest.raises(BadInput, match="regular file"):
        set_up(additions(tmp_path / "settings.json"))


def test_an_edit_made_while_the_user_reads_the_plan_is_not_overwritten(tmp_path, receipt):
    path = tmp_path / "settings.json"
    plan = plans.plan_setup(additions(path), receipt)
    path.write_text('{"new": 1}')
    with pytest.raises(Refused, match="changed while"):
        plans.carry_out_setup(plan)
    assert parsed(path) == {"new": 1}


def test_an_upgrade_replaces_what_setup_wrote_but_not_what_the_user_has_edited(tmp_path, set_up, undo):
    skill, config = tmp_path / "agent" / "SKILL.md", tmp_path / "agent" / "config.toml"

    def release(name):
        return [File("", skill, name), Entry("", config, ("mcp", "pw"), {"command": name})]

    for name in ("old", "new", "old", "newer"):
        set_up(release(name))
        assert (skill.read_text(), parsed(config)) == (name, {"mcp": {"pw": {"command": name}}})
    skill.write_text("mine")
    with pytest.raises(BadInput, match="other content"):
        set_up(release("newest"))
    skill.write_text("newer")
    undo()
    assert not skill.parent.exists()
