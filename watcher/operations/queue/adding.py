"""Adding tasks: all of them, or none."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from policy import tasks
from policy.requirements import OF_THE_TREE, kind_of
from policy.tasks import MAX_TASKS, Place, Queue, Task
from policy.terms import Terms, is_committed
from watcher.checks.git import find_top
from watcher.checks.requirements import MAX_REQUIREMENT_CHARS
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError
from watcher.operations.daemon import ensure_watcher, refuse_older_watcher
from watcher.operations.jobs import declaring, requiring
from watcher.operations.jobs.dispatch import refuse_agents_without, vetted_terms
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.registration import summary_of
from watcher.operations.queue import places
from watcher.registry.audit import without_field
from watcher.registry.state import read_snapshot
from watcher.registry.tasks import TaskStore
from watcher.text import has_controls, one_line

_NAME = re.compile(r"\w[\w .+@/-]{0,62}(?<! )")
_MAX_PLACES = 64


class Wish(Struct, frozen=True, kw_only=True):
    """A task as it is asked for."""

    prompt: str
    name: str | None = None
    after: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    spawn: str | None = None
    cwd: tuple[str, ...] = ()
    before: str | None = None
    then: str | None = None
    terms: Terms = Terms()


def add(context: Context, wishes: Sequence[Wish], source: str | None = None, for_worker: bool = False) -> list[Task]:
    """With `source`, a backlog file, a name that it has added before is passed over. It starts a watcher."""
    refuse_agents_without(context, *(wish.terms for wish in wishes))
    store, declaration = TaskStore(context.root), os.urandom(6).hex()
    wishes = _new_of(wishes, source, store.read())
    drafts = list(_drafts(context, wishes, source, declaration, for_worker))
    if not drafts:
        return []
    refuse_older_watcher(context, "tasks")
    now = context.clock.now().wall
    prompts = {task.task_id: clean_prompt(wish.prompt) for task, wish in zip(drafts, wishes, strict=True)}
    with store.declaring(declaration, prompts, declaring.check_environ(context, context.caller_environ)):
        queue = store.update(lambda queue: tasks.add(queue, _linked(drafts, queue, source), now))
    added = [task for task in queue.tasks if task.declaration == declaration]
    detail = f"{len(added)} from {source}" if source else f"{added[0].name}: {added[0].summary}"
    without = without_field(name for task in added for name in task.terms.without)
    context.engine.audit.record("queued", task_id=added[0].task_id, source=context.source, detail=detail, **without)
    _start_watcher(context, queue, added)
    return added


def _new_of(wishes: Sequence[Wish], source: str | None, queue: Queue) -> list[Wish]:
    known = {one.name for group in (queue.tasks, queue.removed) for one in group if source and one.source == source}
    return [wish for wish in wishes if wish.name not in known]


def _drafts(
    context: Context, wishes: Sequence[Wish], source: str | None, declaration: str, for_worker: bool
) -> Iterator[Task]:
    """Their `after` is still as it was written."""
    # A backlog names the same few panes and folders again and again.
    pane, folder = cache(partial(places.pane_place, context)), cache(partial(places.folder_place, context))
    command, fits = cache(partial(places.spawn_command, context)), cache(partial(_check_fit, context))
    first_id, now = int.from_bytes(os.urandom(4)), context.clock.now().wall
    for number, wish in enumerate(wishes):
        # An odd step visits every value before any comes again.
        task_id = f"{(first_id + number * 0x9E3779B1) % 2**32:08x}"
        with _located(source, wish.name):
            _check_form(wish)
            terms = vetted_terms(wish.terms)
            where = tuple(dict.fromkeys(map(pane, wish.on) if wish.on else map(folder, wish.cwd or (".",))))
            for place in where:
                fits(terms, place)
            yield Task(
                task_id=task_id,
                name=wish.name or task_id,
                summary=summary_of(clean_prompt(wish.prompt)),
                after=wish.after,
                places=where,
                spawn=command(wish.spawn) if wish.spawn else (),
                before=wish.before,
                then=wish.then,
                terms=terms,
                declaration=declaration,
                for_worker=for_worker,
                source=source,
                created_at=now,
            )


@contextmanager
def _located(source: str | None, name: str | None) -> Iterator[None]:
    try:
        yield
    except PanewatchError as error:
        if source is None:
            raise
        raise type(error)(f"{source}: task {one_line(name or '', 64)!r}: {error} Nothing was added.") from error


def _check_form(wish: Wish) -> None:
    if wish.name is not None and not _NAME.fullmatch(wish.name):
        raise BadInput(
            f"{one_line(wish.name, 70)!r} is no name. Use up to 63 letters, digits, spaces and any of . + @ / - _"
        )
    if bool(wish.on) == bool(wish.spawn):
        raise BadInput("a task needs either --on PANE or --spawn CMD, and not both. `panewatch panes` lists the panes.")
    if wish.cwd and not wish.spawn:
        raise BadInput("--cwd is for --spawn. A pane that is given with --on has its own folder.")
    if len(wish.on) + len(wish.cwd) > _MAX_PLACES:
        raise BadInput(f"a task takes at most {_MAX_PLACES} panes or folders.")
    for flag, command in (("--before", wish.before), ("--then", wish.then)):
        if command and (has_controls(command) or len(command) > MAX_REQUIREMENT_CHARS):
            raise BadInput(
                f"{flag} has control characters, or over {MAX_REQUIREMENT_CHARS} characters. Put it in a script."
            )


def _check_fit(context: Context, terms: Terms, place: Place) -> None:
    """So that a mistake is found now, and not in the night."""
    require = requiring.for_new_work(context, terms, place.cwd).require
    needing = [text for text in require if kind_of(text) in OF_THE_TREE]
    if needing and find_top(place.cwd) is None:
        raise BadInput(f"{needing[0]} needs a git work tree, and {place.cwd} is in none. Run `git init` there.")


def _linked(drafts: Sequence[Task], queue: Queue, source: str | None) -> list[Task]:
    """With `after` as ids. A name means the latest task that has it, and in a backlog, that file's own."""
    if len(queue.tasks) + len(drafts) > MAX_TASKS:
        raise BadInput(
            f"the queue holds at most {MAX_TASKS} tasks. Nothing was added. `panewatch prune` removes old ones."
        )
    taken = {task.name for task in queue.tasks if task.is_open or (source and task.source == source)}
    taken |= {task.task_id for task in queue.tasks}
    for draft in drafts:
        with _located(source, draft.name):
            if draft.name in taken or draft.task_id in taken:
                raise BadInput(f"another task is called {draft.name!r} already. Give this one another name.")
        taken.add(draft.name)
    own = (task for task in queue.tasks if source and task.source == source)
    ids = {word: task.task_id for task in (*queue.tasks, *own, *drafts) for word in (task.task_id, task.name)}
    linked = []
    for draft in drafts:
        with _located(source, draft.name):
            if unknown := [word for word in draft.after if word not in ids]:
                raise BadInput(
                    f"--after {one_line(unknown[0], 70)!r} names no task. `panewatch queue list` shows them."
                )
        linked.append(replace(draft, after=tuple(dict.fromkeys(ids[word] for word in draft.after))))
    try:
        TopologicalSorter({task.task_id: task.after for task in linked}).prepare()
    except CycleError as error:
        names = {task.task_id: task.name for task in linked}
        circle = one_line(" after ".join(names[task_id] for task_id in reversed(error.args[1])), 300)
        raise BadInput(
            f"{source or '--after'}: these wait for each other in a cycle: {circle}. Nothing was added."
        ) from error
    return linked


def _start_watcher(context: Context, queue: Queue, added: Sequence[Task]) -> None:
    ensure_watcher(context)
    snapshot = read_snapshot(context.root, context.clock.now())
    commits, infers = (snapshot.commits, snapshot.infers) if snapshot else (context.config.commit, True)
    if not all(is_committed(task.terms.unattended, commits, infers) for task in added):
        context.tell(
            "the watcher is in shadow mode, so each task will wait for `panewatch accept`. --unattended does without."
        )
    if queue.paused:
        context.tell("the queue is paused. `panewatch queue resume` lets it go on.")
