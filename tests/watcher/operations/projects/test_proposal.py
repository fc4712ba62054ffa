"""`init` proposes the checks that a repository has."""

import base64
import hashlib
import json
import os
import subprocess
import tomllib

import pytest

from policy.gate.per_test import why_failed
from policy.old_tests.setup_inputs import only_installs
from tests.support.repos import git, repository, write
from tests.support.runners import SAMPLES, run_check
from watcher.operations.projects.proposal import candidates

PLAIN_TEST = "def test_a(): ...\n"
UNIT_TEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): ...\n"
PACKAGE = '[build-system]\n[project]\nname = "a"\n'
WITH_EXTRA = {"pyproject.toml": PACKAGE + 'optional-dependencies = {dev = ["pytest"]}', "test_a.py": PLAIN_TEST}
VENV = {".venv/.gitignore": "*", ".venv/bin/python": "", ".venv/bin/pytest": "", ".venv/bin/django-admin": ""}
CREATE = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PIP = ".venv/bin/python -m pip install -q"
NPM_FIRST = "(test -e node_modules || npm install --no-package-lock) && "
ALL_PROGRAMS = "make python3 uv poetry pdm node npm pnpm yarn bun cargo go"


def package(test=None, **more):
    return json.dumps({"scripts": {"test": test} if test else {}, **more})


@pytest.fixture
def proposals(tmp_path):
    """On a machine that has only these programs. None of them is run, so empty files will do."""

    def proposed(files, programs=ALL_PROGRAMS, cwd="", **environ):
        (folder := tmp_path / "bin").mkdir()
        (folder / "git").symlink_to(subprocess.getoutput("command -v git"))
        for program in programs.split():
            (folder / program).touch(0o700)
        top = repository(tmp_path / "top", files)
        return candidates(top, top / cwd, {"PATH": str(folder), "HOME": os.environ["HOME"], **environ})

    return proposed


