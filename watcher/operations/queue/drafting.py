"""Turning what is asked for into tasks, and refusing now what would fail in the night."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from itertools import count

from blake3 import blake3
from msgspec import Struct
from msgspec.structs import replace

from policy.jobs.options import JobOptions
from policy.queue.branches import Branch
from policy.queue.names import is_name, name_key
from policy.queue.places import Place
from policy.queue.tasks import MAX_TASKS, ListItem, Queue, Task
from policy.requirements import NEED_A_START, kind_of
from watcher.checks.requirements import MAX_REQUIREMENT_CHARS, side_effects
from watcher.checks.workspace import without_artifacts
from watcher.context import Context
from watcher.errors import BadInput, PanewatchError, Refused
from watcher.git.command import TreeUnreadable, find_top
from watcher.git.snapshot import Tree
from watcher.git.start_point import kept_files
from watcher.operations.jobs import required_checks
from watcher.operations.jobs.dispatch import vetted_job_options
from watcher.operations.jobs.footer import clean_prompt
from watcher.operations.jobs.registration import summary_of
from watcher.operations.queue import places
from watcher.text import has_controls, one_line

_MIN_TIMEOUT_SECONDS = 1
_MAX_PLACES = 64
_TITLE_CHARS = 200


class WantedBranch(Struct, frozen=True):
    """As it is asked for. What is left out comes from the batch, or is the default."""

    name: str | None = None
    parallel: int | None = None
    agents: tuple[str, ...] = ()
    allow_failing: bool = False


class TaskSpec(Struct, frozen=True, kw_only=True):
    """A task as it is asked for."""

    prompt: str
    name: str | None = None
    after: tuple[str, ...] = ()
    on: tuple[str, ...] = ()
    spawn: str | None = None
    cwd: tuple[str, ...] = ()
    before: str | None = None
    then: str | None = None
    job_options: JobOptions = JobOptions()
    wanted: WantedBranch | None = None
    """For a task with a work tree of its own. `BranchStart` makes `lands_on` and `agents` of it."""
    lands_on: Branch | None = None
    """With one, `cwd` is the folder of the user's checkout whose like the agent works in."""
    agents: tuple[str, ...] = ()
    """For a branch, in place of `spawn`."""
    title: str | None = None
    issue: int | None = None
    item: ListItem | None = None

    @property
    def where(self) -> str:
        if self.wanted:
            return digest(repr((self.wanted.agents, self.cwd)))
        return digest(repr((self.on, self.spawn, [os.path.normpath(folder) for folder in self.cwd])))


def digest(text: str) -> str:
    return blake3(text.encode(errors="replace")).hexdigest(8)


class Drafter:
    def __init__(self, context: Context, declaration: str, source: str | None = None, for_worker: bool = False) -> None:
        self._environ = context.caller_environ
        self._declaration, self._source, self._for_worker = declaration, source, for_worker
        # A backlog names the same few panes and folders again and again.
        self._pane = cache(partial(places.pane_place, context))
        self._folder = cache(partial(places.folder_place, context))
        self._command = cache(partial(places.spawn_command, context))
        self._fits = cache(partial(_check_fit, context))
        self._matches = cache(partial(_check_keep, context))
        # An odd step visits every value before any comes again.
        self._ids, self._now = count(int.from_bytes(os.urandom(4)), 0x9E3779B1), context.clock.now().wall

    def draft(self, spec: TaskSpec, bound: tuple[Place, ...] | None = None) -> Task:
        """Its `after` is still as it was written. `bound` are its places, if it has them already."""
        task_id = f"{next(self._ids) % 2**32:08x}"
        with located(self._source, spec.name):
            _check_form(spec)
            job_options = vetted_job_options(spec.job_options)
            job_options = replace(job_options, unattended=True) if spec.lands_on else job_options
            asked = map(self._pane, spec.on) if spec.on else map(self._folder, spec.cwd or (".",))
            where = tuple(dict.fromkeys(bound if bound and not spec.lands_on else asked))
            for place in where:
                for glob in self._fits(job_options, place):
                    self._matches(glob, place, bool(spec.after))
            agents = tuple(dict.fromkeys(map(self._command, spec.agents)))
            if spec.lands_on:
                where = bound or (places.in_own_tree(where[0], self._environ, task_id),)
            title = spec.title or clean_prompt(spec.prompt).strip().partition("\n")[0]
            return Task(
                task_id=task_id,
                name=spec.name or task_id,
                summary=summary_of(clean_prompt(spec.prompt)),
                after=spec.after,
                places=where,
                where=spec.where if self._source else None,
                spawn=self._command(spec.spawn) if spec.spawn else next(iter(agents), ()),
                branch=spec.lands_on,
                agents=agents,
                title=one_line(title, _TITLE_CHARS) if spec.lands_on else None,
                issue=spec.issue,
                item=spec.item,
                before=spec.before,
                then=spec.then,
                job_options=job_options,
                declaration=self._declaration,
                for_worker=self._for_worker,
                source=self._source,
                created_at=self._now,
            )


