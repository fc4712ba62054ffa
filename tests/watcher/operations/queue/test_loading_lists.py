"""Loading Markdown lists and issues for a branch. No watcher runs, so the test ends each task itself."""

import json
import re

import pytest

from tests.support.repos import commit, git, repository
from tests.support.tasks import put_in_state
from watcher.errors import BadInput, Refused
from watcher.operations.queue import control, loading
from watcher.operations.queue.lists.reading import read_list
from watcher.panes import tmux_client
from watcher.registry.tasks import TaskStore

FLAGS = ("--spawn", "cat", "--require", "check:test -e app")


class Todo:
    def __init__(self, bed):
        self.bed, self.store, self.top = bed, TaskStore(bed.root), repository(bed.folder / "repo", {"app": ""})
        git(self.top, "config", "user.name", "test")
        git(self.top, "config", "user.email", "test@example.invalid")

    def load(self, text, file="TODO.md", **flags):
        """The names of those that were added, changed and removed."""
        (self.top / file).write_text(text)
        flags = {"spawn": ["cat"], "require": ["check:test -e app"]} | flags
        loaded = loading.load(self.bed.context, read_list(str(self.top / file), flags, self.store.read()))
        return tuple(" ".join(task.name for task in group) for group in (loaded.added, loaded.changed, loaded.removed))

    def run(self, *args, **options):
        return self.bed.run("queue", *args, cwd=self.top, **options)

    def __getitem__(self, name):
        return control.find_task(self.store.read(), name)

    def put(self, name, state):
        put_in_state(self.store, self[name], state)

    def states(self):
        return " ".join(f"{task.name}:{task.state}" for task in self.store.read().tasks)

    def branches(self):
        return git(self.top, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


@pytest.fixture
def todo(bed, monkeypatch):
    monkeypatch.setenv("MAM_AUTOSTART", "0")
    monkeypatch.chdir(bed.folder)
    return Todo(bed)


def test_ticking_or_moving_items_makes_no_new_task_and_changes_none_that_has_started(todo):
    assert todo.load("1. [ ] one\n2. [ ] two\n3. [ ] three\n") == ("one two three", "", "")
    todo.put("one", "done")
    todo.put("two", "running")
    assert todo.load("1. [x] one\n2. [x] two\n3. [ ] three\n") == ("", "", "")
    assert todo["three"].after == (todo["two"].task_id,)
    assert todo.load("# Soon\n\n- [ ] three\n- [ ] two\n- [ ] one\n") == ("", "three", "")


def test_a_waiting_task_goes_with_its_item_and_frees_what_waited_for_it(todo):
    todo.load("1. [ ] one\n2. [ ] two\n3. [ ] three\n4. [ ] four\n")
    assert todo.load("1. [ ] one\n2. [x] two\n4. [ ] four\n") == ("", "four", "two three")
    assert todo["four"].after == (todo["one"].task_id,)
    assert todo.load("1. [ ] one\n2. [ ] two\n4. [ ] four\n") == ("two", "four", "")
    todo.put("one", "failed")
    assert todo.states() == "one:failed four:skipped two:skipped"
    assert todo.load("1. [x] one\n2. [x] two\n4. [ ] four\n") == ("", "", "two")
    assert todo.states() == "one:failed four:waiting" and todo.store.environ(todo["four"])
    (todo.top / "TODO.md").write_text("- [x] four\n")
    assert "A task is a line such as" in todo.run("load", "TODO.md", code=2).stderr
    assert todo.states() == "one:failed"


def test_an_edited_item_is_known_by_its_first_line(todo):
    text = "- [ ] Add a quiet flag\n- [ ] Fix the parsre\n- [ ] Write the docs\n- [ ] Drop old code\n"
    todo.load(text)
    for name, state in {"add-a-quiet-flag": "running", "fix-the-parsre": "failed", "write-the-docs": "done"}.items():
        todo.put(name, state)
    with pytest.raises(Refused, match="'add-a-quiet-flag': it is running"):
        todo.load(text.replace("flag", "flag, called -q"))
    text = text.replace("parsre", "parser").replace("docs", "docs\n  in French").replace("Drop old code", "Paint it")
    assert todo.load(text) == ("write-the-docs-2 paint-it", "fix-the-parsre", "drop-old-code")
    control.remove(todo.bed.context, "paint-it")
    assert todo.load(f"Some words above.\n\n{text}") == ("", "fix-the-parsre write-the-docs-2", "")


def test_a_batch_keeps_its_branch_and_a_list_its_flags(todo):
    todo.load("- [ ] one\n", parallel=3, then="true")
    [branch] = set(todo.branches()) - {"main"}
    assert re.fullmatch(r"panewatch/todo-\d{4}", branch) and todo["one"].job_options.unattended
    todo.put("one", "running")
    commit(todo.top, {"TODO.md": "- [ ] one\n- [ ] two\n"})
    assert "--parallel 3 --then true" in todo.run("load", "TODO.md").stderr
    todo.run("add", "More.", "--name", "more", *FLAGS)
    todo.run("add", "Apart.", "--name", "apart", "--branch", "other", *FLAGS)
    assert todo["one"].branch == todo["two"].branch == todo["more"].branch and todo["two"].then == "true"
    assert git(todo.top, "rev-parse", branch, "other") == git(todo.top, "rev-parse", "HEAD~", "HEAD")
    for name in ("one", "two", "more", "apart"):
        todo.put(name, "done")
    todo.load("- [ ] one\n- [ ] three\n")
    assert (todo["three"].branch.name, todo["three"].branch.parallel, todo["three"].then) == (f"{branch}-2", 1, None)


def test_a_new_item_goes_on_the_branch_with_the_work_that_it_waits_for_until_that_is_merged(todo):
    todo.load("1. one\n")
    branch = todo["one"].branch.name
    git(todo.top, "branch", "-f", branch, git(todo.top, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "one"))
    todo.put("one", "done")
    todo.load("1. one\n2. two\n3. three\n")
    assert todo["two"].branch.name == todo["three"].branch.name == branch
    todo.put("two", "done")
    todo.put("three", "done")
    git(todo.top, "merge", branch)
    todo.load("1. one\n2. two\n3. three\n4. four\n")
    assert todo["four"].branch.name == f"{branch}-2"


def test_flags_win_over_a_backlogs_top_keys_and_a_tasks_own_keys_over_both(todo):
    text = 'branch = "top"\nthen = "a"\n[[task]]\nname = "a"\nprompt = "A"\n[[task]]\nname = "b"\nprompt = "B"\n'
    todo.load(f'{text}then = "own"\ncwd = "."\n', "list.TOML", branch="flag", then="b")
    assert (todo["a"].branch.name, todo["a"].then, todo["b"].branch, todo["b"].then) == ("flag", "b", None, "own")
    with pytest.raises(BadInput, match="--parallel is for tasks that get a work tree"):
        todo.load("- [ ] one\n", cwd=["."], parallel=2)


def test_issues_that_are_piped_in_stay_when_another_search_lacks_them(todo):
    def issues(*numbers, **more):
        return json.dumps([{"number": number, "title": f"Bug {number}", "body": ""} | more for number in numbers])

    todo.run("load", "-", *FLAGS, stdin=issues(1, 2))
    assert "1 added, 0 changed, 1 left alone." in todo.run("load", "-", stdin=issues(2, 3)).stderr
    todo.run("load", "-", stdin=issues(2, state="CLOSED"), code=2)
    assert [task.issue for task in todo.store.read().tasks] == [1, 3]


def test_a_refusal_and_a_dry_run_leave_nothing_behind(todo, bed):
    (todo.top / "TODO.md").write_text("# Plan\n\n1. [ ] one\n2. [ ] two\n")
    socket = bed.folder / "outside.sock"
    for flags, code, words in [
        (("--spawn", "cat"), 3, "panewatch init"),
        ((*FLAGS, "--require", "check:echo bro''ken; false"), 3, "broken"),
        ((*FLAGS, "--require", "check:no-such-program", "--allow-failing"), 3, "could not run"),
        ((*FLAGS, "--branch", "main"), 3, "is checked out"),
        ((*FLAGS, "--after", "nobody"), 2, "names no task"),
        (("--require", "check:true"), 2, "no agent was found"),
    ]:
        assert words in todo.run("load", "TODO.md", *flags, code=code, env={"MAM_TMUX_SOCKET": str(socket)}).stderr
    first, second = bed.json("queue", "load", "TODO.md", "--dry-run", cwd=todo.top)
    assert (first["change"], second["after"]) == ("added", ["one"]) and "> # Plan" in second["prompt"]
    assert (todo.states(), todo.branches(), socket.exists(), list(bed.root.queue.glob("*"))) == (
        "",
        ["main"],
        False,
        [],
    )


def test_the_trial_runs_on_the_branchs_tip_in_the_tasks_folder(todo, bed):
    git(todo.top, "branch", "old")
    commit(todo.top, {"package/new": ""})
    flags = "queue", "add", "One.", "--spawn", "cat", "--require"
    assert "--allow-failing" in bed.run(*flags, "check:ls package", "--branch", "old", cwd=todo.top, code=3).stderr
    bed.run(*flags, "check:ls package", "--branch", "old", "--allow-failing", cwd=todo.top)
    bed.run(*flags, "check:ls new", cwd=todo.top / "package")
    assert todo.store.read().tasks[-1].places[0].cwd.endswith("/package")


def test_outside_tmux_it_starts_a_server_without_the_callers_secrets_and_says_what_the_tasks_will_not_see(todo, bed):
    socket = str(bed.folder / "outside.sock")
    bed.stack.callback(tmux_client.run, socket, "kill-server")
    (todo.top / "app").write_text("edited")
    told = todo.run("add", "One.", *FLAGS, env={"MAM_TMUX_SOCKET": socket, "MY_TOKEN": "x", "MY_EDITOR": "ed"}).stderr
    for words in ("branch: panewatch/tasks-", "agent: cat", "checks: check:test -e app", "changes to: app\n"):
        assert words in told
    assert f"tmux -S {socket} attach" in told
    assert re.findall(r"MY_\w+", tmux_client.run(socket, "show-environment", "-g")[0]) == ["MY_EDITOR"]
