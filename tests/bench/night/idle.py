from tests.bench.night.rows import baseline
from tests.night.ungated import idle_means_done


def measure():
    return baseline("idle means done", idle_means_done)
