from importlib import import_module

import pytest

from tests.bench.__main__ import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_each_part_of_the_bench_still_loads(part):
    assert callable(import_module(f"tests.bench.{part}").measure)
