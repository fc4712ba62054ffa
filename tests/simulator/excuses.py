"""The share of inferred completions that count as no failure because no watcher could have known. It must not grow."""

MOST_EXCUSED = {"a record": 0.005, "a title": 0.12, "tasks": 0.003}


def excused_shares(counts):
    return {
        kind: counts[f"completions excused, by agents with {kind}"]
        / max(counts[f"completions, by agents with {kind}"], 1)
        for kind in MOST_EXCUSED
    }


def grown(counts):
    """The kinds of agent whose share is over its bound by more than three standard errors."""
    shares = excused_shares(counts)
    return [
        kind
        for kind, most in MOST_EXCUSED.items()
        if shares[kind] > most + 3 * (most / max(counts[f"completions, by agents with {kind}"], 1)) ** 0.5
    ]
