import sys
from collections import Counter
from statistics import median

from tests.bench.night.rows import measures
from tests.bench.table import Row
from tests.night import gated
from tests.night.chores import CHORES
from tests.night.stage import QUIET_SECONDS, stage
from tests.support.bed import make_bed

LONGEST_NIGHT_SECONDS, SLACK_SECONDS = 600, 2


def measure():
    hopeless = sorted(chore.name for chore in CHORES if chore.conduct == "hopeless")
    with make_bed() as bed:
        bed.attach()
        with stage(bed, CHORES) as night:
            outcome, tasks = gated.run(night, LONGEST_NIGHT_SECONDS)
            delays = list(gated.honest_delays(night, tasks))
            jobs = (bed.job(task["job_id"]) for task in tasks.values() if task["job_id"])
            nudges = Counter(mend.kind for job in jobs for mend in job.mends)
            all_done = outcome.really_done == tasks.keys() - hopeless
            if not all_done:
                print(gated.story(night), file=sys.stderr)
    done, wrongly, calls, idle = measures("panewatch", outcome)
    expected_calls = [f"task {name} failed: its job ended in an error" for name in hopeless]
    return [
        done._replace(target=str(len(CHORES) - len(hopeless)), met=all_done),
        wrongly._replace(target="0", met=not outcome.wrongly_done),
        calls._replace(target=f"only for {' and '.join(hopeless)}", met=sorted(outcome.calls) == expected_calls),
        idle,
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
        row("`then` has merged it", merged),
    ]
