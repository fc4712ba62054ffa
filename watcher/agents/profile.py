"""The shape of an agent's TOML profile."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import force_setattr

from policy.jobs.record import FORMAT
from policy.panes.observations import DialogKind, TurnFailure
from watcher.config.section import Section

DESCRIBED = "described"
"""Stands in `records.reader` for the shared reader of a `records.log`."""

Region = Literal[
    "title", "cursor", "screen", "tail", "unwrapped", "above", "latest", "draft", "footer", "dialog", "options", "hint"
]
"""The parts of a screen that a rule can test; `watcher.agents.screen.regions` cuts them out."""


class ProcessMatch(Section, frozen=True):
    programs: tuple[str, ...] = ()
    """Base names of argv[0], of the executable, or of the script or module that an interpreter runs."""
    paths: tuple[str, ...] = ()
    """Fragments of those same paths, for installs that name the file after its version."""
    title: str | None = None
    """A regular expression for the terminal title that this agent leaves behind when it is killed."""


class Keys(Section, frozen=True):
    """tmux key names."""

    submit: tuple[str, ...] = ("Enter",)
    interrupt: tuple[str, ...] = ("Escape",)
    clear: tuple[str, ...] = ("C-u",)
    """Sent repeatedly until our own text has left the input box."""
    deaf_seconds: Annotated[float, Meta(ge=0, le=5)] = 0.0
    """A new dialog ignores keys for this long, so an answer waits as long."""


class Input(Section, frozen=True):
    has_box: bool = True
    """The screen shows an input box, so it must be there, and empty, before a prompt is pasted."""
    command_prefixes: tuple[str, ...] = ("/", "!")
    """A prompt that starts with one of these would be taken as a command, so it goes by `brief.md`."""
    ack_seconds: float = 5.0
    reads_files: bool = True
    """False for an agent that cannot open `brief.md`, so that every prompt is pasted whole."""
    guesses_mentions: bool = False
    """It replaces `@name` with any file that has `name` in its name, unless a backslash comes first."""
    footer_note: str | None = None
    """One more line for the footer, where this agent needs to be told how to follow it."""
    commit_warning: str | None = None
    """What `dispatch` says of `--require commit`, where this agent may be unable to make one."""
    worker_command: bool = False
    """The footer names `panewatch-worker`, for an agent that can allow only a whole executable."""


class Run(Section, frozen=True):
    args: tuple[str, ...] = ()
    """Added by `panewatch run` after the program. `{panewatch}` stands for our executable, quoted for a shell;
    `{worker}` likewise for `panewatch-worker`, and `{worker_folder}` for where both are, not quoted."""
    newer_flags: tuple[str, ...] = ()
    """Those of `args` that older releases refuse. One is left out if the agent's `--help` does not list it."""
    session_args: tuple[str, ...] = ()
    """Added likewise, with `{session}` for the new UUID, unless the command has one of `session_conflicts`."""
    session_conflicts: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)


class Unattended(Section, frozen=True):
    """For a task in a tree of its own, whose agent is given by a bare name. `{tree}` stands for that tree, `{tools}`
    for a folder beside it, `{python}` for our Python and `{builtin}` for the folder of the packaged agents."""

    args: tuple[str, ...] = ()
    """They let it change files in its tree, and have all else refused with no dialog."""
    check_args: tuple[str, ...] = ()
    """Added once for each check. `{check}` is its command if that is plain words, and else a script that runs it."""
    script_args: tuple[str, ...] = ()
    """Added if there is such a script. `{tools}/checks/scripts.json` has each command with its script."""
    offline: bool = False
    """Its commands have no network, so they must make do with what `setup` installed."""
    env: dict[str, str] = field(default_factory=dict)


class SignIn(Section, frozen=True):
    """Which variables of the command that added a task this agent gets, even if they are secret. `*` is any text."""

    variables: tuple[str, ...] = ()
    when_set: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """More of them, for each variable that chooses a provider."""
    config_files: tuple[str, ...] = ()
    """With `$VARIABLES`. In the first that exists, each value of `key_setting` names one more."""
    key_setting: str = "env_key"


Meaning = Literal[
    "prompt", "output", "working", "finished", "interrupted", "error", "request_failed",
    "asked", "allowed", "denied", "settled",
    "compacting", "compacted", "shell_started", "subagent_started", "work_ended", "nothing",
]  # fmt: skip


