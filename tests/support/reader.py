"""Someone who follows a page of the manual: writes its files, and types its commands into a shell in tmux.

In a `console` block, the lines after a `$ command` must appear in what it prints, in order. `…` stands for any text.
"""

import re
import shlex
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.bed import until
from watcher.operations.jobs.records import all_jobs

PROJECT = Path(__file__).parents[2]
COLUMNS = 100
EXAMPLE_BRANCH = "panewatch/todo-1231"
_VARYING = {
    r"\b[0-9a-f]{8,12}\b": "ID",
    r"%\d+|\b0:\d\.0\b": "PANE",
    r"\btodo-\d{4}\b": "todo-DATE",
    r"\b\d+(\.\d+)? ?s\b": "SECONDS",
    r"\b(generic|claude)\b": "AGENT",
}


@dataclass
class Command:
    line: str
    quoted: list[str] = field(default_factory=list)


@dataclass
class File:
    name: str
    text: str


def steps_of(page):
    """A block that has no commands is a file, which the paragraph before it must name."""
    steps, paragraph = [], None
    for token in MarkdownIt().parse((PROJECT / page).read_text()):
        assert token.type != "code_block", f"{page} has a block without a fence: {token.content}"
        paragraph = token if token.type == "inline" else paragraph
        if token.type != "fence":
            continue
        if token.info not in ("sh", "console"):
            names = re.findall(r"`([~\w/]*\.[\w./]+)`", paragraph.content)
            assert len(names) == 1, f"{page} does not say which file has this: {token.content}"
            steps.append(File(names[0], token.content))
            continue
        for line in filter(str.strip, token.content.splitlines()):
            if token.info == "sh" or line.startswith("$ "):
                steps.append(Command(re.sub(r"^\$ |  +# .*", "", line)))
            else:
                steps[-1].quoted.append(line)
    return steps


def _steady(text):
    for pattern, name in _VARYING.items():
        text = re.sub(pattern, name, text)
    return " ".join(text.split())


class Reader:
    def __init__(self, bed, page, top, not_run):
        self.bed, self.top, self.not_run, self.steps = bed, top, not_run, deque(steps_of(page))
        self.values = {EXAMPLE_BRANCH: EXAMPLE_BRANCH}
        """What stands in for the page's example ids and addresses."""
        self.pane = self._shell()

    def through(self, start, code=0):
        """Follow the page up to the next command that starts so, which must exit with `code`. Returns its output."""
        while not (isinstance(step := self.steps.popleft(), Command) and step.line.startswith(start)):
            self._take(step)
        return self._take(step, code)

    def finish(self):
        while self.steps:
            self._take(self.steps.popleft())

    def start_agent(self, line):
        pane = self.values["%1"] = self._shell()
        self.bed.type(pane, line)
        until(lambda: self._state(pane) == "idle", lambda: self.bed.screen(pane))

    def _state(self, pane):
        view = self.bed.context.observer().look(pane)
        return view and view.observation.state

    def _shell(self):
        pane = self.bed.shell(self.top)
        self.bed.tmux("resize-window", "-t", pane, "-x", str(COLUMNS), "-y", "200")
        self.bed.type(pane, f"export PATH={shlex.quote(self.bed.env['PATH'])} PAGER=cat; unset MAM_AUTOSTART")
        return pane

    def _filled(self, text):
        if "3fa9" in text:
            self.values["3fa9"] = max(all_jobs(self.bed.context), key=lambda job: job.created_at).job_id
        return re.sub("|".join(map(re.escape, self.values)), lambda found: self.values[found[0]], text)

    def _take(self, step, code=0):
        if isinstance(step, File):
            return self._write(step)
        if step.line in self.not_run:
            return None
        if step.line.startswith("panewatch run "):
            return self.start_agent(step.line)
        returned, output = self._type(self._filled(step.line))
        print(f"$ {step.line}\n{output}")
        assert returned == code and "Traceback" not in output, f"`{step.line}` exited {returned}:\n{output}"
        if branch := re.search(r"panewatch/todo-\d{4}", output):
            self.values[EXAMPLE_BRANCH] = branch[0]
        quoted = ".*".join(re.escape(_steady(part)) for line in step.quoted for part in line.split("…"))
        assert re.search(quoted, _steady(output)), f"`{step.line}` does not print what the page says:\n{output}"
        return output

    def _write(self, file):
        """The watcher's config is added to, since the bed's has a short quiet window."""
        path = self.top / file.name.replace("~", self.bed.env["HOME"])
        kept = path.read_text() if file.name.startswith("~") else ""
        path.write_text(kept + self._filled(file.text))

    def _type(self, line):
        """It says yes to each question, and quits the console once that is drawn."""
        bed, answered = self.bed, set()
        bed.type(self.pane, "clear")
        until(lambda: "[exit" not in bed.screen(self.pane))
        bed.type(self.pane, f'clear; {line}; echo "[exit $?]"')

        def ended():
            screen = bed.screen(self.pane).rstrip()
            if screen.endswith("[y/N]:") and screen not in answered:
                answered.add(screen)
                bed.type(self.pane, "y")
            if line == "panewatch" and "q quit" in screen and not answered:
                answered.add(screen)
                bed.tmux("send-keys", "-t", self.pane, "q")
            found = re.search(r"\[exit (\d+)\]", screen)
            return found and (int(found[1]), "".join(answered) * (line == "panewatch") + screen[: found.start()])

        return until(ended, lambda: f"`{line}` to end:\n{bed.screen(self.pane)}")
