import os
import resource
import shutil
import subprocess
import sys
from threading import Event

import pytest

from tests.support.clean_trees import Job, SetupFailed, files_in
from tests.support.repos import commit, git, repository, write
from watcher.checks.clean_tree.store import CleanTreeFailed, open_clean_tree, orphaned_clean_trees, remove_clean_tree
from watcher.checks.failures import Abandoned
from watcher.git.content import of_commit

FILES = {".gitignore": "*.log\n.env\n.venv\nnode_modules\n", "a.py": "A = 1\n", "dir/b": "b", "dir/deep/c": "c"}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_it_holds_a_work_tree_or_a_commit_and_leaves_the_checkout_alone(tmp_path):
    job = Job(tmp_path, FILES)
    first = git(job.top, "rev-parse", "HEAD")
    git(job.top, "tag", "-a", "v1", "-m", "v1")
    commit(job.top, {"later": ""})
    shutil.rmtree(job.top / "dir")
    (job.top / "a.py").unlink()
    write(job.top, {"dir": "now a file", "a.py/inner": "now a folder", os.fsdecode(b"odd\n\xff"): ""})
    before = everything_in(job.top)
    for _ in range(2):
        assert files_in(job.prepare()) == files_in(job.top)
        assert job.in_clean_tree("git describe").stdout.startswith("v1-1-g")
        assert files_in(job.prepare(of_commit(job.tree, first))) == FILES
        assert job.in_clean_tree("git describe --dirty; git status --short").stdout == "v1\n"
    assert everything_in(job.top) == before
    assert all(path.stat().st_nlink == 1 for path in job.clean.rglob("*") if path.is_file())
    assert job.trees.stat().st_mode & 0o777 == 0o700


def test_a_repository_with_no_commit_has_one_too(tmp_path):
    job = Job(tmp_path)
    write(job.top, FILES)
    assert files_in(job.prepare()) == FILES
    commit(job.top)
    assert files_in(job.prepare()) == FILES


def test_what_checks_left_goes_and_a_compilers_cache_stays(tmp_path):
    job = Job(tmp_path, FILES | {"Cargo.toml": ""}, setup="mkdir node_modules; touch node_modules/made")
    write(job.top, {"new": "new"})
    held, outside = files_in(job.prepare()), tmp_path / "outside"
    write(outside, {"b": "mine", "deep/c": "mine"})
    left = f"""set -e; echo 'A = 2' > a.py; printf old > new; git update-index --assume-unchanged a.py
        rm -r dir; ln -s {outside} dir; mkdir -p out/locked target; touch x.log out/locked/x target/x node_modules/x
        chmod 500 out/locked; git init -q out/repo; git tag left"""
    assert job.in_clean_tree(left).returncode == 0
    assert files_in(job.prepare()) == held | {"target/x": ""}
    assert (job.setups, job.in_clean_tree("git tag").stdout) == (1, "")
    assert files_in(outside) == {"b": "mine", "deep/c": "mine"}


def test_a_folder_in_the_place_of_a_tracked_file_is_emptied_too(tmp_path):
    job = Job(tmp_path, {"a": ""})
    (job.top / "a").unlink()
    write(job.top, {"a/wanted": ""})
    write(job.prepare(), {"a/left": ""})
    assert files_in(job.prepare()) == {"a/wanted": ""}


def test_a_file_that_git_cannot_reach_is_written_again(tmp_path):
    job = Job(tmp_path, FILES)
    job.prepare()
    assert job.in_clean_tree("rm -r dir; ln -s dir dir").returncode == 0
    assert files_in(job.prepare()) == FILES


def test_a_change_within_one_second_is_seen(tmp_path):
    job = Job(tmp_path, FILES, "PYTHON -c 'import a; print(a.A)'")
    for number in (1, 2, 3, 1, 4):
        write(job.top, {"a.py": f"A = {number}\n"})
        job.prepare()
        assert job.in_clean_tree().stdout == f"{number}\n"


