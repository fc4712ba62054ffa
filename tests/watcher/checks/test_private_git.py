"""Commands in a task's linked tree leave the user's git settings and hooks alone."""

import os
import subprocess

import pytest

from tests.support.repos import git, repository
from watcher.checks.shell import Limits, Shell
from watcher.checks.task_tree import task_environ
from watcher.git.snapshot import Tree
from watcher.git.worktrees import TaskTree, tree_path

# What `pre-commit install` does.
PRE_COMMIT = '[ -z "$(git config core.hooksPath)" ] && touch "$(git rev-parse --git-common-dir)/hooks/pre-commit"'


@pytest.mark.parametrize(
    "command",
    [
        PRE_COMMIT,
        'touch "$(git rev-parse --git-path hooks)/pre-push"',
        'git config core.hooksPath "$PWD/.husky"',
        "git config --local a.b c && git -C src config --add a.d e && git config --global a.f g; git config --get a.b",
        'tree=$PWD && cd / && git -c x.y=z -C "$tree" config a.b c',
        '[ "$(git config users.own)$(git config --local --get users.own)" = keptkept ]',
        "git init -q o && cd o && git config a.b c && grep -q 'b = c' .git/config && ! git config core.hooksPath",
    ],
)
def test_it_succeeds_and_changes_nothing_of_the_users(tmp_path, command):
    main, tree = tmp_path / "작업 it's [here]", tmp_path / "trees" / "one"
    repository(main, {"src/a": ""})
    git(main, "config", "users.own", "kept")
    git(main, "worktree", "add", "--detach", str(tree))

    def users():
        return (main / ".git/config").read_text(), sorted(os.listdir(main / ".git/hooks")), os.listdir(tmp_path)

    before, environ = users(), task_environ({"HOME": str(tmp_path), "PATH": os.defpath}, tree)
    subprocess.run(command, shell=True, cwd=tree, env=task_environ(environ, tree), check=True)
    assert users() == before


def test_a_command_in_a_tasks_tree_gets_its_own_environment_and_the_shell_keeps_the_users(tmp_path):
    main, users = tmp_path / "main", {"HOME": str(tmp_path), "PATH": os.defpath, "VIRTUAL_ENV": "/the/users"}
    repository(main, {"src/a": ""})
    tree = TaskTree(Tree(str(main), users, tmp_path / "root"), tree_path(users, str(main), "0123abcd"))
    tree.make(git(main, "rev-parse", "HEAD"))
    shell = Shell(tmp_path, users, Limits(60, 1))
    shell.run('git config a.b c && [ -z "$VIRTUAL_ENV" ]', str(tree.path / "src"), tmp_path / "logs/one")
    assert "b = c" not in (main / ".git/config").read_text() and shell.environ == users
