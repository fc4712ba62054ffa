"""What the page says of a job that is held: the agent's words, the failure, why, and what one tap can do."""

from collections.abc import Mapping

from msgspec import Struct

from policy.actions import Action
from policy.jobs.record import Job
from policy.jobs.verdicts import ConditionName, ConditionResult
from policy.recovery.escalation import in_brief
from watcher.operations.advice import takes_one_key
from watcher.text import printable
from watcher.web.texts import Failure, Text, said


class Advice(Struct, frozen=True):
    sentence: str
    command: str
    action: Action | None
    """None unless one tap can do it."""
    last_words: Text | None
    failure: Failure | None
    sends_failure: bool
    """The action's words are that failure, so the page does not quote them."""


def advice_of(
    job: Job,
    sentence: str,
    command: str,
    action: Action | None,
    words: str | None,
    failure: Failure | None,
    conditions: Mapping[ConditionName, ConditionResult],
) -> Advice:
    """A failure stands by itself, so the sentence does not quote it again."""
    finding = next((one for one in conditions.values() if one.reason == "check_failed"), None)
    failure, sends_failure = failure if finding else None, False
    if finding and failure:
        brief = in_brief(finding)
        sentence = sentence.replace(f" {brief}", "")
        sends_failure = action is not None and (action.text or "").startswith(brief.rstrip("."))
    tap = action if action and takes_one_key(action) else None
    words_said = said(words, "job-words", job.job_id)
    return Advice(printable(sentence), printable(command), tap, words_said, failure, sends_failure)
