"""A repository's own filters, with the real git-crypt and git-lfs."""

import os
import subprocess

import pytest

from tests.support.projects import as_person
from tests.support.repos import commit, git, repository, write
from tests.support.workspaces import begin, why_not
from watcher.git.command import TreeUnreadable


@pytest.fixture(params=["git-crypt", "git-crypt-team", "lfs"])
def repo(request, tmp_path):
    top = repository(tmp_path / "repo")
    setup = {"git-crypt": "crypt init", "git-crypt-team": "crypt init -k team", "lfs": "lfs install --local"}
    git(top, *setup[request.param].split())
    commit(top, {".gitattributes": f"*.key filter={request.param} diff={request.param}\n", "a.key": "hunter1\n"})
    return top


@pytest.fixture
def own_filter(tmp_path):
    top = repository(tmp_path / "repo")
    git(top, "config", "filter.hide.clean", "tr a-z n-za-m")
    commit(top, {".gitattributes": "*.key filter=hide\n", "a.key": "hunter1\n"})
    return top


def kept_text(workspace):
    """The diff, and every object of ours."""
    environ = os.environ | {"GIT_OBJECT_DIRECTORY": workspace.start.saved}
    argv = ["git", "-C", workspace.start.top, "cat-file", "--batch-all-objects", "--batch"]
    return workspace.receipt()[1] + subprocess.check_output(argv, env=environ)


def test_a_touched_file_is_no_change_and_a_quick_commit_leaves_nothing(repo):
    os.utime(repo / "a.key", (1, 1))
    workspace = begin(repo)
    git(repo, "status")
    assert "no file" in why_not(workspace, "changes")
    commit(repo, {"a.key": "hunter2\n"})
    assert (why_not(workspace, "changes"), why_not(workspace, "commit")) == (None, None)
    assert b"a/a.key" in kept_text(workspace) and b"hunter" not in kept_text(workspace)


def test_no_plain_text_is_kept_even_once_the_filter_is_gone(repo):
    write(repo, {"a.key": "hunter2\n", "b.key": "hunter3\n"})
    workspace = begin(repo)
    write(repo, {"a.key": "hunter4\n", "c.key": "hunter5\n"})
    assert b"hunter" not in kept_text(workspace) and workspace.receipt()[0].work.files == 2
    (repo / ".git/config").write_text("")
    assert b"hunter" not in kept_text(workspace)


def test_only_the_git_crypt_on_the_users_path_runs_and_its_failure_fails_the_look(tmp_path, own_filter):
    write(own_filter, {"git-crypt": f"#!/bin/sh\ntouch {tmp_path}/ran; cat\n", "a.key": "hunter2\n"})
    (own_filter / "git-crypt").chmod(0o755)
    git(own_filter, "config", "filter.hide.clean", f'"{own_filter}/git-crypt" clean')
    with pytest.raises(TreeUnreadable, match="git-crypt: Error"):
        begin(own_filter)
    assert not (tmp_path / "ran").exists()


def test_the_files_of_an_untrusted_filter_are_compared_as_they_lie_and_never_shown(own_filter):
    os.utime(own_filter / "a.key", (1, 1))
    workspace = begin(own_filter)
    git(own_filter, "status")
    assert "no file" in why_not(workspace, "changes")
    commit(own_filter, {"app.py": ""})
    os.utime(own_filter / "a.key", (2, 2))
    assert why_not(workspace, "commit") is None
    write(own_filter, {"a.key": "hunter2\n"})
    assert "panewatch trust" in why_not(workspace, "commit")
    assert b"a/a.key" in kept_text(workspace) and b"hunter" not in kept_text(workspace)


def test_a_filter_runs_as_it_was_when_it_was_shown_and_trusted(bed, own_filter):
    write(own_filter, {".panewatch.toml": 'require = ["changes"]\n', "a.key": "hunter2\n"})
    as_person(bed, own_filter, "trust", "--yes")
    git(own_filter, "config", "filter.hide.clean", "tr a-z A-Z")
    assert "+ git runs filter.hide.clean: tr a-z A-Z" in as_person(bed, own_filter, "trust", code=2).stdout
    workspace = begin(own_filter, root=bed.root)
    write(own_filter, {"a.key": "hunter3\n"})
    assert b"-uhagre2\n+uhagre3\n" in workspace.receipt()[1] and b"hunter" not in kept_text(workspace).lower()


def test_to_trust_a_filter_during_a_job_is_no_change(bed, own_filter):
    write(own_filter, {".panewatch.toml": 'require = ["changes"]\n', "a.key": "hunter2\n"})
    workspace = begin(own_filter, root=bed.root)
    as_person(bed, own_filter, "trust", "--yes")
    assert "no file" in why_not(workspace, "changes")
