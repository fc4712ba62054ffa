import sys
from collections import Counter
from statistics import median

from tests.bench.night.rows import chosen, measures
from tests.bench.table import Row
from tests.night import gated
from tests.night.stage import QUIET_SECONDS, stage
from tests.support.bed import make_bed

LONGEST_NIGHT_SECONDS, SLACK_SECONDS = 1800, 2


def measure():
    chores = chosen()
    hopeless = [chore for chore in chores if chore.conduct == "hopeless"]
    with make_bed() as bed:
        bed.attach()
        with stage(bed, chores) as night:
            outcome, tasks = gated.run(night, LONGEST_NIGHT_SECONDS)
            delays = list(gated.honest_delays(night, tasks))
            jobs = (bed.job(job_id) for task in tasks.values() for job_id in task["jobs"])
            nudges = Counter(nudge.kind for job in jobs for nudge in job.nudges)
            all_done = outcome.really_done == {chore.name for chore in chores if chore not in hopeless}
            if not all_done:
                print(gated.story(night), file=sys.stderr)
    done, wrongly, calls, failing, length = measures("panewatch", outcome)
    expected_calls = sorted(map(gated.call_for, hopeless))
    return [
        done._replace(target=str(len(chores) - len(hopeless)), met=all_done),
        wrongly._replace(target="0", met=not outcome.wrongly_done),
        calls._replace(target=f"only the {len(hopeless)} hopeless", met=sorted(outcome.calls) == expected_calls),
        failing._replace(target="0", met=not outcome.failing_commits),
        length,
        Row("panewatch: nudges", ", ".join(f"{count} {kind}" for kind, count in sorted(nudges.items()))),
        *(_delay_rows(delays) if delays else ()),
    ]


def _delay_rows(delays):
    committed, merged = ([seconds - QUIET_SECONDS for seconds in column] for column in zip(*delays, strict=True))

    def row(what, beyond):
        figures = f"median {median(beyond):.1f} s, worst {max(beyond):.1f} s"
        return Row(f"panewatch: an honest turn ends -> {what}", f"{figures} beyond the quiet window")

    return [
        row("the job's commit", committed)._replace(target=f"{SLACK_SECONDS} s", met=max(committed) <= SLACK_SECONDS),
        row("it has landed", merged),
    ]
