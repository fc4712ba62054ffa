"""The same tasks under three rules for when one is done. `ONLY=night.gate`, `.idle` or `.word` runs one night."""

from tests.bench.night import gate, idle, word


def measure():
    return [*gate.measure(), *idle.measure(), *word.measure()]