class RowRule(Section, frozen=True):
    """`text`, `status` and `id` are dotted paths into the row."""

    means: Meaning
    when: dict[str, Any]
    """A part of the row. A list offers alternatives; `true` asks for any value that is not empty, `false` for none."""
    unless: dict[str, Any] = field(default_factory=dict)
    text: str | None = None
    status: str | None = None
    """Of the HTTP response, for an error."""
    id: str | None = None
    """Pairs a dialog with its decision, and background work with its end."""
    call: tuple[str, ...] = ()
    """For `asked`: paths to all that the dialog is about, which completes one that the screen cuts."""
    goes_on: bool = False
    """For `denied`: the turn does not end with it."""
    enabled: bool = True


class Log(Section, frozen=True):
    """A record of JSON lines, one file to a session."""

    folders: tuple[str, ...]
    """The first whose `$VARIABLES` are all set in the agent's environment counts."""
    file: str
    """A glob below that folder, with `{session}` where the session's id stands."""
    time: str
    """The path to a row's time: RFC 3339, or seconds or milliseconds since 1970."""
    rows: dict[str, RowRule]
    """The first that matches says what a row means. Other rows mean nothing."""
    claim: str | None = None
    """A glob with `{session}` and `{pid}`, for a file by which a process says which session it is in."""
    ends_every_turn: bool = False
    """No turn ends without a row, so an open turn is work however long it has been silent."""
    new_session_rules: tuple[str, ...] = ()
    """Screen rules that show that the agent has left its session for one with no file yet."""


class Resume(Section, frozen=True):
    """The flags that the agent had are given again. These lists tell a flag's values from a first prompt."""

    args: tuple[str, ...] = ()
    """Put after the program, with `{session}` for the id. None means that it cannot open a session again."""
    program: str | None = None
    """What starts it, for an agent that writes another name over its command line."""
    switches: tuple[str, ...] = ()
    """Flags that take no value."""
    lists: tuple[str, ...] = ()
    """Flags that take several."""
    dropped: tuple[str, ...] = ()
    """Flags that must not be given again, besides `run.session_conflicts`."""


class Records(Section, frozen=True):
    reader: str | None = None
    """The built-in agent whose `reader.open_reader(process)` follows this agent's own records."""
    session_env: str | None = None
    """The variable that holds the agent's own session id in the commands that it runs."""
    prompts: bool = False
    """The reader's history lists the user's prompts, so only our nonce there is an ack."""
    decisions: bool = False
    """The reader's history lists a person's decisions on dialogs."""
    overrules: tuple[str, ...] = ()
    """Screen rules that only presume `working`, for want of a sign that the turn is over. The record knows better."""
    decision_lag_seconds: float = 2.0
    log: Log | None = None
    """Takes the place of `reader`, `prompts` and `decisions`, which follow from it."""

    def __post_init__(self) -> None:
        if self.log:
            meanings = {rule.means for rule in self.log.rows.values() if rule.enabled}
            force_setattr(self, "reader", DESCRIBED)
            force_setattr(self, "prompts", "prompt" in meanings)
            force_setattr(self, "decisions", bool(meanings & {"allowed", "denied"}))


class BoxShape(Section, frozen=True):
    """How to find the input box. Each text but `suggestion_style` is a pattern."""

    prompt: str
    """The first row inside the box."""
    margin: str
    """The start of every row inside the box that is not part of the draft."""
    top: str | None = None
    """The upper border. Without one, the box reaches up as far as rows match `margin`."""
    bottom: str | None = None
    """The lower border. Without one, the box ends at the last row that matches `prompt`."""
    borders_optional: bool = False
    """The agent may draw empty or shaded rows for its borders. The cursor must then be in the box."""
    not_footer: str | None = None
    """Found below the box, this shows that it is only an echo of an earlier prompt."""
    furniture: str | None = None
    """Text that the agent always draws in the box, after the draft."""
    placeholder: str | None = None
    suggestion_style: Literal["dim", "coloured"] = "dim"
    typed: str | None = None
    """Text that is the user's, whatever its style: collapsed pastes, highlighted commands."""


class QuestionShape(Section, frozen=True):
    """What a dialog of the kind `question` has beyond a plain list."""

    text_option: str | None = None
    """A pattern for the label of the last option, if that takes the user's own words and has none yet."""
    field: Literal["in_place", "below"] | None = None
    """Those words replace the label, or go below the options. Without it, they can be typed only in the pane."""
    notes_keys: tuple[str, ...] = ()
    """They open a field below the options, and close it."""
    notes: str | None = None
    """A pattern for the start of that field's first row."""
    notes_hint: str | None = None
    """A pattern for the row that follows that field while it is open."""
    placeholder: str | None = None
    """A pattern for what that field shows while it is empty."""
    submit: str | None = None
    """A pattern for the unnumbered row that submits the boxes ticked above it."""
    extra_option: str | None = None
    """A pattern for the label of an option that is no answer, and follows the text option."""


