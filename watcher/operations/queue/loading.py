"""Loading a backlog, for the first time or after an edit: all of it, or none."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from policy.queue import reloading
from policy.queue.reloading import Change
from policy.queue.task_names import name_key
from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.operations.daemon import require_same_version
from watcher.operations.jobs.dispatch import refuse_agents_without, vetted_job_options
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.start_point import check_environ
from watcher.operations.queue import drafting, places
from watcher.operations.queue.adding import announce
from watcher.operations.queue.control import only_then_is_left
from watcher.operations.queue.drafting import Drafter, TaskSpec, located
from watcher.registry.tasks import TaskStore


class Loaded(Struct, frozen=True):
    added: list[Task]
    changed: list[Task]
    left_alone: int


class _Entry(Struct, frozen=True):
    spec: TaskSpec
    change: Change
    known: Task | None
    new_text: bool


class _Plan(Struct, frozen=True):
    queue: Queue
    prompts: dict[str, str]
    """Of each task that gets this command's environment."""
    changes: dict[str, Change]


def load(context: Context, specs: Sequence[TaskSpec], source: str) -> Loaded:
    """It starts a watcher if there is new work."""
    refuse_agents_without(context, *(spec.job_options for spec in specs))
    store = TaskStore(context.root)
    loader, seen = _Loader(context, store, specs, source), store.read()
    # The slow part is done before the lock is taken. A second plan finds its answers cached.
    plan = loader.plan(seen)
    if not plan.changes:
        return Loaded([], [], len(specs))
    require_same_version(context)
    with ExitStack() as stack:

        def change(queue: Queue) -> Queue:
            nonlocal plan
            plan = plan if queue.version == seen.version else loader.plan(queue)
            environ = check_environ(context, context.caller_environ)
            stack.enter_context(store.declaring(loader.declaration, plan.prompts, environ))
            return plan.queue

        queue = store.update(change)
    added, changed = ([t for t in queue.tasks if plan.changes.get(t.task_id) == how] for how in ("added", "changed"))
    if added or changed:
        announce(
            context, queue, added + changed, f"{len(added)} from {source}{f', {len(changed)} changed' * bool(changed)}"
        )
    return Loaded(added, changed, len(specs) - len(added) - len(changed))


class _Loader:
    def __init__(self, context: Context, store: TaskStore, specs: Sequence[TaskSpec], source: str) -> None:
        self._context, self._specs, self._source = context, specs, source
        self.declaration = os.urandom(6).hex()
        self._drafter, self._prompts = Drafter(context, self.declaration, source), cache(store.prompts)

    def plan(self, queue: Queue) -> _Plan:
        entries = list(self._entries(queue))
        wanted = [one for one in entries if one.change != "left_alone"]
        drafts = drafting.linked([self._draft(one) for one in wanted], queue, self._source)
        added, changed, prompts = [], [], {}
        for one, draft in zip(wanted, drafts, strict=True):
            prompts[draft.task_id] = clean_prompt(one.spec.prompt)
            if one.change == "changed" and one.known:
                verified = only_then_is_left(self._context, one.known)
                changed.append(
                    replace(reloading.edited(queue, one.known, draft, one.new_text, verified), lacks=draft.lacks)
                )
            else:
                added.append(draft)
        listed, now = {one.known.task_id for one in entries if one.known}, self._context.clock.now().wall
        after = reloading.apply(queue, added, changed, listed, self._source, now)
        drafting.refuse_cycles(after.tasks, self._source)
        # What an edit frees lost its environment when it was skipped.
        for old, new in zip(queue.tasks, after.tasks, strict=False):
            if new.is_open and not old.is_open and new.task_id not in prompts:
                prompts[new.task_id] = self._prompts(old.declaration)[old.task_id]
        declared = (replace(t, declaration=self.declaration) if t.task_id in prompts else t for t in after.tasks)
        changes = {draft.task_id: one.change for one, draft in zip(wanted, drafts, strict=True)}
        return _Plan(replace(after, tasks=tuple(declared)), prompts, changes)

    def _entries(self, queue: Queue) -> Iterator[_Entry]:
        own = {name_key(task.name): task for task in queue.tasks if task.source == self._source}
        removed = {name_key(one.name): one for one in queue.removed if one.source == self._source}
        names = {task.task_id: name_key(task.name) for task in queue.tasks}
        texts: dict[str, tuple[str, bool]] = {}
        for spec in self._specs:
            with located(self._source, spec.name):
                if (key := name_key(spec.name or "")) in texts:
                    raise BadInput(f"another task is called {spec.name!r} already. Give this one another name.")
                text, known = drafting.digest(clean_prompt(spec.prompt).strip()), own.get(key)
                texts[key] = text, known is not None and text != self._text_of(known)
        new = {
            k for k, text in texts.items() if reloading.change_for(own.get(k), removed.get(k), *text, False) == "added"
        }
        for spec, (key, (text, new_text)) in zip(self._specs, texts.items(), strict=True):
            with located(self._source, spec.name):
                known, after = own.get(key), {names.get(word, name_key(word)) for word in spec.after}
                new_keys = known is not None and (
                    (spec.before, spec.then, vetted_job_options(spec.job_options))
                    != (known.before, known.then, known.job_options)
                    or not _has_same_places(spec, known)
                    or reloading.has_other_dependencies(known, after, names, new)
                )
                change = reloading.change_for(known, removed.get(key), text, new_text, new_keys)
                if change == "refused":
                    raise Refused(
                        "it is running, so it cannot be changed. Undo that edit, or run `panewatch queue pause` and "
                        "load the file once the task has ended."
                    )
            yield _Entry(spec, change, known, new_text)

    def _text_of(self, task: Task) -> str:
        return drafting.digest(self._prompts(task.declaration)[task.task_id].strip())

    def _draft(self, entry: _Entry) -> Task:
        """An edited task stays bound to the panes that it has, since their ids may name others by now."""
        known = entry.known if entry.change == "changed" else None
        if known is None:
            return self._drafter.draft(entry.spec)
        lost = all(places.has_lost_its_pane(self._context, place) for place in known.places)
        kept = known.places if entry.spec.on and not lost and _has_same_places(entry.spec, known) else None
        return replace(self._drafter.draft(entry.spec, kept), task_id=known.task_id)


def _has_same_places(spec: TaskSpec, task: Task) -> bool:
    if task.where:
        return task.where == spec.where
    # Release 0.2 kept only what the keys led to.
    if spec.on:
        return not task.spawn and {one for one in spec.on if one[:1] == "%"} <= {place.pane for place in task.places}
    with suppress(ValueError):
        asked, kept = (
            [*map(os.path.basename, argv[:1]), *argv[1:]] for argv in (shlex.split(spec.spawn or ""), task.spawn)
        )
        return asked == kept and set(map(os.path.realpath, spec.cwd)) == {place.cwd for place in task.places}
    return False
