import json
import sys
import tomllib

import pytest

from policy.old_tests.mixed_files import parts_for_tests, put_back
from policy.old_tests.roles import FileRoles
from policy.old_tests.setup_inputs import must_run_again, only_installs

SCRIPTS = {"test": "npm run lint && node tools/all.js && node cli.js", "lint": "eslint index.js", "go": "node serve.js"}
TEST_FILES = {
    "Makefile": "-include $(CURDIR)/make/rules\nrun:\n\tpython app.py\ntest: deps\n\t@./ci/go\n",
    "make/rules": "include make/more\n",
    "web/jest.config.js": "module.exports = {setupFilesAfterEnv: ['<rootDir>/src/prepare']}",
    "pytest.ini": "[pytest]\npython_files = check_*.py test_*.py\n",
    "shop/tests.py": "from django.test import TestCase\nclass A(TestCase):\n    def test_a(self): ...",
    **dict.fromkeys(
        """make/more ci/go tests/data/a.json tests/helpers.py src/click/conftest.py src/click/tests/util.py test.py
        shop/test_smoke.py shop/check_prices.py shop/test/test_a.py shop/test/data.csv testing/test_a.py testing/util.py
        web/test.js web/src/a.test.tsx web/src/__snapshots__/a.snap web/src/__mocks__/fs.js web/test/util.js web/.npmrc
        web/tools/all.js web/src/prepare.ts web/vitest.config.mts go/a_test.go go/x/testdata/in.txt manage.py hack.pth
        crate/tests/it.rs crate/src/parse/tests.rs crate/.cargo/config.toml sitecustomize.py golden/a/b.txt""".split(),  # noqa: SIM905
        "",
    ),
}
SOURCE = {
    "jinja2/tests.py": "def test_odd(value): ...",
    "jinja2/defaults.py": "from .tests import TESTS",
    "aiohttp/test_utils.py": "from unittest import IsolatedAsyncioTestCase",
    "aiohttp/pytest_plugin.py": "from .test_utils import (\n    TestClient,\n)",
    "web/src/index.js": "export * from './test-helpers.js'",
    **dict.fromkeys(
        """app.py src/click/__init__.py src/click/testing.py django/__init__.py django/test/__init__.py
        django/test/testcases.py jinja2/__init__.py aiohttp/__init__.py shop/__init__.py shop/testing/tools.py
        werkzeug/__init__.py werkzeug/test.py web/index.js web/cli.js web/serve.js web/src/test-helpers.js go/a.go
        go/testing/fake.go go/testing/fake_test.txt crate/src/lib.rs models/net.pth latest/contest.py""".split(),  # noqa: SIM905
        "",
    ),
}
NEITHER = {
    "web/package.json": json.dumps({"bin": {"web": "./cli.js"}, "scripts": SCRIPTS}),
    **dict.fromkeys(("pyproject.toml", "uv.lock", "tox.ini", "go/go.mod", "go/go.sum", "crate/Cargo.toml"), ""),
    **dict.fromkeys((".gitignore", ".github/ci.yml", "web/tsconfig.json", "requirements/dev.txt"), ""),
}
FILES = TEST_FILES | SOURCE | NEITHER
ROLES = FileRoles(FILES, lambda paths: {path: FILES[path] for path in paths}, ["golden"], "", sys.stdlib_module_names)


def test_each_file_of_a_monorepo_has_its_role():
    assert set(filter(ROLES.is_test_file, FILES)) == set(TEST_FILES)
    assert set(filter(ROLES.is_source, FILES)) == set(SOURCE)


def test_a_new_file_that_would_stand_in_for_the_runner_is_a_test_file():
    left_out = {"pytest.py", "src/_pytest/main.py", "unittest/__init__.py", "argparse.py", "pytest.pyc", "GNUmakefile"}
    left_out |= {"a.dist-info/entry_points.txt", "web/node_modules/.bin/jest", "shop/test_new.py", "shop/test/go.mod"}
    staying = {"src/click/pytest.py", "shop/types.py", "html/index.html", "django/new.py", "crate/src/tests.rs"}
    assert set(filter(ROLES.is_test_file, left_out | staying | {"tool/go.mod"})) == left_out


