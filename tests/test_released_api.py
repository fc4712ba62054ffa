"""A program written against release 0.1's `policy` and `shadow` can call them as it did."""

import json
from pathlib import Path

from tests.released_api import parameters, resolve

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures" / "releases" / "0.1" / "python.json").read_text())


def takes_the_same_calls(before, now):
    def in_order(listed):
        return [one.rstrip("=") for one in listed if one[0] != "*"]

    names_before, names_now = ({one.strip("*=") for one in listed} for listed in (before, now))
    needed_before, needed_now = ({one.strip("*") for one in listed if one[-1] != "="} for listed in (before, now))
    same_order = in_order(now)[: len(in_order(before))] == in_order(before)
    return same_order and names_before <= names_now and needed_now <= needed_before


def test_every_released_function_and_class_takes_the_same_calls():
    assert len(RELEASED) > 150
    assert [
        name for name, before in RELEASED.items() if not takes_the_same_calls(before, parameters(resolve(name)))
    ] == []
    assert not takes_the_same_calls(["a", "b="], ["a", "c=", "b="])
