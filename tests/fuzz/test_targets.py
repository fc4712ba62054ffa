from pathlib import Path

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_their_halves_and_all_that_the_fuzzer_found_pass(name):
    target, make_seeds = TARGETS[name]
    seeds = list(make_seeds())
    found = [path.read_bytes() for path in Path(__file__).with_name("found").glob(f"{name}-*")]
    assert seeds
    for data in (*seeds, *(seed[: len(seed) // 2] for seed in seeds), *found):
        target(data)
