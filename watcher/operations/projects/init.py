"""`init`: propose the project's file or its upgrade, and after a yes keep the candidate that really runs tests."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from policy.gate.trial import Trial, best, is_worth_trying_without_results
from watcher.checks import PROJECT_FILE
from watcher.checks.project_file import Project, parse_project, read_text
from watcher.context import Context
from watcher.errors import BadInput, Refused
from watcher.files import storage
from watcher.operations.authority import refuse_agents
from watcher.operations.projects.proposal import Proposal, candidates
from watcher.operations.projects.trial import run_trial
from watcher.operations.projects.trust import Offer, grant, offer_text, update_running_jobs, work_tree_at
from watcher.operations.projects.upgrade import upgrade


class Candidate(Struct, frozen=True):
    text: str
    project: Project
    advice: tuple[str, ...]

    @property
    def has_results(self) -> bool:
        return "test" in self.project.checks and self.project.checks["test"].results is not None


class InitOffer(Struct, frozen=True):
    """A yes covers all of it, so all of it must be shown."""

    offer: Offer
    """Of the first candidate."""
    candidates: list[Candidate]
    old_text: str | None
    """The file that is to be upgraded."""


class Initialised(Struct, frozen=True):
    offer: Offer
    """Of the candidate that was kept."""
    advice: tuple[str, ...]
    trial: Trial | None
    """None if there are no tests to try."""


def offer_init(context: Context, cwd: str) -> InitOffer:
    refuse_agents(context, "init")
    tree = work_tree_at(cwd)
    if (old := read_text(path := tree.top / PROJECT_FILE)) is not None:
        parse_project(old, tree.top)
    proposals, found = candidates(tree.top, Path(cwd), context.caller_environ), dict[str, Candidate]()
    written = [(one.text if old is None else upgrade(old, one), one) for one in proposals]
    if old is not None:
        # The user's own command stays, so what it runs is only a guess too.
        written.append((upgrade(old, proposals[0], with_results=False), proposals[0]))
    for text, proposal in written:
        # Such as a command that is too long.
        with suppress(BadInput):
            if text is not None:
                advice = proposal.advice if old is None else ()
                found.setdefault(text, Candidate(text, parse_project(text, tree.top), advice))
    if os.path.lexists(path) and not (old and found):
        raise BadInput(f"{path} is there already. `panewatch trust` shows it. To get a new proposal, remove it.")
    chosen = list(found.values()) or [Candidate(empty := Proposal({}).text, parse_project(empty, tree.top), ())]
    return InitOffer(offer_text(context, tree, chosen[0].text), chosen, old)


def initialise(context: Context, offered: InitOffer) -> Initialised:
    """After a yes. The first candidate is trusted at once, so that a person may interrupt a long trial."""
    offer, first = offered.offer, offered.candidates[0]
    _write_and_trust(context, offer, offered.old_text)
    if "test" not in first.project.checks:
        return Initialised(offer, first.advice, None)
    context.tell(f"wrote and trusted {PROJECT_FILE}. Now trying it in a clean checkout. Press Ctrl-C to skip that.")
    tried, trials = [first], [run_trial(context, first.project, None)]
    for number, candidate in enumerate(offered.candidates[1:], 2):
        if trials[-1].runs_tests:
            break
        if candidate.has_results or not first.has_results or is_worth_trying_without_results(trials):
            context.tell(f"no test passed with that command. Now trying candidate {number}.")
            tried.append(candidate)
            trials.append(run_trial(context, candidate.project, None))
    if (kept := tried[place := best(trials)]) is not first:
        offer = replace(offer, text=kept.text)
        _write_and_trust(context, offer, first.text)
        context.tell(f"{PROJECT_FILE} now has candidate {offered.candidates.index(kept) + 1}.")
    return Initialised(offer, kept.advice, trials[place])


def _write_and_trust(context: Context, offer: Offer, old_text: str | None) -> None:
    if read_text(offer.path) != old_text:
        raise Refused(f"{offer.path} was edited meanwhile, and is left as it is. Run `panewatch trust` to use it.")
    with storage("write", offer.path):
        if old_text is None:
            with open(offer.path, "x", encoding="utf-8") as file:
                file.write(offer.text or "")
        else:
            _replace(offer.path, offer.text or "")
    grant(context, offer)
    update_running_jobs(context, offer)


def _replace(path: Path, text: str) -> None:
    """Whole or not at all, with the file's own mode and line ends."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".panewatch-") as folder:
        new = Path(folder, path.name)
        new.write_text(text, encoding="utf-8", newline="\r\n" if b"\r\n" in path.read_bytes() else "\n")
        new.chmod(path.stat().st_mode & 0o777)
        new.replace(path)
