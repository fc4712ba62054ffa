import pytest

from watcher.agents.catalog import load_profiles, problems
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.screens import Screen
from watcher.errors import BadInput

NEW_AGENT = """
[process]
programs = ["robo"]

[screen.rules.ready]
state = "idle"
when.tail = '^robo ready$'
"""


def load_with(folder, text, name="robo.toml"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_profiles(folder)


def test_the_packaged_profiles_load_with_no_user_folder_and_are_valid(tmp_path):
    profiles = load_profiles(tmp_path / "absent")
    assert set(profiles) >= {"aider", "claude", "codex", "gemini", "generic", "opencode", "qwen"}
    for name, profile in profiles.items():
        assert (profile.name, list(problems(profile))) == (name, [])


@pytest.mark.parametrize("saved", [NEW_AGENT, "\ufeff" + NEW_AGENT.replace("\n", "\r\n")], ids=["clean", "bom_crlf"])
def test_a_users_file_adds_an_agent_named_after_it(tmp_path, saved):
    robo = load_with(tmp_path, saved)["robo"]
    assert classify(robo, Screen("robo ready\n")).state == "idle"
    assert classify(robo, Screen("robo busy\n")).state == "unknown"


def test_an_override_changes_only_the_keys_that_it_gives(tmp_path):
    before = load_profiles(tmp_path)["claude"]
    override = 'name = "claude"\nkeys.interrupt = ["C-c"]\nscreen.rules.permission.approve = "^Sure$"'
    after = load_with(tmp_path, override, "mine.toml")["claude"]
    assert after.keys.interrupt == ("C-c",)
    assert after.screen.rules["permission"].approve == "^Sure$"
    assert after.screen.rules["permission"].when == before.screen.rules["permission"].when
    assert (after.process, after.screen.box) == (before.process, before.screen.box)


def test_a_rule_can_be_disabled(tmp_path):
    generic = load_with(tmp_path, "screen.rules.title_idle.enabled = false", "generic.toml")["generic"]
    assert classify(generic, Screen("", "agent:idle")).state == "unknown"


def test_a_users_working_rule_beats_a_packaged_idle_rule(tmp_path):
    override = "[screen.rules.mine]\nstate = 'working'\nwhen.screen = 'busy'"
    generic = load_with(tmp_path, override, "generic.toml")["generic"]
    assert classify(generic, Screen("busy", "agent:idle")).rule == "mine"


def test_an_editors_hidden_lock_file_is_ignored(tmp_path):
    assert ".#robo" not in load_with(tmp_path, "not toml", ".#robo.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[keys\n", ["TOML", "line 1"]),
        (b"name = '\xff'", ["UTF-8"]),
        ("format = 2\nnew_table = 1", ["format 2", "Upgrade"]),
        ("format = 0", ["format", ">= 1"]),
        ("name = 'a/b c'", ["name", "matching"]),
        ("[keys]\nintrupt = []", ["keys", "unknown field `intrupt`"]),
        ("[keys]\nsubmit = 'Enter'", ["keys.submit", "array"]),
        ("[records]\nreader = 'nothing'", ["records.reader", "'nothing'"]),
        ("[records]\nreader = 'reader'", ["records.reader", "'reader'"]),
        ("[records]\nreader = '..os'", ["records.reader"]),
        ("[process]\ntitle = '('", ["process.title", "missing )"]),
        ("[screen.rules.r]\nstate = 'done'\nwhen.tail = 'x'", ["screen.rules.r.state", "'done'"]),
        ("[screen.rules.r]\nstate = 'idle'\nwhen.foot = 'x'", ["screen.rules.r.when", "'foot'"]),
        ("[screen.rules.r]\nstate = 'idle'", ["screen.rules.r", "`when`"]),
        ("[screen.rules.r]\nstate = 'idle'\nwhen = {}", ["screen.rules.r.when", "at least one region"]),
        ("[screen.rules.r]\nstate = 'idle'\nwhen.tail = '(?=x)'", ["screen.rules.r.when.tail", "RE2"]),
        ("[screen.box]\nprompt = '['\nmargin = ''", ["screen.box.prompt", "RE2"]),
        ("[screen.dialog]\ncut = '('", ["screen.dialog.cut", "RE2"]),
        ("[screen.dialog]\nnew_session = '('", ["screen.dialog.new_session", "RE2"]),
        ("# " + "x" * 300_000, ["256 KiB"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_profile_is_refused_with_file_key_and_cause(tmp_path, text, words):
    with pytest.raises(BadInput) as refusal:
        load_with(tmp_path, text)
    for word in [str(tmp_path / "robo.toml"), *words]:
        assert word in str(refusal.value)