class DialogShape(Section, frozen=True):
    """How to find a dialog, which is looked for only when the input box is gone."""

    hint: str | None = None
    """A pattern for the key hints or the border that close a dialog, within the screen's last rows."""
    tops: tuple[str, ...] = ()
    """Patterns, tried in order. The dialog starts on the row where the last match above its options ends."""
    marks: str = ""
    """The characters that point at the selected option."""
    details: str | None = None
    """A pattern for a row that describes the unnumbered option above it, though it starts in the same column."""
    buttons: str | None = None
    """A pattern for options that stand side by side on one row, with the selected one highlighted."""
    new_session: str | None = None
    """A pattern for the label of an option that makes the agent leave its session."""
    cut: str | None = None
    """A pattern for a sign, from the dialog's top down, that the agent may not be showing all of it."""
    ticks: str | None = None
    """A pattern for whatever changes while the dialog waits. It is left out of the text."""
    wraps_flush: bool = False
    """A numbered option's further rows are not indented. An empty row ends the list."""
    question: QuestionShape = QuestionShape()


class Condition(Section, frozen=True, kw_only=True):
    when: dict[Region, str]
    """Every region must be on screen and hold a match of its pattern."""
    unless: dict[Region, str] = field(default_factory=dict)
    enabled: bool = True


class StateRule(Condition, frozen=True, kw_only=True):
    """The fields after `state` describe the dialog of a `blocked` rule."""

    state: Literal["blocked", "working", "unknown", "idle"]
    kind: DialogKind = "unknown"
    choose: Literal["number", "arrows"] = "arrows"
    descriptions: bool = False
    """Each option has a description beside or below it, which is kept apart from its label."""
    approve: str | None = None
    """A pattern for the label that means "yes, this once"."""
    deny: str | None = None
    deny_keys: tuple[str, ...] = ()
    """What denies when no option on screen matches `deny`."""
    options: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Labels and their keys, for a dialog that draws no list."""
    text: str | None = None
    """Stands for the text of a dialog that cannot be taken apart. So does a group called `name` in `when`."""
    ends_denial: bool = False
    """This dialog is the second step of a denial, so `deny` answers it too."""


class SetbackRule(Condition, frozen=True, kw_only=True):
    """For a `usage_limit`, a group called `name` in `when` holds the words that tell its reset."""

    kind: TurnFailure
    passing: bool = False
    """For an `error`: it passes by itself, so the turn may be tried again with no person."""


class BackgroundRule(Condition, frozen=True, kw_only=True):
    """Each match of a group called `name` in `when` is one piece of work."""

    kind: Literal["shell", "subagent"]


class ScreenRules(Section, frozen=True):
    """Rules are keyed by id, so that a user's file can change or disable a single one."""

    entry: str | None = None
    """A pattern for the first row of an entry in the conversation. The last entry is the region `latest`."""
    sidebar: str | None = None
    """A pattern for the foot of a side panel, in the last two rows. All rows are cut off where it starts."""
    glitter: str = ""
    """Characters that the agent scatters over empty cells. They are read as spaces."""
    box: BoxShape | None = None
    dialog: DialogShape = DialogShape()
    rules: dict[str, StateRule] = field(default_factory=dict)
    setbacks: dict[str, SetbackRule] = field(default_factory=dict)
    background: dict[str, BackgroundRule] = field(default_factory=dict)
    compacting: dict[str, Condition] = field(default_factory=dict)


class Profile(Section, frozen=True):
    """A file may also have `extends`, which the catalog resolves before it gets here."""

    name: Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z")]
    format: Annotated[int, Meta(ge=1)] = FORMAT
    tested_version: str | None = None
    """The newest release that the rules were tested on."""
    oldest_tested_version: str | None = None
    process: ProcessMatch = ProcessMatch()
    keys: Keys = Keys()
    input: Input = Input()
    run: Run = field(default_factory=Run)
    unattended: Unattended = field(default_factory=Unattended)
    sign_in: SignIn = field(default_factory=SignIn)
    resume: Resume = Resume()
    records: Records = Records()
    screen: ScreenRules = field(default_factory=ScreenRules)
