"""Commands in a task's linked tree leave the user's git settings and hooks alone."""

import os
import subprocess

import pytest

from tests.support.repos import git, repository
from watcher.operations.queue.task_agents import tree_environ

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

    before, environ = users(), tree_environ({"HOME": str(tmp_path), "PATH": os.defpath}, tree)
    subprocess.run(command, shell=True, cwd=tree, env=tree_environ(environ, tree), check=True)
    assert users() == before
