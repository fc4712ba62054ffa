import json
import sys

import pytest
from msgspec.structs import replace

from fixtures.agents.launch import write
from fixtures.screens import PROFILES
from tests.support.bed import PANEWATCH, until
from watcher.agents.profile import Profile
from watcher.agents.versions import installed_version, is_untested, release_note

RANGED = Profile("some", tested_version="1.10.0", oldest_tested_version="1.2.3")
NPM = "lib/node_modules/@openai/codex"


@pytest.mark.parametrize(
    ("agent", "program", "files", "version"),
    [
        (
            "codex",
            f"versions/node/v22.1.0/{NPM}/bin/codex.js",
            {f"versions/node/v22.1.0/{NPM}/package.json": '{"version": "0.9.1"}'},
            "0.9.1",
        ),
        (
            "codex",
            f"{NPM}-linux-x64/vendor/codex",
            {f"{NPM}-linux-x64/package.json": '{"version": "0.9.1-linux-x64"}'},
            "0.9.1",
        ),
        ("codex", f"{NPM}/bin/codex.js", {f"{NPM}/package.json": "{torn"}, None),
        ("codex", "Caskroom/codex/0.9.1/codex", {}, "0.9.1"),
        ("codex", "opt/1.2.3/codex", {"package.json": '{"version": "7.0.0"}'}, None),
        ("claude", "share/claude/versions/2.1.7", {}, "2.1.7"),
        (
            "aider",
            "bin/aider",
            {
                "lib/python3.12/site-packages/aider_chat-0.8.2.dist-info/METADATA": "Version: 0.8.2\n",
                "lib/python3.12/site-packages/aider_chat-0.8.2.dist-info/entry_points.txt": "[scripts]\naider = a",
                "lib/python3.12/site-packages/aider_install-0.1.0.dist-info/METADATA": "Version: 0.1.0\n",
            },
            "0.8.2",
        ),
    ],
)
def test_the_version_is_read_from_the_install(tmp_path, agent, program, files, version):
    for name, text in {program: "", **files}.items():
        write(tmp_path / name, text)
    (tmp_path / "link").symlink_to(tmp_path / program)
    assert installed_version(PROFILES[agent], [str(tmp_path / "link")]) == version


def test_versions_compare_by_number_and_the_ends_are_in_the_range():
    outside = [
        version for version in ("1.2.2", "1.2.3", "1.9.0", "1.10.0", "1.10.1", None) if is_untested(RANGED, version)
    ]
    assert outside == ["1.2.2", "1.10.1"]
    assert not is_untested(Profile("some", tested_version="nightly"), "1.0.0")


def test_a_profile_with_one_tested_version_has_that_for_its_range():
    single = replace(RANGED, oldest_tested_version=None)
    assert is_untested(single, "1.9.0") and not is_untested(single, "1.10.0")
    assert release_note(single, "1.9.0") == "This is some 1.9.0; the rules were tested on 1.10.0."


def start_release(bed, version, screen):
    package = bed.folder / version / "node_modules" / "some"
    write(package / "package.json", json.dumps({"version": version}))
    write(package / "some", f"print({screen!r}); input()")
    pane = bed.shell()
    bed.type(pane, f"{PANEWATCH} run --agent some -- {sys.executable} {package / 'some'}")
    until(lambda: f"\n{screen}" in bed.screen(pane))
    return pane


def test_an_unknown_screen_names_the_version_and_the_range_and_doctor_warns_outside_it(bed):
    rules = "[process]\nprograms = ['some']\n[screen.rules.ready]\nstate = 'idle'\nwhen.tail = '^Ready$'\n"
    bed.configure("")
    write(bed.root.agents / "some.toml", f"tested_version = '1.10.0'\noldest_tested_version = '1.2.3'\n{rules}")
    redrawn, newer, tested = (
        start_release(bed, *it) for it in [("2.0.0", "Hi"), ("1.11.0", "Ready"), ("1.5.0", "Ready")]
    )
    observation = bed.context.observer().look(redrawn, None).observation
    assert observation.state == "unknown"
    assert observation.detail.endswith("This is some 2.0.0; the rules were tested on 1.2.3 to 1.10.0.")
    checks = {check["name"]: check for check in bed.json("doctor", code=None)}
    assert [checks[f"some {pane}"]["result"] for pane in (redrawn, newer, tested)] == ["warn", "warn", "ok"]
    assert "some 1.11.0; the rules were tested on 1.2.3 to 1.10.0" in checks[f"some {newer}"]["detail"]