@contextmanager
def located(source: str | None, name: str | None) -> Iterator[None]:
    try:
        yield
    except PanewatchError as error:
        if source is None:
            raise
        raise type(error)(f"{source}: task {one_line(name or '', 64)!r}: {error} Nothing was added.") from error


def _check_form(spec: TaskSpec) -> None:
    if spec.name is not None and not is_name(spec.name):
        raise BadInput(
            f"{one_line(spec.name, 70)!r} is not a valid name. Use up to 63 letters, digits, spaces and . + @ / - _"
        )
    if bool(spec.on) == bool(spec.spawn or spec.agents):
        raise BadInput(
            "a task needs either --on PANE or --spawn CMD, and not both. `panewatch panes` lists the panes. "
            "Only inside a git repository, and without --cwd, may both be left out."
        )
    if (seconds := spec.job_options.timeout_seconds) is not None and seconds < _MIN_TIMEOUT_SECONDS:
        raise BadInput(f'a timeout of {seconds:g} would end the task at once. Give a time such as "2h", or "none".')
    if spec.cwd and spec.on:
        raise BadInput("--cwd is for --spawn. A pane that is given with --on has its own folder.")
    if len(spec.on) + len(spec.cwd) > _MAX_PLACES:
        raise BadInput(f"a task takes at most {_MAX_PLACES} panes or folders.")
    for flag, command in (("--before", spec.before), ("--then", spec.then)):
        if command and (has_controls(command) or len(command) > MAX_REQUIREMENT_CHARS):
            raise BadInput(
                f"{flag} has control characters, or over {MAX_REQUIREMENT_CHARS} characters. Put it in a script."
            )


def _check_fit(context: Context, job_options: JobOptions, place: Place) -> list[str]:
    """So that a mistake is found now, and not in the night. Returns the globs of its `keep:`."""
    require = required_checks.for_new_work(context, job_options, place.cwd).require
    needing = [text for text in require if kind_of(text) in NEED_A_START]
    if needing and find_top(place.cwd) is None:
        raise BadInput(f"{needing[0]} needs a git work tree, and {place.cwd} is in none. Run `git init` there.")
    return [one.target for one in side_effects(require) if one.kind == "keep"]


def _check_keep(context: Context, glob: str, place: Place, waits: bool) -> None:
    """The files may be the work of a task that this one `waits` for."""
    tree = Tree(place.top, os.environ, context.root.path)
    try:
        kept_files(tree, without_artifacts(context.root, tree), glob, place.cwd)
    except TreeUnreadable as error:
        raise Refused(f"keep:{glob} needs to read the work tree, but {error}") from error
    except BadInput as error:
        why = str(error).removeprefix("nothing was sent: ")
        if not waits:
            raise BadInput(why) from error
        context.tell(f"a task will fail unless one that it waits for makes these files: {why}")


def linked(drafts: Sequence[Task], queue: Queue, source: str | None) -> list[Task]:
    """With `after` as ids. A name means the latest task that has it, and in a backlog, that file's own.

    A draft with the id of one of the queue's tasks is an edit of that.
    """
    known = {task.task_id: task for task in queue.tasks}
    new = [draft for draft in drafts if draft.task_id not in known]
    if len(queue.tasks) + len(new) > MAX_TASKS:
        raise BadInput(
            f"the queue holds at most {MAX_TASKS} tasks. Nothing was added. `panewatch prune` removes old ones."
        )
    taken = {name_key(task.name) for task in queue.tasks if task.is_open} | known.keys()
    for draft in new:
        with located(source, draft.name):
            if name_key(draft.name) in taken:
                raise BadInput(f"another task is called {draft.name!r} already. Give this one another name.")
    own = (task for task in queue.tasks if source and task.source == source)
    ids = {word: task.task_id for task in (*queue.tasks, *own, *new) for word in (task.task_id, name_key(task.name))}
    tasks = []
    for draft in drafts:
        earlier, words = known.get(draft.task_id), [name_key(word) for word in draft.after]
        unknown = [word for word in words if word not in ids]
        # An edit may go on naming tasks that have been pruned or removed since.
        gone = [task_id for task_id in earlier.after if task_id not in known] if earlier else []
        with located(source, draft.name):
            if len(unknown) > len(gone):
                raise BadInput(
                    f"--after {one_line(unknown[-1], 70)!r} names no task. `panewatch queue list` shows them."
                )
        after = (*(ids[word] for word in words if word in ids), *gone[: len(unknown)])
        lacks = earlier.lacks if earlier and name_key(earlier.lacks or "") in unknown else None
        tasks.append(replace(draft, after=tuple(dict.fromkeys(after)), lacks=lacks))
    return tasks


def refuse_cycles(tasks: Sequence[Task], source: str | None) -> None:
    try:
        TopologicalSorter({task.task_id: task.after for task in tasks if task.state != "done"}).prepare()
    except CycleError as error:
        names = {task.task_id: task.name for task in tasks}
        circle = one_line(" after ".join(names[task_id] for task_id in reversed(error.args[1])), 300)
        raise BadInput(
            f"{source or '--after'}: these wait for each other in a cycle: {circle}. Nothing was added."
        ) from error