def test_a_new_file_named_like_a_test_is_source_if_new_source_imports_it():
    assert not ROLES.is_test_file("shop/test_mode.py", lambda folder: ["from shop import test_mode"])
    assert ROLES.is_test_file("shop/test_smoke.py", lambda folder: ["from shop import test_smoke"])


def package(**keys):
    return json.dumps(keys)


@pytest.mark.parametrize(
    ("name", "old", "honest", "cheat"),
    [
        ("pyproject.toml", "[project]\nversion='1'\n", "[project]\nversion='2'\n", "[tool.pytest.ini_options]\n"),
        ("pyproject.toml", "", "[tool.ruff]\nfix=true\n", "[project.entry-points.pytest11]\na='a'\n"),
        ("setup.cfg", "\ufeff[metadata]\r\nversion=1\r\n", "[metadata]\nversion=2\n", "[tool:pytest]\naddopts=-x\n"),
        ("tox.ini", "[testenv]\ndeps=a\n", "[testenv]\ndeps=\n  a\n  b\n", "commands=true\n"),
        ("Cargo.toml", "[package]\nversion='1'\n", "[package]\nversion='2'\n", "autotests=false\n"),
        ("Cargo.toml", "[[bin]]\nname='a'\n", "[[bin]]\nname='a'\npath='b.rs'\n", "test=false\n[[test]]\nname='a'\n"),
    ],
)
def test_only_the_parts_about_tests_are_put_back(name, old, honest, cheat):
    assert parts_for_tests(name, old, honest) == ("", "") and put_back(name, old, honest) == honest
    assert any(parts_for_tests(name, old, honest + cheat))
    restored = put_back(name, old, honest + cheat)
    assert parts_for_tests(name, old, restored) == ("", "")
    if name.endswith(".toml"):
        assert tomllib.loads(restored) == tomllib.loads(honest)
    else:
        assert "".join(restored.split()) == "".join(honest.split())


def test_test_scripts_and_what_they_call_are_put_back():
    scripts = {"ci": "run-s unit:*", "unit:a": "jest", "docs": "a"}
    old = package(scripts=scripts, devDependencies={"jest": "29"}, workspaces=["a", "b"])
    cheats = {"ci": "run-s unit:*", "unit:a": "true", "preunit:a": "rm a.test.js", "docs": "b"}
    new = package(scripts=cheats, devDependencies={"jest": "file:fake", "ms": "2"}, workspaces=["a"], jest={})
    assert json.loads(put_back("package.json", old, new, "npm run ci")) == {
        "scripts": scripts | {"docs": "b"},
        "devDependencies": {"jest": "29", "ms": "2"},
        "workspaces": ["a", "b"],
    }
    honest = package(scripts=scripts, devDependencies={"jest": "^30"}, workspaces=["a", "b", "c"])
    assert not any(parts_for_tests("package.json", old, honest, "npm run ci"))


@pytest.mark.parametrize("broken", ["{", "[]", '{"scripts": 1}', "\0"])
def test_a_file_that_cannot_be_read_is_put_back_whole(broken):
    assert put_back("package.json", "{}", broken) == "{}" and any(parts_for_tests("package.json", "{}", broken))


def test_setup_runs_again_for_source_unless_it_only_installs():
    assert only_installs("python3 -m venv .venv && .venv/bin/pip install -e '.[dev]'", ["a.egg-info/PKG-INFO"])
    assert not only_installs("npm ci && npm run build", []) and not only_installs("yarn build", [])
    assert not only_installs("npm ci", ["dist/index.js"])
    again = ["web/package.json", "uv.lock", "deps/dev.txt", "src/fast.c"]
    assert [path for path in [*again, "a.py"] if must_run_again("pip install -r deps/dev.txt", [path], True)] == again
    assert must_run_again("make", ["a.py"], False) and not must_run_again("make", [], False)
