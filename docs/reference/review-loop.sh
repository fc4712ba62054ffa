#!/bin/sh
# One agent writes, another reviews, until the review approves or the rounds are spent.
# Usage: review-loop.sh AUTHOR_PANE REVIEWER_PANE TASK
# It stops, with panewatch's exit code and advice, if a job fails or needs a person.
set -eu
author_pane=$1 reviewer_pane=$2 task=$3
rounds=3

new_id() { od -An -N4 -tx1 /dev/urandom | tr -d ' \n'; }
author=$(new_id) reviewer=$(new_id)

# give JOB PANE ROUND [FLAG...], with the prompt on stdin. Works in shadow mode and with --commit.
give() {
    job=$1 pane=$2 iteration=$3
    shift 3
    if [ "$iteration" = 1 ]; then
        panewatch dispatch "$pane" - --id "$job" --type loop --max-iterations $rounds --require report "$@"
    else
        panewatch redispatch "$job" - --iteration "$iteration"
    fi >&2
    panewatch wait "$job" --until approved >&2
    panewatch accept "$job" >&2
}

review="None yet."
for round in $(seq $rounds); do
    printf 'Task: %s\n\nThe last review:\n%s\n' "$task" "$review" | give "$author" "$author_pane" "$round"
    work=$(panewatch result "$author")

    # A review changes no file, so the project's checks are not for it.
    printf 'Review this work on "%s". Begin your report with APPROVED or CHANGES.\n\n%s\n' "$task" "$work" |
        give "$reviewer" "$reviewer_pane" "$round" --without all
    review=$(panewatch result "$reviewer")

    case $review in APPROVED*)
        printf '%s\n' "$work"
        exit 0 ;;
    esac
done

panewatch finalize "$author" >&2
exit 1
