"""The two kinds of scripted agent. Each deed is also written into the truth of the attempt that it works on."""

import re

from policy.panes.identity import Session
from policy.panes.observations import AgentEvent, Background
from tests.simulator.truth import Question
from watcher.agents.records.reader import NONCE, RecordState

_WORK_DIR = re.compile(r"report finalize '?([^'\n]+)")


class Agent:
    def __init__(self, kernel, attempts, session):
        self.kernel, self.attempts, self.session = kernel, attempts, session
        self.process = kernel.spawn(kernel.agent_pid, kernel.shell_pid, *self.launch())
        kernel.foreground = kernel.agent_pid
        self.state, self.box = "idle", ""
        self.attempt = self.question = None
        self.blinks = self.ended_badly = self.stubborn = False
        self.on_prompt = None
        """Once, in place of starting work."""
        self.on_submit = None
        """Each time, with the text, in place of starting work."""
        self.deaf = False
        """It swallows the next Enter."""
        self.background, self.record = [], ()
        self.asked, self._asked_at = 0, None

    @property
    def shown(self):
        return "idle" if self.blinks and self.state == "working" else self.state

    def note(self, kind, nonces=(), **more):
        asked_at = self._asked_at if kind in ("allowed", "denied") else None
        self.kernel.clock.advance(0.001)
        self.record = (*self.record, AgentEvent(kind, self.kernel.clock.wall, nonces, asked_at, **more))

    def spoil(self, cause, by_us):
        if self.attempt:
            self.attempt.spoil(cause, shows=by_us or self.keeps_record)

    def press(self, key):
        if key == self.interrupt_key:
            if not self.stubborn:
                self.end_turn("interrupted", by_us=True)
        elif self.question:
            self.press_in_dialog(key)
        elif key == "C-u":
            self.box = ""
        elif key == "Enter" and self.deaf:
            self.deaf = False
        elif key == "Enter" and self.box:
            self.submit(by_us=True)

    def submit(self, by_us):
        text, self.box = self.box, ""
        if folders := _WORK_DIR.findall(text):
            self.attempt = self.attempts[folders[-1]]
        if self.attempt:
            self.attempt.theirs = self.keeps_record and not NONCE.search(text)
        self.note("prompt", tuple(NONCE.findall(text)))
        self.spoil("a new prompt", by_us and not folders)
        habit, self.on_prompt = self.on_prompt or self.work, None
        if self.on_submit:
            self.on_submit(text)
        else:
            habit()

    def work(self):
        self.state, self.ended_badly = "working", False
        self.note("output")
        if self.attempt:
            self.attempt.worked = True

    def end_turn(self, how="finished", by_us=False, **more):
        if self.state == "idle":
            return
        self.state, self.question, self.ended_badly = "idle", None, how != "finished"
        self.note(how, **more)
        if self.ended_badly:
            self.spoil(f"a turn's end: {how}", by_us)

    def ask(self, same_text=False):
        if self.state != "working":
            return
        self.asked, self._asked_at = self.asked + 1, self.kernel.clock.wall
        earlier = self.attempt.questions[-1] if self.attempt and self.attempt.questions else None
        text = earlier.text if same_text and earlier else f"Run command {self.asked}?"
        self.state, self.question = "blocked", Question(text, self.kernel.clock.awake)
        if self.attempt:
            # Limit: with a title alone, two dialogs of one text are one until a look finds no dialog between them.
            if same_text and earlier and not (self.keeps_record or earlier.seen_gone or earlier.accounted_for):
                self.question = earlier
            else:
                self.attempt.questions.append(self.question)

    def decide(self, allowed, by_us):
        if self.question is None:
            return
        self.question.accounted_for |= by_us or self.keeps_record
        self.question.decided = self.kernel.clock.awake
        self.state, self.question = "working", None
        if allowed:
            self.note("allowed")
        elif self.keeps_record:
            self.end_turn("denied")
        else:
            self.spoil("a denial", by_us)


class TitleAgent(Agent):
    """`generic`: its title is all that it tells."""

    keeps_record, interrupt_key = False, "C-c"
    _typed = None

    def launch(self):
        return ("program",), {"MAM_AGENT_PID": str(self.kernel.agent_pid), "MAM_SESSION_UUID": self.session}

    def draw(self):
        return f"agent:{self.shown}", self.question.text if self.question else "..."

    def press_in_dialog(self, key):
        if key == "Enter":
            self.decide(self._typed == "y", by_us=True)
        self._typed = key


class BoxedAgent(Agent):
    """Like the coding agents: an input box, numbered dialogs, a session id, and a record. It is its own reader."""

    keeps_record, interrupt_key = True, "Escape"

    def launch(self):
        return ("boxed",), {}

    def draw(self):
        if self.question:
            return "", f"{self.question.text}\n❯ 1. Yes\n  2. No"
        draft = self.box[:100].replace("\n", " ")
        return "", f"───\n> {draft}\n───\n{'ready' if self.shown == 'idle' else 'esc to interrupt'}"

    def press_in_dialog(self, key):
        self.decide(key != "2", by_us=True)

    def start_background(self, kind):
        work = Background(kind, "build", self.kernel.clock.wall)
        self.background.append((self.attempt, work))
        if kind == "shell":
            parent = self.kernel.agent_pid
            self.kernel.spawn(max(self.kernel.processes) + 1, parent, ("build",), {"BOXED_SESSION": self.session})

    def read(self, reader_input):
        return RecordState(
            session=Session(self.session, "native"),
            background=tuple(work for _, work in self.background),
            history=self.record,
            dialog_mark=str(self.asked) if self.question else None,
        )
