"""The panes and active jobs, for a front end that reads them again and again. It takes the watcher's word if it can."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from policy.attention import AttentionItem, ListedTask, attention_list
from policy.jobs.record import Job
from policy.jobs.unopened import Unopened
from watcher.context import Context
from watcher.errors import PanewatchError
from watcher.operations.advice import DisplayedJob, shown_of
from watcher.operations.jobs import records
from watcher.operations.panes.listing import list_panes
from watcher.registry.state import JobState, PaneRow, Snapshot, read_snapshot, watcher_runs
from watcher.registry.tasks import TaskStore
from watcher.registry.unopened import UnopenedStore
from watcher.reports.stabiliser import Stabiliser


class Overview(Struct, frozen=True):
    snapshot: Snapshot | None
    panes: list[PaneRow]
    jobs: dict[str, Job]
    states: dict[str, JobState]
    """The watcher's view of each job's present attempt, where it has one."""
    unopened: tuple[Unopened, ...] = ()
    paused: bool = False

    def attention(self, tasks: Iterable[ListedTask] = ()) -> list[AttentionItem]:
        judged = {job_id: state.need for job_id, state in self.states.items()}
        return attention_list(self.panes, self.jobs.values(), judged, tasks, None, self.unopened, self.paused)


def attention_in(snapshot: Snapshot) -> list[AttentionItem]:
    """Reads no record, so it can run at every tick."""
    judged = {job_id: state.need for job_id, state in snapshot.jobs.items() if state.need}
    counted = AttentionItem("error", "", count=snapshot.errors), AttentionItem("exited", "", count=snapshot.exits)
    return [
        *attention_list(snapshot.panes, judged=judged, queue=snapshot.queue),
        *(one for one in counted if one.count),
    ]


class OverviewReader:
    """What cannot be read is left out, and the context is told why."""

    def __init__(self, context: Context, with_no_watcher: str) -> None:
        """`with_no_watcher` is what that means to the reader, as in "no job is being judged"."""
        self._context, self._with_no_watcher = context, with_no_watcher
        self._stabilisers: dict[str, Stabiliser] = {}
        self._unopened, self._tasks = UnopenedStore(context.root), TaskStore(context.root)

    def read(self) -> Overview:
        snapshot, jobs = read_snapshot(self._context.root, self._context.clock.now()), self._jobs()
        folders = (job.binding.work_dir for job in jobs.values())
        self._stabilisers = {folder: self._stabilisers.get(folder) or Stabiliser(folder) for folder in folders}
        states = {
            job_id: state
            for job_id, state in (snapshot.jobs.items() if snapshot else ())
            if job_id in jobs and state.attempt_id == jobs[job_id].attempt_id
        }
        return Overview(snapshot, self._panes(snapshot), jobs, states, self._unopened.read(), self._is_paused())

    def shown_of(self, job: Job) -> DisplayedJob:
        """A report that has not changed since the last reading is not hashed again."""
        return shown_of(self._context, job, self._stabilisers.get(job.binding.work_dir))

    def _is_paused(self) -> bool:
        with suppress(PanewatchError):  # Whoever lists the tasks is told why.
            return self._tasks.read().paused
        return False

    def _jobs(self) -> dict[str, Job]:
        try:
            return {job.job_id: job for job in records.active_jobs(self._context)}
        except PanewatchError as error:
            self._context.tell(str(error))
            return {}

    def _panes(self, snapshot: Snapshot | None) -> list[PaneRow]:
        context = self._context
        if snapshot and snapshot.address == context.address:
            if snapshot.trouble:
                context.tell(snapshot.trouble)
            return list(snapshot.panes)
        if snapshot:
            context.tell(f"The watcher watches {snapshot.address}, so these panes raise no alerts without a job.")
        elif watcher_runs(context.root):
            context.tell(f"The watcher has not reported lately, so {self._with_no_watcher}. Run `panewatch doctor`.")
        else:
            context.tell(f"No watcher is running, so {self._with_no_watcher}. Run `panewatch watch`.")
        try:
            return list_panes(context)
        except (PanewatchError, OSError) as error:
            context.tell(str(error))
            return []
