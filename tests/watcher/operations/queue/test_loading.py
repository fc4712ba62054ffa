"""Loading a backlog, and loading it again after an edit. No watcher runs, so the test ends each task itself."""

import json

import pytest
from msgspec.structs import replace

from policy.queue import tasks
from policy.queue.names import is_name
from tests.support.repos import repository
from tests.support.tasks import put_in_state
from watcher.errors import BadInput, Refused
from watcher.operations.queue import control, loading
from watcher.operations.queue.lists.reading import read_list
from watcher.registry.tasks import TaskStore


class Backlog:
    def __init__(self, bed):
        self.context, self.store, self.file = bed.context, TaskStore(bed.root), bed.folder / "backlog.toml"

    def load(self, top="", **named):
        """Each task is a prompt, or its keys. Returns the names that were added, and those that were changed."""
        tables = [
            {"name": name} | (keys if isinstance(keys, dict) else {"prompt": keys}) for name, keys in named.items()
        ]
        rows = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()) for table in tables)
        self.file.write_text(f'spawn = "cat"\ncwd = "repo"\n{top}\n' + "".join(f"[[task]]\n{row}" for row in rows))
        loaded = loading.load(self.context, read_list(str(self.file), {}, self.store.read()))
        assert loaded.left_alone == len(named) - len(loaded.added) - len(loaded.changed)
        return tuple(" ".join(task.name for task in group) for group in (loaded.added, loaded.changed))

    def __getitem__(self, name):
        return control.find_task(self.store.read(), name)

    def prompt(self, name):
        return self.store.prompts(self[name].declaration)[self[name].task_id]

    def put(self, name, state):
        put_in_state(self.store, self[name], state)

    def states(self):
        return " ".join(f"{task.name}:{task.state}" for task in self.store.read().latest)


@pytest.fixture
def listed(bed, monkeypatch):
    monkeypatch.setenv("MAM_AUTOSTART", "0")
    repository(bed.folder / "repo", {"tests/test_app.py": ""})
    return Backlog(bed)


def after(*names):
    return {"prompt": "Later.", "after": names}


def test_a_waiting_task_takes_its_new_text_and_keys_and_a_running_one_refuses_them(bed, listed):
    assert (listed.load(a="One.", b="Tow."), listed.load(a="One.\n", b="Tow.")) == (("a b", ""), ("", ""))
    task_id = listed["b"].task_id
    listed.put("a", "running")
    assert listed.load(a="One.", b={"prompt": "Two.", "then": "true", "after": "c"}, c="Three.") == ("c", "b")
    assert (listed.prompt("b"), listed["b"].then, listed["b"].after) == ("Two.", "true", (listed["c"].task_id,))
    before = listed.store.read()
    with pytest.raises(Refused, match="task 'a': it is running"):
        listed.load(a="Other.", d="Four.")
    with pytest.raises(BadInput, match="cycle"):
        listed.load(c=after("b"))
    assert listed.store.read() == before and listed["b"].task_id == task_id
    listed.file.write_text(
        'spawn = "cat"\ncwd = "repo"\n[[task]]\nname = "c"\nprompt = "3"\n[[task]]\nname = "a"\nprompt = "One."'
    )
    done = bed.run("queue", "load", listed.file, "--json")
    [printed] = json.loads(done.stdout)
    assert (printed["change"], printed["counts"]) == ("changed", {"added": 0, "changed": 1, "left_alone": 1})
    assert "0 added, 1 changed, 1 left alone" in done.stderr


def test_a_failed_task_waits_again_only_once_it_is_edited_and_frees_what_it_made_skip(listed):
    listed.load(a="One.", b=after("a"), c="Three.")
    listed.put("a", "failed")
    listed.put("c", "failed")
    assert listed.load(a="One.", b=after("a"), c="Three.") == ("", "")
    assert listed.load(a="One, with care.", b=after("a"), c="Three.") == ("", "a")
    assert listed.states() == "a:waiting b:waiting c:failed"
    assert listed.prompt("b") == "Later." and listed.store.environ(listed["b"])
    assert listed.load('before = "true"', a="One, with care.", b=after("a"), c="Three.") == ("", "a b c")


def test_a_done_task_is_new_only_if_its_own_text_changed(listed):
    listed.load(a="One.", b=after("a"))
    listed.put("a", "done")
    assert listed.load('timeout = "1h"', a="One.", b=after("a")) == ("", "b")
    assert listed.load('timeout = "1h"', a="Other work.", b=after("a")) == ("a", "")
    assert listed["b"].after == (listed["a"].task_id,) and listed.states() == "a:done b:waiting a:waiting"
    listed.put("a", "done")
    listed.put("b", "failed")
    assert (listed.load(a="The next night."), listed.states()) == (("a", ""), "a:waiting")


def test_a_removed_task_comes_back_only_with_other_text_and_what_needs_it_stays_skipped_until_then(bed, listed):
    listed.load(a="One.", b=after("a"))
    control.remove(listed.context, "a")
    assert listed.load(a="One.", b=after("a")) == ("", "")
    assert (listed.load("mend = 1", a="One.", b=after("a")), listed["b"].state) == (("", "b"), "skipped")
    assert not list(bed.root.environments.iterdir())
    assert listed.load("mend = 1", a="Other work.", b=after("a")) == ("a", "b")
    assert (listed["b"].state, listed["b"].after) == ("waiting", (listed["a"].task_id,))


def test_a_task_of_release_0_2_is_changed_only_by_an_edit(listed):
    listed.load(a="One.")
    listed.store.update(lambda queue: tasks.put(queue, replace(queue.tasks[0], where=None)))
    assert (listed.load(a="One."), listed.load(a={"prompt": "One.", "spawn": "cat -u"})) == (("", ""), ("", "a"))


def test_what_would_fail_every_task_is_refused_at_once(listed):
    for top, cause in {'require = "keep:test/**"': "matches no files", "timeout = 0": "timeout of 0"}.items():
        with pytest.raises(BadInput, match=f"task 'a'.*{cause}"):
            listed.load(top, a="One.")
    first, second = {"prompt": "Add docs.", "require": "keep:tests/**"}, after("a") | {"require": "keep:docs/**"}
    assert listed.load(a=first, b=second) == ("a b", "")


def test_a_name_may_be_in_any_script_and_is_found_however_its_accents_are_saved(listed):
    names = ["हिन्दी", "ทดสอบที่", "می\u200cخواهم", "cafe\u0301"]
    assert listed.load(**dict.fromkeys(names, "Do it."), b=after("caf\u00e9"))[0].split() == [*names, "b"]
    assert listed["b"].after == (listed["caf\u00e9"].task_id,)
    assert not any(map(is_name, ["", "\u0301a", "a\u202eb", "a\nb", "-a", "a ", "a" * 64, "a" + "\u0301" * 300]))
