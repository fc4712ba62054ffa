"""The tasks of a to-do list, and a model that does them. It corrects its work only when it is told what is wrong."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from fixtures.model import footer
from fixtures.model.steps import FOOTER, Call, Obey, Read, Say, Shell, Stall, Write

_CHECK = re.compile(r"must exit 0[^:\n]*: (.+)")
_ATTACHED = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
_MARKER = re.compile(r"^(<{7}|={7}|>{7}|\|{7}).*\n", re.MULTILINE)


@dataclass
class Chore:
    """In a table of files, a function is given the old text, and None removes the file."""

    title: str
    files: dict
    told: str | None = None
    """A pattern for the message after which it writes `corrections`."""
    corrections: dict = field(default_factory=dict)
    together: str | None = None
    """Those with the same word here wait for each other to start, so that they start from the same commit."""
    steps: deque = field(default_factory=deque)
    heard: list[str] = field(default_factory=list)
    """What it was told before each turn."""


def six_chores(package):
    def module(name, value=None):
        return {package.module_file.format(name=name): package.module.format(value=value or f'"{name}"')}

    def tested(name, value=None):
        return module(name, value) | {package.test_file.format(name=name): package.test.replace("{name}", name)}

    def news(title, more):
        files = {"NEWS.md": lambda text: f"{text}- {title}\n"} | more
        return Chore(title, files, r"NEWS\.md", {"NEWS.md": lambda text: _MARKER.sub("", text)}, "news")

    ignored = {"colour.local": "colour\n"} | tested("colour", package.read_file.format(name="colour.local"))
    census = module("counted") | {package.test_file.format(name="census"): package.census}
    return [
        news("Announce the clean-up", {package.unused_file: None}),
        news("Announce the greeting", tested("greeting")),
        Chore("Make the colour a setting", ignored, "colour", module("colour")),
        Chore("Check the value of each extra", census, "census", module("farewell"), "census"),
        Chore("Add a farewell", module("farewell", '"bye"'), "census", module("farewell"), "census"),
        Chore("Test the `size` extra; it's $new", tested("size")),
    ]


class TodoPlaybook:
    """Takes the place of a `ScriptedModel`'s own."""

    def __init__(self, chores, agent):
        self._chores, self._lock = chores, threading.Lock()
        self._run = _patient_command if agent == "codex" else Shell
        self._meetings = {chore.together: Stall() for chore in chores}

    def next_reply(self, prompts, has_tools=True):
        said = "\n".join(filter(None, (_ATTACHED.sub("", footer.heeded(prompt)).strip() for prompt in prompts)))
        said = footer.BRIEF.sub(lambda found: Path(found[1]).read_text(), said)
        chore = next((chore for chore in self._chores if chore.title in said), None)
        if chore is None:
            return [Say("OK.")]
        with self._lock:
            if not chore.steps:
                chore.heard.append(said[len("".join(chore.heard)) :])
                chore.steps.extend(self._turn(chore, said))
            reply = []
            while not reply or isinstance(reply[-1], Stall):
                step = chore.steps.popleft()
                reply += filter(None, [footer.follow(step, said) if isinstance(step, Obey) else step])
            return reply

    def _turn(self, chore, said):
        tree = Path(footer.LINES["write"].findall(said)[-1].partition("/.mam/")[0])
        work = [*map(self._run, (f"{check} 2>&1 | tail -n 20" for check in _CHECK.findall(chore.heard[0]))), *FOOTER]
        if len(chore.heard) > 1:
            if not (chore.told and re.search(chore.told, chore.heard[-1].replace(chore.title, ""))):
                return [Say("I see nothing to change.")]
            return [*_edits(tree, chore.corrections), *work, Say("Corrected.")]
        meeting = self._meetings[chore.together]
        if not chore.together or all(other.heard for other in self._chores if other.together == chore.together):
            meeting.release.set()
        return [*_edits(tree, chore.files), meeting, *work, Say("Done.")]


def _patient_command(command):
    """By default Codex goes on after ten seconds, with the command still running."""
    wait = {"yield_time_ms": 120_000}
    call = f"text(await tools.exec_command({json.dumps({'cmd': command} | wait)}))"
    return Call("exec", f"// @exec: {json.dumps(wait)}\n{call}")


def _edits(tree, files):
    for name, text in files.items():
        path = tree / name
        if text is None:
            yield Shell(f"rm {name}")
            continue
        if path.exists():
            yield Read(str(path))
        yield Write(str(path), text(path.read_text()) if callable(text) else text)
