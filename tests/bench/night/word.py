from tests.bench.night.rows import baseline
from tests.night.ungated import the_agents_word


def measure():
    return baseline("the agent's word", the_agents_word)
