"""Loading a list, for the first time or after an edit: all of it, or none."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from policy.queue import reloading
from policy.queue.names import name_key
from policy.queue.reloading import Change
from policy.queue.tasks import Queue, Task
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.operations.daemon import ensure_watcher, require_same_version
from watcher.operations.jobs.dispatch import refuse_agents_without, vetted_job_options
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.start_point import check_environ
from watcher.operations.queue import drafting, places
from watcher.operations.queue.adding import announce
from watcher.operations.queue.branch_start import BranchStart, OfferInit
from watcher.operations.queue.control import only_then_is_left
from watcher.operations.queue.drafting import Drafter, TaskSpec, located
from watcher.operations.queue.lists.reading import TaskList
from watcher.registry.tasks import TaskStore


class Loaded(Struct, frozen=True):
    added: list[Task]
    changed: list[Task]
    left_alone: int
    removed: list[Task] = []


class Entry(Struct, frozen=True):
    spec: TaskSpec
    change: Change
    known: Task | None
    new_text: bool


class _Plan(Struct, frozen=True):
    queue: Queue
    prompts: dict[str, str]
    """Of each task that gets this command's environment."""
    changes: dict[str, Change]
    removed: list[Task]


def preview(context: Context, listed: TaskList) -> tuple[list[Entry], list[Task]]:
    """What a load would do with each task of the list, and the tasks that it would remove."""
    store = TaskStore(context.root)
    queue, removed = _without_dropped(store.read(), listed, context.clock.now().wall)
    return list(_entries(queue, listed, cache(store.prompts))), removed


def load(context: Context, listed: TaskList, offer_init: OfferInit | None = None) -> Loaded:
    """It starts a watcher if there is new work."""
    refuse_agents_without(context, *(spec.job_options for spec in listed.specs))
    store = TaskStore(context.root)
    seen = store.read()
    start = BranchStart(context, seen, listed.name, listed.source, offer_init)
    # The slow part is done before the lock is taken. A second plan finds its answers cached.
    loader = _Loader(context, store, listed, start)
    plan = loader.plan(seen)
    if not plan.changes and not plan.removed:
        return Loaded([], [], len(listed.specs))
    start.try_checks()
    require_same_version(context)
    with start.opening(), ExitStack() as stack:

        def change(queue: Queue) -> Queue:
            nonlocal plan
            plan = plan if queue.version == seen.version else loader.plan(queue)
            environ = check_environ(context, context.caller_environ)
            stack.enter_context(store.declaring(loader.declaration, plan.prompts, environ))
            return plan.queue

        queue = store.update(change)
    for task in plan.removed:
        context.engine.audit.record("task_removed", source=context.source, task_id=task.task_id, detail=task.name)
    added, changed = ([t for t in queue.tasks if plan.changes.get(t.task_id) == how] for how in ("added", "changed"))
    if added or changed:
        detail = f"{len(added)} from {listed.source}{f', {len(changed)} changed' * bool(changed)}"
        announce(context, queue, start, added + changed, detail)
    elif queue.is_open or queue.leaving:
        ensure_watcher(context)
    return Loaded(added, changed, len(listed.specs) - len(added) - len(changed), plan.removed)


