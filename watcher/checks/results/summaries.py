"""The totals that a runner prints at its end."""

import re
from collections import Counter
from collections.abc import Iterable

from policy.jobs.check_records import Counts

_OUTCOMES = {
    **dict.fromkeys(("passed", "xpassed"), "passed"),
    **dict.fromkeys(("failed", "error", "errors"), "failed"),
    **dict.fromkeys(("skipped", "xfailed", "todo", "ignored"), "skipped"),
}


def totals(summaries: Iterable[str]) -> Counts:
    """The sum of lines such as `1 failed, 2 passed`."""
    sums: Counter[str] = Counter()
    for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", "\n".join(summaries)):
        if word in _OUTCOMES:
            sums[_OUTCOMES[word]] += int(number)
    return Counts(**sums)
