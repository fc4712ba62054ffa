"""How high a rate may be, given how seldom it was seen."""

from math import ceil, exp, lgamma, log, log1p

RISK = 0.05
_BISECTIONS = 50


def upper_bound(failures: int, trials: int) -> float:
    """The exact (Clopper-Pearson) one-sided 95% bound: the rate at which so few failures have a chance of 5%."""
    if failures >= trials:
        return 1.0
    ways = [lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1) for count in range(failures + 1)]
    low, high = failures / trials, 1.0
    for _ in range(_BISECTIONS):
        rate = (low + high) / 2
        fails, holds = log(rate), log1p(-rate)
        chance = sum(exp(way + count * fails + (trials - count) * holds) for count, way in enumerate(ways))
        low, high = (rate, high) if chance > RISK else (low, rate)
    return high


def clean_trials_needed(bound: float) -> int:
    """How many trials without a failure bring the upper bound down to `bound`."""
    return ceil(log(RISK) / log1p(-bound))