def test_only_ignored_files_that_are_named_come_along(tmp_path):
    job = Job(tmp_path, FILES | {".worktreeinclude": "\ufeff.env\r\n.venv/\r\nloose\r\n"})
    write(job.top, {".env": "1", "x.log": "", "loose": "", ".venv/pyvenv.cfg": "", ".venv/bin/pip": ""})
    for text in ("1", "2"):
        write(job.top, {".env": text})
        held = files_in(job.prepare(of_commit(job.tree, "HEAD", job.included())))
        assert held.keys() - FILES.keys() == {".env", ".worktreeinclude"} and held[".env"] == text


def test_no_link_leads_into_the_users_checkout(tmp_path):
    job = Job(tmp_path, {"dir/b": ""})
    write(tmp_path, {"shared/pyvenv.cfg": ""})
    (job.top / "link").symlink_to(job.top / "dir")
    commit(job.top)
    (job.top / "env").symlink_to(tmp_path / "shared")
    for _ in range(2):
        assert (job.prepare() / "link").resolve() == job.clean / "dir" and not os.path.lexists(job.clean / "env")


def test_setup_runs_only_when_what_it_reads_may_have_changed(tmp_path):
    job = Job(tmp_path, FILES | {"requirements.txt": ""}, setup=f"{sys.executable} -m venv --without-pip .venv")

    def setups_after(files):
        commit(job.top, files)
        job.prepare()
        return job.setups

    assert [setups_after(files) for files in ({}, {"a.py": ""}, {"requirements.txt": "a"}, {})] == [1, 1, 2, 2]
    job.in_clean_tree("echo >> .venv/pyvenv.cfg")
    assert setups_after({}) == 3
    job.setup = "cp a.py built"
    assert [setups_after(files) for files in ({}, {}, {"a.py": "new"})] == [4, 4, 5]
    assert (job.clean / "built").read_text() == "new" and not (job.clean / ".venv").exists()


def test_setup_runs_again_from_nothing_after_a_failure(tmp_path):
    job = Job(tmp_path, FILES, setup=f"mkdir made && test -e {tmp_path}/online")
    with pytest.raises(SetupFailed):
        job.prepare()
    (tmp_path / "online").touch()
    assert (job.prepare() / "made").is_dir() and job.setups == 2


