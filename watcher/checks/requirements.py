"""What an operator can declare with `--require`."""

from collections.abc import Mapping

from msgspec import Struct

from policy import requirements
from policy.jobs.record import Job
from watcher.checks.kinds import Kind, changes, check, command, commit, file, git_push, http, keep, named, old_tests
from watcher.errors import BadInput
from watcher.text import has_controls

MAX_REQUIREMENT_CHARS = 4000
_INSTRUCTION_CHARS = 400

KINDS: Mapping[requirements.Kind, Kind] = {
    "report": Kind("report", lambda target: not target, str, lambda target, claim, workspace: None),
    "check": check.KIND,
    "changes": changes.KIND,
    "commit": commit.KIND,
    "keep": keep.KIND,
    "old-tests": old_tests.KIND,
    "git-push": git_push.KIND,
    "file": file.KIND,
    "http": http.KIND,
    "command": command.KIND,
    "named": named.KIND,
}
FORMS = ", ".join(kind.form for kind in KINDS.values())


class Requirement(Struct, frozen=True):
    text: str
    kind: requirements.Kind
    target: str


def parse_requirement(text: str) -> Requirement:
    kind, target = requirements.kind_of(text), text.partition(":")[2]
    if kind == "named" or (kind == "http" and target.startswith("//")):
        target = text
    if has_controls(text) or len(text) > MAX_REQUIREMENT_CHARS or not KINDS[kind].accepts(target):
        raise BadInput(f"--require {text[:80]!r} is not understood. Write one of: {FORMS}.")
    return Requirement(text if target else kind, kind, target)


def spelled(text: str) -> str:
    """As a job's list has it. What is no requirement stays as it is, and so is found in no list."""
    try:
        return parse_requirement(text).text
    except BadInput:
        return text


def side_effects(require: tuple[str, ...]) -> list[Requirement]:
    return [parse_requirement(text) for text in requirements.to_verify(require)]


def claims(require: tuple[str, ...], cwd: str) -> dict[str, str]:
    """The evidence for each requirement that needs some, as things stand. Raises BadInput."""
    needed = ((one, KINDS[one.kind].evidence) for one in side_effects(require))
    return {one.text: evidence(one.target, cwd) for one, evidence in needed if evidence}


def instructions(job: Job) -> list[str]:
    """What the agent is told of each requirement, in words that it can act on."""
    commands = {command.name: command.run for command in job.proof.commands}
    said = (KINDS[one.kind].instruction(commands.get(one.text, one.target)) for one in side_effects(job.require))
    return [
        f"This will be checked, so see to it before you seal: {' '.join(s.split())[:_INSTRUCTION_CHARS]}" for s in said
    ]