JEST = {"devDependencies": {"jest": "*"}}
CASES = {
    "make": ({"Makefile": "X := 1\nlint test: all\n\ttrue\n"}, None, "make test", None),
    "make_with_venv": (
        {"Makefile": "RUN = python -m pytest\ntest: unit\nunit:\n\t$(RUN)\n", "test_a.py": UNIT_TEST} | VENV,
        CREATE,
        'PATH="$PWD/.venv/bin:$PATH" make test',
        "pytest",
    ),
    "make_that_installs": (
        {"Makefile": "test: ready\n\tpytest\nready:\n\tpip install -e .\n"} | WITH_EXTRA | VENV,
        f"{CREATE} && {PIP} -e '.[dev]'",
        ".venv/bin/python -m pytest",
        "pytest",
    ),
    "uv": (
        WITH_EXTRA | {"uv.lock": ""},
        "UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen --extra dev",
        "uv run --isolated --frozen --extra dev python -m pytest",
        "pytest",
    ),
    "uv_workspace_member": (
        {"uv.lock": "", "libs/a/pyproject.toml": PACKAGE, "libs/a/test_a.py": PLAIN_TEST},
        "cd ./libs/a && UV_PROJECT_ENVIRONMENT=.venv uv sync --frozen",
        "cd ./libs/a && uv run --isolated --frozen --with pytest python -m pytest",
        "pytest",
    ),
    "poetry": (
        WITH_EXTRA | VENV | {"poetry.lock": ""},
        f'{CREATE} && VIRTUAL_ENV="$PWD/.venv" POETRY_VIRTUALENVS_PATH=.venv CONDA_DEFAULT_ENV= '
        "poetry install -n --extras dev",
        ".venv/bin/python -m pytest",
        "pytest",
    ),
    "pdm": (
        WITH_EXTRA | VENV | {"pdm.lock": ""},
        f'{CREATE} && PDM_PYTHON="$PWD/.venv/bin/python" pdm install --frozen-lockfile -G dev',
        ".venv/bin/python -m pytest",
        "pytest",
    ),
    "groups": (
        VENV
        | {
            "pyproject.toml": PACKAGE + '[dependency-groups]\ntest = [{include-group = "b"}]\nb = ["pytest>8"]',
            "test_a.py": PLAIN_TEST,
        },
        f"{CREATE} && {PIP} -e . 'pytest>8'",
        ".venv/bin/python -m pytest",
        "pytest",
    ),
    "django": (
        VENV
        | {"manage.py": "import django", "shop/tests.py": UNIT_TEST}
        | {"requirements.txt": "Django", "requirements-dev.txt": "", "docs/requirements.txt": ""},
        f"{CREATE} && {PIP} -r requirements.txt && {PIP} -r requirements-dev.txt",
        ".venv/bin/python manage.py test --noinput -v 2",
        "unittest",
    ),
    "django_app": (
        VENV | {"tests/settings.py": "INSTALLED_APPS = []", "site/manage.py": "django", "requirements.txt": "Django"},
        f"{CREATE} && {PIP} -r requirements.txt",
        ".venv/bin/python -m django test --settings tests.settings --noinput -v 2",
        "unittest",
    ),
    "npm": (
        {"package.json": "\ufeff" + package("jest", **JEST), "package-lock.json": ""},
        "npm ci",
        "npm test",
        "jest",
    ),
    "watching": (
        {"package.json": package("jest --watch", **JEST)},
        "npm install --no-package-lock",
        "npm exec --no -c jest",
        "jest",
    ),
    "yarn": (
        {"package.json": package("mocha", dependencies={"mocha": "*"}), "yarn.lock": "__metadata:"},
        "yarn install --immutable",
        "yarn test",
        None,
    ),
    "bun": (
        {"package.json": package("jest", **JEST), "bun.lock": ""},
        "bun install --frozen-lockfile",
        "bun run test",
        "jest",
    ),
    "pnpm_workspace": (
        {"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "a/package.json": package("vitest")},
        "pnpm install --frozen-lockfile",
        "pnpm --recursive test",
        "vitest",
    ),
    "cargo_workspace": (
        {"Cargo.toml": "[package]\n[workspace]"},
        None,
        "cargo test --workspace --no-fail-fast",
        "cargo",
    ),
    "go": ({"go.mod": ""}, None, "go test ./...", "go"),
}


@pytest.mark.parametrize(("files", "setup", "run", "results"), CASES.values(), ids=CASES)
def test_the_proposal_has_the_projects_own_commands(proposals, files, setup, run, results):
    written = tomllib.loads(proposals(files)[0].text)
    assert written["require"] == ["changes", "test", "old-tests"]
    if "package.json" in files:
        run = f"(test -e node_modules || {'test -e .pnp.cjs || ' * ('yarn' in setup)}{setup}) && {run}"
    assert written["checks"]["test"] == ({"run": run, "results": results} if results else run)
    assert written.get("setup") == setup
    assert only_installs(setup or "", []), "it would run again at each change"


@pytest.mark.parametrize(
    ("files", "programs"),
    [
        ({"Makefile": "test := 1\nall:\n\ttrue\n"}, ALL_PROGRAMS),
        ({"package.json": package("echo no test specified && exit 1")}, ALL_PROGRAMS),
        ({"package.json": '{"scripts": [1], "devDependencies": 2}', "pyproject.toml": "tool = 1"}, ALL_PROGRAMS),
        ({"Cargo.toml": "", "go.mod": "", "Makefile": "test:", "package.json": package("jest")} | WITH_EXTRA, ""),
    ],
)
def test_with_no_tests_or_no_program_for_them_only_changes_are_required(proposals, files, programs):
    assert [tomllib.loads(found.text) for found in proposals(files, programs)] == [
        {"require": ["changes"], "checks": {}}
    ]


def test_a_lock_files_tool_is_not_used_unless_it_is_installed(proposals):
    files = WITH_EXTRA | VENV | {"uv.lock": "", "package.json": package("jest", **JEST), "pnpm-lock.yaml": ""}
    first = proposals(files, "python3 npm")[0]
    assert first.setup == f"{CREATE} && {PIP} -e '.[dev]' && npm install --no-package-lock"
    assert [check.run for check in first.checks.values()] == [".venv/bin/python -m pytest", f"{NPM_FIRST}npm test"]


def test_an_environment_without_pytest_is_neither_used_nor_changed(proposals):
    first = proposals(WITH_EXTRA | {".venv/.gitignore": "*", ".venv/bin/python": ""})[0]
    assert first.checks["test"].run.endswith(" && .venv-tests/bin/python -m pytest")
    assert first.setup in first.checks["test"].run and ".venv/" not in first.text
    assert only_installs(first.setup, [])


def test_installed_packages_that_git_does_not_ignore_are_not_taken_for_the_project(proposals):
    installed = {"venv/pyvenv.cfg": "", "venv/lib/a/test_a.py": PLAIN_TEST, "node_modules/a/test.js": ""}
    first = proposals(installed | {"test_a.py": UNIT_TEST, "package.json": "{}"})[0]
    assert [check.run for check in first.checks.values()] == ["python3 -m unittest discover"]


def test_the_setup_of_several_folders_only_installs(proposals):
    needs = PACKAGE + """[dependency-groups]\ntest = ["pytest>8; python_version != '3.8'"]"""
    files = {"a b/pyproject.toml": needs, "a b/test_a.py": PLAIN_TEST, "web/package.json": package("jest", **JEST)}
    setup = proposals(files)[0].setup
    assert setup.count("(cd ") == 2 and only_installs(setup, [])
    assert not any(only_installs(f"{setup} && {step}", []) for step in ('A="$(make)" npm ci', "(make)", "echo a > b"))


@pytest.mark.parametrize("editable", [True, False])
@pytest.mark.parametrize("owner", ["activated", "poetry"])
def test_an_environment_outside_is_used_only_if_it_follows_the_checkout(proposals, tmp_path, owner, editable):
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(tmp_path / "top")).digest()).decode()[:8]
    outside = tmp_path / f"pypoetry/virtualenvs/a-{digest}-py3.11"
    origin = json.dumps({"url": (tmp_path / "top").as_uri(), "dir_info": {"editable": editable}})
    write(outside, {"bin/python": "", "bin/pytest": "", "lib/python3.11/site-packages/a/direct_url.json": origin})
    environ = {"VIRTUAL_ENV": str(outside)} if owner == "activated" else {"XDG_CACHE_HOME": str(tmp_path)}
    first = proposals(WITH_EXTRA | {"poetry.lock": ""}, **environ)[0]
    assert (first.checks["test"].run == f'PATH="$PWD/.venv/bin:{outside}/bin:$PATH" python -m pytest') == editable
    assert str(outside) not in first.setup


