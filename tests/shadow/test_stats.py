from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shadow.confidence import upper_bound
from shadow.journal import Journal
from shadow.stats import IdleRule, Spread, percent, summarise
from tests.shadow.grades import GRADES
from tests.shadow.stories import Story, attempts_in


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path)


@given(st.integers(1, 80).flatmap(lambda trials: st.tuples(st.integers(0, trials - 1), st.just(trials))))
def test_at_the_bound_so_few_failures_have_a_chance_of_exactly_five_percent(sample):
    failures, trials = sample
    rate = Fraction(upper_bound(failures, trials))
    chance = sum(comb(trials, count) * rate**count * (1 - rate) ** (trials - count) for count in range(failures + 1))
    assert float(chance) == pytest.approx(0.05)


def test_the_bound_at_its_ends():
    assert upper_bound(0, 0) == upper_bound(3, 3) == 1
    assert upper_bound(0, 100_000) == pytest.approx(1 - 0.05 ** (1 / 100_000))
    assert (percent(0.04901), percent(0.05), percent(1)) == ("5%", "5%", "100%")


def test_every_attempt_is_counted_once_and_none_without_ground_truth_as_right(journal):
    for number, (plot, _) in enumerate(GRADES.values()):
        plot(Story(journal, f"{number:08x}", "codex" if number < 3 else "claude"))
    stats = summarise(attempts_in(journal))
    assert (stats.attempts, stats.agreed, stats.false_approvals, stats.missed, stats.no_ground_truth) == (
        24,
        7,
        7,
        2,
        8,
    )
    assert stats.no_ground_truth_because == {"open": 1, "cut_short": 2, "revised": 1, "no_word": 4}
    assert (stats.approved, stats.checked_approvals) == (16, 12)
    assert stats.false_approval_upper_bound == upper_bound(7, 12)
    assert (stats.agents["codex"].agreed, stats.agents["claude"].agreed) == (3, 4)


def test_an_id_that_is_used_again_after_prune_is_another_attempt(journal):
    Story(journal).approved().end("completed").close()
    again = Story(journal)
    again.job = replace(again.job, binding=replace(again.job.binding, dispatched=again.now.after(0.5)))
    again.approved().end("error").close()
    stats = summarise(attempts_in(journal))
    assert (stats.agreed, stats.false_approvals) == (1, 1)


def test_commit_is_recommended_from_59_checked_approvals_with_no_false_one(journal):
    Story(journal, "0000000a").approved().end("completed").close()
    Story(journal, "0000000b").approved().end("completed", "operator").close()
    Story(journal, "0000000c").approved().end("error").close()
    Story(journal, "0000000d").work().end("error").rest().close()
    right, accepted, false, rightly_held = attempts_in(journal)
    too_few = summarise([right] * 58 + [accepted, rightly_held] * 100).recommendation
    assert not too_few.commit and "1 more" in too_few.sentence
    assert summarise([right] * 59).recommendation.commit
    assert "aider (1)" in summarise([right] * 59 + [replace(right, agent="aider")]).recommendation.sentence
    assert not summarise([right] * 1000 + [false]).recommendation.commit
    assert not summarise([right] * 59 + [replace(right, revised=True)]).recommendation.commit
    assert not summarise([]).recommendation.commit


def test_a_condition_is_blamed_once_an_attempt_and_not_for_ordinary_waiting(journal):
    Story(journal, "0000000a").approved()
    Story(journal, "0000000b").work().rest().work().rest()
    Story(journal, "0000000c").work().rest().stay("blocked", 2)
    held = summarise(attempts_in(journal)).held_by
    assert [(h.condition, h.attempts, h.reasons) for h in held] == [
        ("report_finalized", 2, {"report_absent": 2}),
        ("no_blocker", 1, {"dialog_open": 1}),
    ]


def test_time_to_approval_is_that_of_the_first(journal):
    Story(journal).approved().work().seal("More.").rest()
    stats = summarise(attempts_in(journal))
    assert (stats.seal_to_approval, stats.dispatch_to_approval) == (Spread(16, 16), Spread(21, 21))


@pytest.mark.parametrize(
    ("plot", "expected"),
    [
        (lambda s: s.approved().end("completed").close(), IdleRule(1, 0)),
        (lambda s: s.approved().work().end("completed").rest().close(), IdleRule(1, 0)),
        (lambda s: s.work().rest().work(), IdleRule(1, 1)),
        (lambda s: s.work().rest().label("not-done"), IdleRule(1, 1)),
        (lambda s: s.work().rest(), IdleRule(0, 0)),
        (lambda s: s.work().label("not-done"), IdleRule(0, 0)),
    ],
)
def test_idle_means_done_is_wrong_only_on_evidence(journal, plot, expected):
    assert summarise(attempts_in(plot(Story(journal)).journal)).idle_means_done == expected


def test_idle_before_the_prompt_lands_counts_against_the_idle_rule_only_if_it_never_does(journal):
    Story(journal, "0000000a", anchored=False).rest().label("not-done")
    Story(journal, "0000000b", anchored=False).rest(1).work()
    assert summarise(attempts_in(journal)).idle_means_done == IdleRule(1, 1)