@pytest.mark.parametrize(
    "damage",
    ["rm -rf .git", "rm -rf $PWD", "echo { > ../state.json", "rm ../state.json", "truncate -s 40 ../index-*"],
)
def test_a_damaged_clone_is_mended(tmp_path, damage):
    job = Job(tmp_path, FILES, setup="touch made")
    job.prepare()
    assert job.in_clean_tree(f"echo > a.py; {damage}").returncode == 0
    assert files_in(job.prepare()) == FILES | {"made": ""}
    assert job.in_clean_tree("git status --short").stdout == "?? made\n"


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_file_that_cannot_be_written_is_an_error(tmp_path, is_committed):
    job = Job(tmp_path, FILES)
    job.prepare()
    (commit if is_committed else write)(job.top, {"big": "x" * (2 << 20)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(CleanTreeFailed, match="Check the free space"):
            job.prepare()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(job.prepare()) == files_in(job.top)


def test_one_user_at_a_time_and_those_of_lost_repositories_are_found(tmp_path):
    job, given_up = Job(tmp_path, FILES), Event()
    home = job.prepare().parent
    given_up.set()
    git(job.top, "worktree", "add", "--detach", tmp_path / "linked")
    with open_clean_tree(job.trees, job.tree.top, job.environ):
        with pytest.raises(Abandoned), open_clean_tree(job.trees, str(tmp_path / "linked"), job.environ, given_up):
            pass
        assert not remove_clean_tree(home)
    assert orphaned_clean_trees(job.trees) == []
    shutil.rmtree(job.top)
    assert orphaned_clean_trees(job.trees) == [home] and remove_clean_tree(home) and not home.exists()


def test_submodules_are_at_the_commit_that_is_asked_for(tmp_path):
    job = Job(tmp_path, FILES)
    git(job.top, "submodule", "add", repository(tmp_path / "inner", {"x": "1"}), "vendor/inner")
    first = commit(job.top)
    commit(job.top / "vendor/inner", {"x": "2", "y": ""})
    write(job.top, {"vendor/inner/z": ""})
    assert files_in(job.prepare()) == files_in(job.top)
    job.in_clean_tree("touch vendor/inner/left")
    assert files_in(job.prepare(of_commit(job.tree, first)) / "vendor/inner") == {"x": "1"}
    assert job.in_clean_tree("git status --short; git -C vendor/inner rev-list --count HEAD").stdout == "1\n"


@pytest.mark.parametrize(
    ("install", "name"),
    [
        pytest.param("git lfs install --local", "lfs", marks=needs("git-lfs")),
        pytest.param("git-crypt init", "git-crypt", marks=needs("git-crypt")),
        pytest.param("git-crypt init --key-name=team", "git-crypt-team", marks=needs("git-crypt")),
    ],
)
def test_filtered_files_are_whole(tmp_path, install, name):
    job = Job(tmp_path)
    assert job.in_work_tree(install).returncode == 0
    files = {".gitattributes": f"*.bin filter={name}\n", "a.bin": "plain a", "tests/b.bin": "plain b"}
    commit(job.top, files)
    assert "plain" not in job.in_work_tree("git cat-file -p HEAD:a.bin | tr -cd a-z").stdout
    job.begin()
    write(job.top, {"a.bin": "plain new", "tests/b.bin": "plain edit"})
    assert files_in(job.prepare(of_commit(job.tree, "HEAD"))) == files
    assert files_in(job.prepare(job.changed().with_old_tests())) == files | {"a.bin": "plain new"}
    assert all(path.stat().st_nlink == 1 for path in job.clean.rglob("*") if path.is_file())
    assert name == "lfs" or "plain" not in job.changed().diff()


def test_no_hook_runs_and_none_is_left_for_the_user(tmp_path):
    setup = "git config core.hooksPath .husky; git config --global a.b c; touch .git/hooks/pre-commit"
    job = Job(tmp_path, FILES, setup=setup)
    git(job.top, "config", "--global", "user.name", "Global")
    for name in ("post-checkout", "post-index-change", "reference-transaction"):
        write(job.top, {f".git/hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
        (job.top / ".git/hooks" / name).chmod(0o755)
    job.environ["GIT_DIR"] = str(job.top / ".git")
    before = everything_in(job.top), files_in(job.environ["HOME"])
    job.prepare()
    assert (everything_in(job.top), files_in(job.environ["HOME"])) == before and not (tmp_path / "ran").exists()
    assert job.in_clean_tree("git config user.name").stdout == "Global\n"


BACKEND = """import zipfile
def build_editable(folder, *_, **__):
    import os
    info = {"METADATA": "Metadata-Version: 2.1\\nName: calc\\nVersion: 1", "RECORD": ""}
    info["WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any"
    with zipfile.ZipFile(f"{folder}/calc-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("code"))
        for name, text in info.items():
            wheel.writestr(f"calc-1.dist-info/{name}", text)
    return "calc-1-py3-none-any.whl"
"""


def test_an_activated_environment_is_used_and_never_changed(tmp_path):
    build = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    files = FILES | {"pyproject.toml": build, "backend.py": BACKEND, "code/calc.py": ""}
    job, users = Job(tmp_path, files, setup="pip install --no-index -e ."), tmp_path / "project/.venv"
    subprocess.run([sys.executable, "-m", "venv", users], check=True)
    job.environ |= {"VIRTUAL_ENV": str(users), "PATH": f"{users}/bin:{job.environ['PATH']}"}
    assert job.in_work_tree(job.setup).returncode == 0
    write(users, {"bin/runner": f"#!{users}/bin/python\nimport calc, pip\nprint(calc.__file__)\n"})
    (users / "bin/runner").chmod(0o755)
    write(next(users.glob("lib/*/site-packages")), {"hook.pth": "import not_compiled", "not_compiled.py": ""})
    before = everything_in(users)
    job.prepare()
    assert job.in_clean_tree("runner").stdout == f"{job.clean}/code/calc.py\n"
    assert everything_in(users) == before
