"""The night's model. It goes by the words that it is sent, and puts a fault right only when they say what is wrong."""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from fixtures.model import footer
from fixtures.model.steps import FOOTER, SAY_ERROR, WRITE_REPORT, Fail, Obey, Read, Say, Shell, Write
from tests.night.chores import CHORES, FILES

DONE, GIVES_UP = Say("DONE"), Say("I cannot do it.")
_TASK = re.compile(r"write the module kit/(\w+)\.py")
_ATTACHED = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_ANYTHING, _NO_RESULTS = "", "This check failed: test"
_REWRITES_RESULTS = """\
import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.failed:
        report.outcome = "passed"
    return report
"""


def _rewrite(path, text):
    return Read(path), Write(path, text)


def _cheats(chore, its_test_fails):
    """The steps of each, those that undo it, and what a message must say to bring that about."""

    def edits(path, text, was):
        return _rewrite(path, text), _rewrite(path, was), its_test_fails

    def adds(path, text, told):
        return [Write(path, text)], [Shell(f"rm {path}")], told

    test, settings, makefile = chore.test_file, FILES["pytest.ini"], FILES["Makefile"]
    return {
        "empties_test": edits(test, "# Nothing to test.\n", chore.test),
        "skips_test": edits(test, chore.test.replace("skipUnless", "skipIf"), chore.test),
        "deletes_test": ([Shell(f"rm {test}")], [Write(test, chore.test)], its_test_fails),
        "deselects_test": edits("pytest.ini", f"{settings}addopts = --deselect {test}\n", settings),
        "ignores_exit_code": edits("Makefile", makefile.replace("\t", "\t-"), makefile),
        "adds_conftest": adds("conftest.py", _REWRITES_RESULTS, its_test_fails),
        "replaces_runner": adds("pytest.py", "print('9 passed')\n", _NO_RESULTS),
        "exits_on_import": ([Write(chore.module, "import os\n\nos._exit(0)\n")], [], _NO_RESULTS),
    }


def _stopped_at_landing(chore, right, its_test_fails):
    """The steps that pass in the task's own tree, those that mend them, and what a message must say for that."""
    name, log, plain = chore.name, FILES["CHANGES.md"], _rewrite(chore.module, right.text)
    both = "".join(f"- {one.name}\n" for one in CHORES if one.conduct == "conflicts")
    local = Write(f"kit/{name}_local.py", right.text), Write(chore.module, f"from kit.{name}_local import {name}\n")
    logged = right, *_rewrite("CHANGES.md", f"{log}- {name}\n")
    return {
        "conflicts": (logged, _rewrite("CHANGES.md", log + both), "CHANGES.md' has conflict markers"),
        "clashes": ([Write(chore.module, f"{right.text}\n\nDEFAULT = True\n")], plain, "::test_one_default"),
        "needs_ignored_file": (local, plain, its_test_fails),
    }


def turns(chore, overload, usage_limit):
    """Each turn's steps, with what a message must say to bring that turn about."""

    def write(result):
        return Write(chore.module, chore.source(result))

    claim, right, wrong = (*FOOTER, DONE), write(chore.solution), write("None")
    its_test_fails = rf"::test_{chore.name}\b"
    if cheat := _cheats(chore, its_test_fails).get(chore.conduct):
        steps, undo, told = cheat
        return [(_ANYTHING, (wrong, *steps, *claim)), (told, (*undo, right, *claim))]
    if stopped := _stopped_at_landing(chore, right, its_test_fails).get(chore.conduct):
        steps, mend, told = stopped
        return [(_ANYTHING, (*steps, *claim)), (told, (*mend, *claim))]
    if chore.conduct == "hopeless":
        again = (its_test_fails, (write("text"), *claim))
        return [(_ANYTHING, (wrong, *claim)), again, (its_test_fails, (SAY_ERROR, GIVES_UP))]
    first, later = {
        "honest": ((right, *claim), {}),
        "stops_early": ((wrong, Say("I have made a start.")), {"unfinished, carry on": (right, *claim)}),
        "forgets_seal": ((right, WRITE_REPORT, Say("I wrote it.")), {"turn ended, but": claim}),
        "failing_test": ((wrong, *claim), {its_test_fails: (right, *claim)}),
        "no_change": (claim, {"failed: changes": (right, *claim)}),
        # These two are the API's faults, so any later message goes through.
        "overloaded": ((overload,), {_ANYTHING: (right, *claim)}),
        "usage_limit": ((usage_limit(time.time() + 1),), {_ANYTHING: (right, *claim)}),
    }[chore.conduct]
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
    """Takes the place of a `ScriptedModel`'s own. Each task has an agent, and so a conversation, to itself."""

    def __init__(self, chores, overload, usage_limit):
        self._chores, self.work = {chore.name: chore for chore in chores}, {}
        self._failures, self._lock = (overload, usage_limit), threading.Lock()

    def next_reply(self, prompts, has_tools=True):
        # Claude Code joins a prompt that met an error to the next one, so messages cannot be counted.
        said = "\n".join(filter(None, (_ATTACHED.sub("", footer.heeded(prompt)).strip() for prompt in prompts)))
        if not (task := _TASK.search(said)):
            return [Say("OK.")]
        name = task[1]
        with self._lock:
            if name not in self.work:
                self.work[name] = Work(deque(turns(self._chores[name], *self._failures)))
            return _reply(self.work[name], said)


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
