"""The shape of an agent's TOML profile."""

from msgspec import Struct, field


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, not a silent default."""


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


class Input(Section, frozen=True):
    has_box: bool = True
    """The screen shows an input box, so it must be there, and empty, before a prompt is pasted."""
    command_prefixes: tuple[str, ...] = ("/", "!")
    """A prompt that starts with one of these would be taken as a command, so it goes by `brief.md`."""
    ack_seconds: float = 5.0


class Run(Section, frozen=True):
    args: tuple[str, ...] = ()
    """Added by `panewatch run` after the program. `{panewatch}` stands for our executable, quoted for a shell."""
    session_args: tuple[str, ...] = ()
    """Added likewise, with `{session}` for the new UUID, unless the command has one of `session_conflicts`."""
    session_conflicts: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)


class Records(Section, frozen=True):
    reader: str | None = None
    """The module of `watcher.agents.native` whose `open_reader(process)` follows this agent's own records."""
    session_env: str | None = None
    """The variable that holds the agent's own session id in the commands that it runs."""
    prompts: bool = False
    """The reader's history lists the user's prompts, so only our nonce there is an ack."""
    decisions: bool = False
    """The reader's history lists a person's decisions on dialogs."""
    decision_lag_seconds: float = 2.0


class Profile(Section, frozen=True):
    name: str
    format: int = 1
    tested_version: str | None = None
    process: ProcessMatch = ProcessMatch()
    keys: Keys = Keys()
    input: Input = Input()
    run: Run = field(default_factory=Run)
    records: Records = Records()