class _Loader:
    def __init__(self, context: Context, store: TaskStore, listed: TaskList, start: BranchStart) -> None:
        self._context, self._listed, self._source, self._start = context, listed, listed.source, start
        self.declaration = os.urandom(6).hex()
        self._drafter, self._prompts = Drafter(context, self.declaration, listed.source), cache(store.prompts)

    def plan(self, before: Queue) -> _Plan:
        now = self._context.clock.now().wall
        queue, removed = _without_dropped(before, self._listed, now)
        entries = list(_entries(queue, self._listed, self._prompts))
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
        named = {one.known.task_id for one in entries if one.known}
        after = reloading.apply(queue, added, changed, named, self._source, now)
        drafting.refuse_cycles(after.tasks, self._source)
        # What an edit frees lost its environment when it was skipped.
        ended = {task.task_id for task in before.tasks if not task.is_open}
        for task in after.tasks:
            if task.is_open and task.task_id in ended and task.task_id not in prompts:
                prompts[task.task_id] = self._prompts(task.declaration)[task.task_id]
        declared = (replace(t, declaration=self.declaration) if t.task_id in prompts else t for t in after.tasks)
        changes = {draft.task_id: one.change for one, draft in zip(wanted, drafts, strict=True)}
        sources = {task.source for task in after.latest}
        flags = after.list_flags | {self._source: dict(self._listed.flags)}
        flags = {source: kept for source, kept in flags.items() if kept and source in sources}
        return _Plan(replace(after, tasks=tuple(declared), list_flags=flags), prompts, changes, removed)

    def _draft(self, entry: Entry) -> Task:
        """An edited task stays bound to the panes that it has, since their ids may name others by now."""
        known = entry.known if entry.change == "changed" else None
        spec = self._start.resolved(entry.spec, known)
        if known is None:
            return self._drafter.draft(spec)
        if spec.lands_on:
            is_bound = known.branch is not None and known.branch.key == spec.lands_on.key
            is_bound = is_bound and (places.users_folder(known),) == spec.cwd
        else:
            lost = all(places.has_lost_its_pane(self._context, place) for place in known.places)
            is_bound = bool(spec.on) and not lost and _has_same_places(spec, known)
        return replace(self._drafter.draft(spec, known.places if is_bound else None), task_id=known.task_id)


def _without_dropped(queue: Queue, listed: TaskList, now: float) -> tuple[Queue, list[Task]]:
    own = (task for task in queue.tasks if task.source == listed.source and task.name in listed.dropped)
    dropped = [task for task in own if task.state in ("waiting", "skipped")]
    return reloading.drop(queue, dropped, now) if dropped else queue, dropped


def _entries(queue: Queue, listed: TaskList, prompts: Callable[[str], Mapping[str, str]]) -> Iterator[Entry]:
    own = {name_key(task.name): task for task in queue.tasks if task.source == listed.source}
    removed = {name_key(one.name): one for one in queue.removed if one.source == listed.source}
    names = {task.task_id: name_key(task.name) for task in queue.tasks}
    texts: dict[str, tuple[str, bool]] = {}
    for spec in listed.specs:
        with located(listed.source, spec.name):
            if (key := name_key(spec.name or "")) in texts:
                raise BadInput(f"another task is called {spec.name!r} already. Give this one another name.")
            prompt, known = clean_prompt(spec.prompt).strip(), own.get(key)
            if known and known.item and spec.item and known.state in ("running", "done"):
                is_new = known.item.text != spec.item.text  # A change of the text around it comes too late.
            else:
                is_new = known is not None and prompt != prompts(known.declaration)[known.task_id].strip()
            texts[key] = spec.item.text if spec.item else drafting.digest(prompt), is_new
    new = {k for k, text in texts.items() if reloading.change_for(own.get(k), removed.get(k), *text, False) == "added"}
    for spec, (key, (text, new_text)) in zip(listed.specs, texts.items(), strict=True):
        with located(listed.source, spec.name):
            known, after = own.get(key), {names.get(word, name_key(word)) for word in spec.after}
            # Moving the items of a list edits none that has started.
            can_move = known is not None and (not spec.item or known.state in ("waiting", "skipped"))
            new_keys = known is not None and (
                _has_other_keys(spec, known)
                or (can_move and reloading.has_other_dependencies(known, after, names, new))
            )
            change = reloading.change_for(known, removed.get(key), text, new_text, new_keys)
            if change == "refused":
                raise Refused(
                    "it is running, so it cannot be changed. Undo that edit, or run `panewatch queue pause` and "
                    "load the file once the task has ended."
                )
        yield Entry(spec, change, known, new_text)


def _has_other_keys(spec: TaskSpec, task: Task) -> bool:
    if (wanted := spec.wanted) and task.branch:
        # How many run at once is the branch's matter, so it changes no task that has started.
        is_resized = task.state == "waiting" and wanted.parallel not in (None, task.branch.parallel)
        if is_resized or wanted.name not in (None, task.branch.name):
            return True
    asked = spec.before, spec.then, vetted_job_options(spec.job_options)
    return asked != (task.before, task.then, task.job_options) or not _has_same_places(spec, task)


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
