"""Which agent a task gets by default, and which of the user's variables."""

import shutil
import subprocess

import pytest

from watcher.agents import unattended
from watcher.agents.builtin.claude.check_hook import with_script
from watcher.agents.catalog import load_profiles
from watcher.errors import BadInput


@pytest.fixture
def profiles(tmp_path):
    return load_profiles(tmp_path)


def path_with(tmp_path, *folders):
    for place, names in enumerate(folders):
        (tmp_path / str(place)).mkdir()
        for name in names.split():
            (tmp_path / str(place) / name).touch(0o755)
    return ":".join(str(tmp_path / str(place)) for place in range(len(folders)))


@pytest.mark.parametrize(
    "folders, first",
    [
        (["codex", "claude"], "codex"),
        (["aider codex claude"], "claude"),
        (["pi", "codex"], "codex"),
        (["qwen", "aider"], "qwen"),
    ],
)
def test_the_default_is_the_first_on_the_path_that_can_work_alone(profiles, tmp_path, folders, first):
    assert unattended.default_agent(profiles, path_with(tmp_path, *folders)) == first


def test_with_no_agent_it_says_what_to_do(profiles, tmp_path):
    with pytest.raises(BadInput, match=r"claude, .*--spawn CMD"):
        unattended.default_agent(profiles, path_with(tmp_path, "vim"))


SETTINGS = {
    "PATH": "/bin",
    "JAVA_HOME": "/j",
    "GOFLAGS": "-v",
    "PIP_INDEX_URL": "https://a.example",
    "https_proxy": "x",
}
OTHERS = [
    "NPM_TOKEN",
    "UV_PUBLISH_PASSWORD",
    "GITHUB_TOKEN",
    "STRIPE_SK",
    "SSH_AUTH_SOCK",
    "CLAUDE_CODE_SESSION_ID",
    "OLD",
]
KEYS = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", "FIRM_KEY"]


@pytest.mark.parametrize(
    "agent, more, keys",
    [
        ("claude", {}, ["ANTHROPIC_API_KEY"]),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, ["ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY"]),
        ("codex", {}, ["OPENAI_API_KEY", "FIRM_KEY"]),
        ("generic", {}, []),
    ],
)
def test_an_agent_gets_tool_settings_and_its_own_sign_in(profiles, tmp_path, agent, more, keys):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('[model_providers.firm]\n# env_key = "OLD"\nenv_key = "FIRM_KEY"\n')
    passed = SETTINGS | more | {"HOME": str(tmp_path)}
    environ = passed | dict.fromkeys(OTHERS + KEYS, "short") | {"UV_INDEX": "https://me:pw@a.example"}
    assert unattended.handed_over(profiles[agent], environ) == passed | dict.fromkeys(keys, "short")


def test_a_checks_text_never_becomes_a_wider_rule(profiles, tmp_path):
    checks = ["make test", "echo 'a) Bash (b'", "run *", "cd ./web && npm test", "(echo '&& sh')"]
    words = unattended.arguments(profiles["claude"], checks, tmp_path / "tree", tmp_path / "tools")
    rules = [word.removeprefix("--allowedTools=") for word in words[len(profiles["claude"].unattended.args) + 1 :]]
    assert rules[:2] == ["Bash(make test *)", "Bash(npm test *)"]
    assert [rule.startswith(f"Bash({tmp_path}/tools/checks/check-") for rule in rules[2:]] == [True] * 4


@pytest.mark.parametrize(
    "check, more, said", [("(echo 'a  b')", [], "a  b\n"), ("true; echo $((1))", ["$x;"], "1 $x;\n")]
)
def test_a_checks_script_runs_it_with_more_arguments(profiles, tmp_path, check, more, said):
    unattended.prepare(profiles["claude"], [check], tmp_path / "tree", tmp_path / "tools")
    (script,) = (tmp_path / "tools/checks").glob("check-*")
    assert subprocess.run([script, *more], capture_output=True, text=True).stdout == said


def test_only_a_command_that_starts_with_a_check_is_given_its_script():
    commands = ["a | b -x | tail", "cd /t && a | b", "a | bc", "echo 'a | b'"]
    assert [with_script(one, {"a | b": "s"}) for one in commands] == ["s -x | tail", "cd /t && s", *commands[2:]]


def test_with_no_network_uv_runs_in_the_environment_that_setup_made(tmp_path):
    (tmp_path / "uv").symlink_to(shutil.which("echo"))
    path = unattended.offline_path(str(tmp_path), tmp_path / "tools")
    done = subprocess.run(["uv", "run", "--isolated", "a  b"], env={"PATH": path}, capture_output=True, text=True)
    assert done.stdout == "run a  b\n"
