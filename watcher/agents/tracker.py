"""Following one pane: who runs in it, what it last showed, and what that means."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from policy.panes.identity import Generation, ProcessId
from policy.panes.observations import Observation
from watcher.agents import builtin
from watcher.agents.catalog import outlines
from watcher.agents.combine import combine
from watcher.agents.discovery import GENERIC, Agent, NoAgent, discover
from watcher.agents.foreground import Noted
from watcher.agents.profile import Profile
from watcher.agents.records.jsonlines import stamp
from watcher.agents.records.reader import AgentProcess, Reader, ReaderInput, RecordState
from watcher.agents.records.tool_calls import ListsCalls, ToolCall
from watcher.agents.records.turns import unreadable
from watcher.agents.screen.classifier import classify
from watcher.agents.screen.patterns import found
from watcher.agents.screen.screens import Cursor, Reading, Screen
from watcher.agents.shown_limit import ShownLimit
from watcher.agents.versions import release_note, running_version
from watcher.agents.whole_dialog import completed
from watcher.panes.backend import Pane
from watcher.panes.kernel import Kernel

EXIT_REMEMBERED_SECONDS = 600.0
STALE_RECORD_SECONDS = 600.0
"""An agent at work redraws its pane all the time."""
_NO_RECORD_STATE = RecordState()
_UNKNOWN_AGENT = "not an agent that panewatch knows. To add it, write a profile: see docs/reference/profiles.md."

OpenReader = Callable[[Profile, AgentProcess], Reader | None]


class View(Struct, frozen=True):
    pane: Pane
    observation: Observation
    name: str | None = None
    """Of the agent that runs here, or that left."""
    agent: Agent | None = None
    """Set only while the agent is alive and in the foreground, like the three below."""
    screen: Screen | None = None
    reading: Reading | None = None
    record_state: RecordState | None = None


def open_builtin_reader(profile: Profile, process: AgentProcess) -> Reader | None:
    if profile.records.log:
        from watcher.agents.records.described.reader import DescribedReader

        return DescribedReader(profile.records.log, profile.process.programs, process)
    module = builtin.module(profile.records.reader or "", "reader")
    reader: Reader | None = module.open_reader(process) if module else None
    return reader


def _believed(reading: Reading, record: RecordState, calls: tuple[ToolCall, ...] | None, profile: Profile) -> Reading:
    """The screen's reading, as the agent's record corrects it."""
    if record.status == "idle" and reading.rule in profile.records.overrules:
        reading = replace(reading, state="unknown", rule=None)
    if record.redrawing or calls is None:
        # Still `blocked`, so nothing is typed, but not yet a dialog to record or answer.
        return replace(reading, menu=None)
    return replace(reading, menu=completed(reading.menu, calls)) if calls and reading.menu else reading


class Tracker:
    def __init__(
        self, kernel: Kernel, profiles: Mapping[str, Profile], open_reader: OpenReader, noted: Noted, pane: Pane
    ) -> None:
        self._kernel, self._profiles, self._open_reader, self._noted = kernel, profiles, open_reader, noted
        self.pane = pane
        self.occupant: Agent | NoAgent | None = None
        self._generation: Generation | None = None
        self._reader: Reader | None = None
        self._reader_is_open = False
        self._away: Agent | None = None
        """The agent that was here last, now suspended or dead."""
        self._away_since = 0.0
        self._shown: tuple[Screen, Reading] | None = None
        self._view: View | None = None
        self._reader_input: ReaderInput | None = None
        self._past_dialogs = frozenset[str]()
        self._calls: tuple[ToolCall, ...] | None = ()
        self._limit = ShownLimit()
        self._versioned: tuple[Agent, str | None] | None = None

    def identify(
        self, pane: Pane, server: ProcessId, groups: Callable[[], dict[int, list[int]]], changed: bool, now: float
    ) -> bool:
        """Bring the occupant up to date. True when its screen must be captured."""
        self.pane = pane
        before = self.occupant
        if isinstance(before, Agent) and not (changed and self._is_in_doubt(before)) and self._in_foreground(before):
            return changed or self._shown is None
        if isinstance(before, NoAgent) and not changed:
            return False
        shell = None if pane.dead else self._kernel.state(pane.pid)
        group = shell.foreground if shell else -1

        def family() -> list[int]:
            return self._kernel.groups().get(group, [])

        self.occupant = discover(self._kernel, self._profiles, groups().get(group, []), pane.title, family, self._noted)
        if not isinstance(self.occupant, Agent) or shell is None:
            if isinstance(before, Agent):
                self._away, self._away_since = before, now
            elif now - self._away_since > EXIT_REMEMBERED_SECONDS:
                self._away = None
            self._view = None
            return False
        self._adopt(self.occupant, before, Generation(server, shell.id, self.occupant.process.id))
        return True

    def _is_in_doubt(self, agent: Agent) -> bool:
        """One whose screen made no sense may have been a wrapper script, which has since become another program."""
        return agent.provisional or (self._view is not None and self._view.observation.state == "unknown")

    def forget_occupant(self) -> None:
        """Make the next look start from the processes, since an `exec` keeps pid and start time."""
        if isinstance(self.occupant, Agent):
            self.occupant = replace(self.occupant, provisional=True)

    def forget_sight(self) -> None:
        """After a look that failed midway, so that the next builds on none of it."""
        self._shown = self._view = None
        if isinstance(self.occupant, NoAgent):
            self.occupant = None

    def _in_foreground(self, agent: Agent) -> bool:
        for process in (*agent.relays, agent.process.id):
            state = self._kernel.state(process.pid)
            if state is None or state.id != process or state.group != state.foreground:
                return False
        return not self.pane.dead

    def _adopt(self, agent: Agent, before: Agent | NoAgent | None, generation: Generation) -> None:
        if not isinstance(before, Agent) or generation != self._generation or agent.profile is not before.profile:
            self._generation, self._away, self._shown, self._view = generation, None, None, None
            self._reader_is_open = False
        elif agent.process.environ and not before.process.environ:
            self._reader_is_open = False

    def show(self, text: str | None) -> None:
        """Take a new capture; None when the pane vanished before it."""
        if text is None or not isinstance(self.occupant, Agent):
            self._shown = None
            return
        pane = self.pane
        screen = Screen(text, pane.title, Cursor(*pane.cursor) if pane.cursor else None)
        if self._shown is None or self._shown[0] != screen:
            self._shown = screen, classify(self.occupant.profile, screen)

    @property
    def last_view(self) -> View | None:
        return self._view if self._shown else None

    @property
    def shows_dialog(self) -> bool:
        return self._shown is not None and self._shown[1].menu is not None

    def view(self, nonce: str | None, past_dialogs: frozenset[str], wall: float) -> View:
        """The same object for as long as nothing changes."""
        agent, last = self.occupant, self._view
        if not isinstance(agent, Agent):
            self._view = last if last and last.pane is self.pane else self._without_agent()
            return self._view
        if self._shown is None or self._generation is None:
            return View(self.pane, Observation("unknown", "not_captured"), agent.profile.name)
        screen, reading = self._shown
        self._reader_input = ReaderInput(self.pane.title, nonce, reading.rule)
        record_state = self._unless_stale(self._record_state(agent, self._reader_input), reading, wall)
        same = last and last.pane is self.pane and last.reading is reading and last.record_state == record_state
        calls = self._open_calls() if reading.menu and reading.menu.cut and not record_state.problem else ()
        if last and same and past_dialogs is self._past_dialogs and calls == self._calls:
            return last
        believed = _believed(reading, record_state, calls, agent.profile)
        reset = self._limit.resets_at(reading, self.pane.activity or wall, agent.process.environ.get("TZ"))
        observation = combine(believed, record_state, self._generation, agent.launch_uuid, past_dialogs, reset)
        if observation.reason == "no_rule":
            observation = replace(observation, detail=self._why_no_rule(agent, observation.detail))
        self._past_dialogs, self._calls = past_dialogs, calls
        if record_state.cwd:
            agent = replace(agent, session_folder=record_state.cwd)
        self._view = View(self.pane, observation, agent.profile.name, agent, screen, reading, record_state)
        return self._view

    def _unless_stale(self, record_state: RecordState, reading: Reading, wall: float) -> RecordState:
        silent = self.pane.activity is not None and wall - self.pane.activity > STALE_RECORD_SECONDS
        if silent and record_state.status == "working" and reading.state == "idle" and not record_state.background:
            return replace(record_state, status=None, problem="it says working, but the pane has long been idle")
        return record_state

    def _why_no_rule(self, agent: Agent, detail: str | None) -> str | None:
        if agent.profile.name == GENERIC:
            return f"No rule knows this screen: its title states nothing, and it is {_UNKNOWN_AGENT}"
        note = release_note(agent.profile, self._version(agent))
        return f"{detail} {note}" if note else detail

    def read_record(self) -> RecordState | None:
        """What the agent says now, with no look at its screen or its process."""
        if isinstance(self.occupant, Agent) and self._reader_input:
            return self._record_state(self.occupant, self._reader_input)
        return None

    def says_it_works(self) -> bool:
        """The status file is as it was for the last view, and it is not one that a killed agent has left behind."""
        agent, record = (self._view.agent, self._view.record_state) if self._view else (None, None)
        if not (agent and record and record.status_file and record.working_stamp):
            return False
        with suppress(OSError):
            return stamp(record.status_file) == record.working_stamp and self._in_foreground(agent)
        return False

    def _version(self, agent: Agent) -> str | None:
        if self._versioned is None or self._versioned[0] is not agent:
            self._versioned = agent, running_version(self._kernel, agent)
        return self._versioned[1]

    def _record_state(self, agent: Agent, reader_input: ReaderInput) -> RecordState:
        try:
            if not self._reader_is_open:
                self._reader, self._reader_is_open = self._open_reader(agent.profile, agent.process), True
            return self._reader.read(reader_input) if self._reader else _NO_RECORD_STATE
        except Exception as error:  # noqa: BLE001 - a private format may change in any way, and costs one pane only
            return unreadable(repr(error), "its session log cannot be read")

    def _open_calls(self) -> tuple[ToolCall, ...] | None:
        try:
            return self._reader.open_calls() if isinstance(self._reader, ListsCalls) else ()
        except Exception:  # noqa: BLE001 - as above, and the dialog then stays cut
            return ()

    def _without_agent(self) -> View:
        pane, occupant, away = self.pane, self.occupant, self._away
        assert isinstance(occupant, NoAgent)
        if occupant.is_remote:
            detail = (
                f"The pane runs {occupant.program}, so an agent's process and files there cannot be seen. "
                "Run panewatch and tmux where the agent runs."
            )
            return View(pane, Observation("unknown", "remote", detail=detail))
        state = self._kernel.state(away.process.id.pid) if away else None
        if away and state and state.id == away.process.id:
            detail = "The agent is suspended or in the background. Bring it back with `fg`."
            return View(pane, Observation("unknown", "not_in_foreground", detail=detail), away.profile.name)
        if occupant.is_unreadable and not away:
            detail = (
                f"The pane runs {occupant.program}, which the system does not let panewatch look into. "
                "Start an agent as yourself, with `panewatch run -- CMD` and the same data folder."
            )
            return View(pane, Observation("unknown", "process_unreadable", detail=detail))
        left = away.profile if away else self._leftover(occupant)
        if left:
            return View(pane, Observation("exited", "agent_exited", detail="The agent has exited."), left.name)
        if pane.dead or occupant.is_shell:
            what = "is dead" if pane.dead else "is a plain shell"
            detail = f"The pane {what}, and no agent. Start one there with `panewatch run -- CMD`."
        else:
            detail = (
                f"The pane runs {occupant.program}, which is {_UNKNOWN_AGENT} "
                "Or start an agent there with `panewatch run -- CMD`."
            )
        return View(pane, Observation("unknown", "shell" if occupant.is_shell else "no_agent", detail=detail))

    def _leftover(self, occupant: NoAgent) -> Profile | None:
        """A killed agent leaves its title behind."""
        profiles = outlines(self._profiles) if occupant.is_shell else ()
        return next((profile for profile in profiles if found(profile.process.title, self.pane.title)), None)