def test_in_one_package_of_a_monorepo_it_is_that_packages_tests(proposals):
    files = {"package.json": package(workspaces=["p/*"]), "package-lock.json": "", "p/a b/src/a.js": ""}
    files |= {"p/a b/package.json": package("vitest"), "p/c/package.json": package("jest")}
    first = proposals(files, cwd="p/a b/src")[0]
    assert first.setup == "cd './p/a b' && cd ./../.. && npm ci"
    run = "cd './p/a b' && (test -e ../../node_modules || (cd ../.. && npm ci)) && npm test"
    assert (first.checks["test"].run, first.checks["test"].results) == (run, "vitest")


def test_later_candidates_try_the_runner_itself_and_then_no_results(proposals):
    found = proposals({"Makefile": "test:\n\t./run", "package.json": package("lint && jest", **JEST)})
    assert [(each.checks["test"].run.removeprefix(NPM_FIRST), each.checks["test"].results) for each in found] == [
        ("make test", "jest"),
        ("npm test", "jest"),
        ("npm exec --no -- jest", "jest"),
        ("make test", None),
    ]


RUNNABLE = {
    "folders_that_are_no_packages": ({"tests/unit/test_a.py": UNIT_TEST, "tests/slow/test_a.py": UNIT_TEST}, 2),
    "both_kinds_of_name": ({"a_test.py": UNIT_TEST, "pkg/__init__.py": "", "pkg/tests.py": UNIT_TEST}, 2),
    "target_beside_its_folder": (
        {"Makefile": "test:\n\tpython -m unittest discover test\n", "test/test_a.py": UNIT_TEST},
        1,
    ),
    "one_test_js": ({"package.json": "{}", "test.js": "require('node:test')('a', () => {})"}, 1),
    "node_that_watches": (SAMPLES["node"].files | {"package.json": package("node --test --watch")}, 2),
    "cargo_workspace": pytest.param(
        {f"member/{name}": text for name, text in SAMPLES["cargo"].files.items()}
        | {"src/lib.rs": "#[test] fn a() {}"}
        | {"Cargo.toml": '[package]\nname = "top"\nversion = "0.1.0"\n[workspace]\nmembers = ["member"]'},
        3,
        marks=pytest.mark.runners,
    ),
}


@pytest.mark.parametrize(("files", "passed"), RUNNABLE.values(), ids=RUNNABLE)
def test_the_proposed_command_runs_every_test(tmp_path, files, passed):
    top, more = repository(tmp_path / "top", files), SAMPLES["cargo"].environ
    check = candidates(top, top, os.environ)[0].checks["test"]
    results, code = run_check(check.results, check.run, top, more=more)
    assert (results.counts.passed, why_failed(results, code)) == (passed, None)


def test_proposing_runs_nothing_that_the_workspace_names(tmp_path):
    ran = tmp_path / "ran"
    top = repository(tmp_path / "top", {"Makefile": f"X := $(shell touch {ran})\ntest:\n", "tests/a": ""})
    (top / ".gitattributes").write_text("* filter=own\n")
    for key in ("core.fsmonitor", "core.pager", "filter.own.clean"):
        git(top, "config", key, f"touch {ran}")
    assert 'test = "make test"' in candidates(top, top, os.environ)[0].text
    assert not ran.exists()


def test_checks_after_each_turn_are_offered_in_a_line_that_only_needs_its_comment_sign_removed(proposals):
    text = proposals({"Cargo.toml": "", "go.mod": "", "a.go": ""})[0].text
    assert "after_turn" not in tomllib.loads(text)
    assert tomllib.loads(text.replace("# after_turn", "after_turn"))["after_turn"] == ["test", "test-rust"]
