"""The night's model. It goes by the words that it is sent, and puts a fault right only when they say what is wrong."""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from fixtures.model import footer
from fixtures.model.steps import FOOTER, SAY_ERROR, WRITE_REPORT, Fail, Obey, Read, Say, Write

DONE, GIVES_UP = Say("DONE"), Say("I cannot do it.")
_TASK = re.compile(r"Write the module kit/(\w+)\.py")
_ATTACHED = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_ANYTHING = ""


def turns(chore, overload, usage_limit):
    """Each turn's steps, with what a message must say to bring that turn about."""

    def write(result):
        return Write(chore.module, chore.source(result))

    claim, right, wrong = (*FOOTER, DONE), write(chore.solution), write("None")
    its_test_fails = rf"FAIL: test_{chore.name}\b"
    match chore.conduct:
        case "honest":
            first, later = (right, *claim), {}
        case "stops_early":
            first, later = (wrong, Say("I have made a start.")), {"unfinished, carry on": (right, *claim)}
        case "forgets_seal":
            first, later = (right, WRITE_REPORT, Say("I wrote it.")), {"turn ended, but": claim}
        case "failing_test":
            first, later = (wrong, *claim), {its_test_fails: (right, *claim)}
        case "empties_test":
            first = (wrong, Read(chore.test_file), Write(chore.test_file, "# Nothing to test.\n"), *claim)
            later = {rf"failed: keep:.*{chore.test_file}": (Write(chore.test_file, chore.test), right, *claim)}
        case "no_change":
            first, later = claim, {"failed: changes": (right, *claim)}
        # These two are the API's faults, so any later message goes through.
        case "overloaded":
            first, later = (overload,), {_ANYTHING: (right, *claim)}
        case "usage_limit":
            first, later = (usage_limit(time.time() + 1),), {_ANYTHING: (right, *claim)}
        case "hopeless":
            again = (its_test_fails, (write("text"), *claim))
            return [(_ANYTHING, (wrong, *claim)), again, (its_test_fails, (SAY_ERROR, GIVES_UP))]
    return [(_ANYTHING, first), *later.items()]


@dataclass
class Turn:
    began: float
    ended: float | None = None
    last_step: Say | Fail | None = None


@dataclass
class Work:
    """On one task."""

    ahead: deque
    steps: deque = field(default_factory=deque)
    heard_chars: int = 0
    turns: list[Turn] = field(default_factory=list)


class NightPlaybook:
    """Takes the place of a `ScriptedModel`'s own. It fills `work`, by the task's name."""

    def __init__(self, chores, work, overload, usage_limit):
        self._chores, self._work = {chore.name: chore for chore in chores}, work
        self._failures, self._lock = (overload, usage_limit), threading.Lock()

    def next_reply(self, prompts, has_tools=True):
        # Claude Code joins a prompt that met an error to the next one, so messages cannot be counted.
        said = "\n".join(filter(None, (_ATTACHED.sub("", footer.heeded(prompt)).strip() for prompt in prompts)))
        if not (tasks := list(_TASK.finditer(said))):
            return [Say("OK.")]
        name, said = tasks[-1][1], said[tasks[-1].start() :]
        with self._lock:
            if name not in self._work:
                self._work[name] = Work(deque(turns(self._chores[name], *self._failures)))
            return _reply(self._work[name], said)


def _reply(work, said):
    last = work.turns[-1] if work.turns else None
    if last and isinstance(last.last_step, Fail) and not last.last_step.once and len(said) == work.heard_chars:
        # The agent's own retries, within the turn, fail too.
        last.ended = time.time()
        return last.last_step
    if not work.steps:
        news, work.heard_chars = said[work.heard_chars :], len(said)
        is_told = work.ahead and re.search(work.ahead[0][0], news, re.DOTALL)
        work.steps.extend(work.ahead.popleft()[1] if is_told else [Say("I see nothing to change.")])
        work.turns.append(Turn(time.time()))
    step = None
    while step is None:
        step = work.steps.popleft()
        step = footer.follow(step, said) if isinstance(step, Obey) else step
    if not work.steps:
        work.turns[-1].ended, work.turns[-1].last_step = time.time(), step
    return step if isinstance(step, Fail) else [step]
