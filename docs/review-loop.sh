#!/bin/sh
# One agent writes, another reviews, until the review approves or the rounds are spent.
# Usage: review-loop.sh AUTHOR_PANE REVIEWER_PANE TASK
# It stops, with panewatch's exit code and advice, if a job fails or needs a person.
set -eu
author_pane=$1 reviewer_pane=$2 task=$3
rounds=3

new_id() { od -An -N4 -tx1 /dev/urandom | tr -d ' \n'; }
author=$(new_id) reviewer=$(new_id)

# give JOB PANE ROUND, with the prompt on stdin. Works in shadow mode and with --commit.
give() {
    if [ "$3" = 1 ]; then
        panewatch dispatch "$2" - --id "$1" --type loop --max-iterations $rounds --require report
    else
        panewatch redispatch "$1" - --iteration "$3"
    fi >&2
    panewatch wait "$1" --until approved >&2
    panewatch accept "$1" >&2
}

review="None yet."
for round in $(seq $rounds); do
    printf 'Task: %s\n\nThe last review:\n%s\n' "$task" "$review" | give "$author" "$author_pane" "$round"
    work=$(panewatch result "$author")

    printf 'Review this work on "%s". Begin your report with APPROVED or CHANGES.\n\n%s\n' "$task" "$work" |
        give "$reviewer" "$reviewer_pane" "$round"
    review=$(panewatch result "$reviewer")

    case $review in APPROVED*)
        printf '%s\n' "$work"
        exit 0 ;;
    esac
done

panewatch finalize "$author" >&2
exit 1
