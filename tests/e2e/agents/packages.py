"""A user's checkout of a package, and how code is written in it. All is fetched here, so the tasks need no network."""

import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field

from tests.support.repos import git, write


@dataclass
class Package:
    """In the texts, `{name}` is a new module's name, and `{value}` an expression."""

    module_file: str
    module: str
    test_file: str
    test: str
    """That the module's value is its name."""
    census: str
    """A test that each module in the folder of `module_file` has that value."""
    read_file: str
    """An expression for the text of the file `{name}`."""
    unused_file: str
    tests_passed: str
    """A pattern for what the runner then prints."""
    environ: dict[str, str] = field(default_factory=dict)


def run(*argv, cwd, **environ):
    done = subprocess.run(argv, cwd=cwd, env=os.environ | environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def publish(archive, top, ignored):
    with tarfile.open(archive) as files:
        members = (one.replace(name=one.name.partition("/")[2]) for one in files if one.isfile())
        files.extractall(top, members, filter="data")
    (top / "PKG-INFO").unlink(missing_ok=True)
    first_commit(top, {".gitignore": f"{ignored}\n*.local\n"})


def first_commit(top, files):
    write(top, {"NEWS.md": "# News\n", **files})
    git(top, "add", "-A")
    git(top, "commit", "-m", "Publish")


def itsdangerous(top, downloads):
    """With an editable install in an activated virtual environment."""
    venv, offline = top / ".venv", {"PIP_NO_INDEX": "1", "PIP_COMPILE": "0", "PIP_FIND_LINKS": str(downloads)}
    run(sys.executable, "-m", "venv", venv, cwd=top)
    pip = venv / "bin/python", "-m", "pip"
    run(*pip, "download", "--no-deps", "--no-binary=itsdangerous", "itsdangerous==2.2.0", cwd=downloads)
    publish(downloads / "itsdangerous-2.2.0.tar.gz", top, ".venv/\n__pycache__/")
    run(*pip, "download", "flit_core<4", "-r", top / "requirements/tests.txt", cwd=downloads)
    run(*pip, "install", "-e", ".", "-r", "requirements/tests.txt", cwd=top, **offline)
    return Package(
        "src/itsdangerous/extras/{name}.py",
        "VALUE = {value}\n",
        "tests/test_{name}.py",
        'from itsdangerous.extras import {name}\n\n\ndef test_{name}():\n    assert {name}.VALUE == "{name}"\n',
        "import importlib\nimport os\n\n\ndef test_census():\n"
        '    for name in (one[:-3] for one in os.listdir("src/itsdangerous/extras") if one.endswith(".py")):\n'
        '        assert importlib.import_module(f"itsdangerous.extras.{name}").VALUE == name\n',
        '__import__("pathlib").Path("{name}").read_text().strip()',
        "tox.ini",
        r"\d{3} passed",
        offline | {"VIRTUAL_ENV": str(venv)},
    )


def concat_map(top, downloads):
    """With its node_modules."""
    cache = {"npm_config_cache": str(downloads / "cache"), "npm_config_audit": "false"}
    publish(downloads / run("npm", "pack", "concat-map@0.0.1", cwd=downloads, **cache), top, "node_modules/")
    run("npm", "install", cwd=top, **cache)
    first_commit(top, {})
    registry = run("npm", "config", "get", "registry", cwd=top)
    test = "require('tape')('{name}', function (t) {\n    CHECK;\n    t.end();\n});\n"
    return Package(
        "extras/{name}.js",
        "exports.value = {value};\n",
        "test/{name}.js",
        test.replace("CHECK", "t.equal(require('../extras/{name}').value, '{name}')"),
        test.replace("{name}", "census").replace(
            "CHECK",
            "require('fs').readdirSync('extras').forEach(n => t.equal(require('../extras/' + n).value + '.js', n))",
        ),
        "require('fs').readFileSync('{name}', 'utf8').trim()",
        "example/map.js",
        r"# ok",
        cache | {"npm_config_registry": registry, "npm_config_offline": "true"},
    )


def made_up(top, downloads):
    """It needs nothing installed."""
    test = "import unittest\n\nfrom kit import {name}\n\n\nclass Test(unittest.TestCase):\n    def test_value(self):\n"
    test += '        self.assertEqual({name}.VALUE, "{name}")\n'
    files = {"kit/__init__.py": "", "kit/first.py": 'VALUE = "first"\n', "tests/__init__.py": "", "unused.txt": "old\n"}
    first_commit(top, files | {"tests/test_first.py": test.format(name="first"), ".gitignore": "__pycache__/\n"})
    return Package("kit/{name}.py", "VALUE = {value}\n", "tests/test_{name}.py", test, "", "", "unused.txt", r"\\nOK")
